//! Compares two slots that have been paired.

use std::rc::Rc;

use super::{
    Comparison, Fault, Finding, Findings, Side,
    side::Elements,
    slot::{Shape, Slot},
};
use crate::{
    Error,
    rules::Rules,
    types::{Id, MAX_DEPTH, Type},
};

impl Comparison<'_> {
    pub(super) fn pair(&mut self, rust: &Slot, header: &Slot, found: &mut Findings) -> Result<(), Error> {
        self.seen.rust.extend(self.rust.involved(rust));
        self.seen.header.extend(self.header.involved(header));
        let holds_records = |side: Side, slot: &Slot| side.types.is_record(side.elements(slot.shape).element);
        let counts = [self.rust.elements(rust.shape).count, self.header.elements(header.shape).count];
        let both_records =
            holds_records(self.rust, rust) && holds_records(self.header, header) && counts[0] == counts[1];
        if rust.size != header.size {
            found.differ(Fault::Size, rust, header);
        }
        // Fields may tell why two sizes differ, and the elements of two empty arrays still count.
        if !both_records && (rust.size != header.size || rust.size == 0 && counts != [0, 0]) {
            return Ok(());
        }
        if self.differ_in_sign(rust, header) {
            let ours = self.rust.types.describe(rust.shape.id);
            let theirs = self.header.types.describe(header.shape.id);
            let name =
                Some(self.rust.label(rust)).filter(|name| !name.is_empty()).unwrap_or("a value".into());
            found
                .note(format!("signs are not compared: {name} is {ours} in Rust and {theirs} in the header"));
        }
        found.extend_within(&*self.contents(rust.shape, header.shape)?, rust, header);
        Ok(())
    }

    fn contents(&mut self, rust: Shape, header: Shape) -> Result<Rc<Findings>, Error> {
        if let Some(known) = self.known.get(&(rust, header)) {
            return Ok(known.clone());
        } else if self.depth > MAX_DEPTH * 2 {
            return Err(Error::TooDeep { name: self.current_name() });
        }
        self.depth += 1;
        let ours = self.rust.run(rust);
        let theirs = self.header.run(header);
        let mut found = self.compare(&ours, &theirs)?.unwrap_or_else(|| {
            let mut found = Findings::default();
            found.differ(Fault::Type, &ours, &theirs);
            found
        });
        let element = self.rust.types.flatten(rust.id).0;
        found.faults.retain(|finding| {
            !self.is_waived_in(element, &finding.path, finding.fault.property(), Rules::waives)
        });
        let found = Rc::new(found);
        self.depth -= 1;
        self.known.insert((rust, header), found.clone());
        Ok(found)
    }

    /// `None` if the two differ as a whole, so that no detail would help.
    fn compare(&mut self, rust: &Slot, header: &Slot) -> Result<Option<Findings>, Error> {
        let halves = (half_format(self.rust, rust.shape.id), half_format(self.header, header.shape.id));
        if matches!(halves, (Some(ours), Some(theirs)) if ours != theirs) {
            return Ok(None);
        }
        let mut found = Findings::default();
        if self.is_blob(rust.shape.id) {
            let name = self.header.types.c_name(header.shape.id);
            found.note(format!("the fields of {name} were not compared: Rust has only its bytes"));
            return Ok(Some(found));
        }
        let ours = self.rust.elements(rust.shape);
        let theirs = self.header.elements(header.shape);
        if ours.count != 1 && theirs.count != 1 {
            return self.arrays(&ours, &theirs);
        }
        let kinds = (self.rust.single(rust), self.header.single(header));
        match kinds {
            (Some((ours, Type::Record { union: a, .. })), Some((theirs, Type::Record { union: b, .. })))
                if a == b =>
            {
                self.records(ours, theirs, &mut found)?;
            }
            (Some((_, Type::Variants { name, .. })), Some((_, Type::Record { .. })))
                if !name.contains("Option<") =>
            {
                let name = self.rust.types.c_name(rust.shape.id);
                let waiver = self.rules.how_to_waive(crate::names::without_arguments(&name));
                let fix = format!(
                    "its variants cannot be compared, so write it as a struct and a union, or say {waiver}"
                );
                let values = ["an enum with data".into(), self.header.types.short_name(header.shape.id)];
                found.add(Finding::stated("type", [rust, header], values, fix));
            }
            (_, Some((_, Type::Other { name, .. }))) => {
                found.note(format!("only the size of {name} was compared: Rust has no such type"));
            }
            (_, Some((_, Type::Complex { .. }))) => return Ok(self.is_two_floats(rust).then_some(found)),
            (Some((_, Type::Record { .. })), _) | (_, Some((_, Type::Record { .. }))) => {
                self.regrouped(rust, header, &mut found)?;
                return Ok(found.agree().then_some(found));
            }
            (Some((ours, _)), Some((theirs, _))) => return self.scalars(ours, theirs),
            _ => return Ok(None),
        }
        Ok(Some(found))
    }

    /// `[f32; 16]` agrees with `float[4][4]` and with `float4[4]`, but `[[f32; 2]; 3]` not with `float[2][3]`.
    fn arrays(&mut self, rust: &Elements, header: &Elements) -> Result<Option<Findings>, Error> {
        let ours = self.rust.types.size(rust.element);
        let theirs = self.header.types.size(header.element);
        let nests = |a: usize, b: usize| a == b || a.max(b).checked_rem(a.min(b)) == Some(0);
        let regrouped = rust.strides.iter().all(|a| header.strides.iter().all(|b| nests(*a, *b)));
        let transposed =
            ours == theirs && rust.strides.len() == header.strides.len() && rust.strides != header.strides;
        let counts =
            match (rust.count == header.count && (rust.count > 0 || ours == theirs), nests(ours, theirs)) {
                (true, _)
                    if !transposed && (regrouped || ours != theirs || rust.strides == header.strides) =>
                {
                    (1, 1)
                }
                (false, true) if regrouped && ours.min(theirs) > 0 => {
                    (theirs.div_ceil(ours), ours.div_ceil(theirs))
                }
                _ => return Ok(None),
            };
        let shapes =
            (Shape { id: rust.element, count: counts.0 }, Shape { id: header.element, count: counts.1 });
        Ok(Some(Findings::clone(&*self.contents(shapes.0, shapes.1)?)))
    }

    fn scalars(&mut self, rust: Id, header: Id) -> Result<Option<Findings>, Error> {
        let mut found = Findings::default();
        if self.both_variants(rust, header).is_some() {
            let whole =
                Finding::new(Fault::Target, Some(&self.rust.whole(rust)), Some(&self.header.whole(header)));
            found.pointers.insert((rust, header), whole);
        }
        let agree = match (self.rust.types.get(rust), self.header.types.get(header)) {
            (Type::Pointer { .. }, Type::Pointer { .. }) => return self.pointers(rust, header),
            (Type::Float { .. }, Type::Float { .. }) => true,
            // Stable Rust has no `f16` and no `long double`, so integers hold their bits.
            (Type::Integer { .. }, Type::Float { size: 2, .. }) => true,
            (Type::Integer { .. }, Type::Float { name, size: 16 }) => {
                found.note(format!("only the size of {name} was compared: Rust has no such type"));
                true
            }
            (
                Type::Integer { .. } | Type::Enum { .. } | Type::Pointer { .. },
                Type::Integer { .. } | Type::Enum { .. } | Type::Pointer { .. },
            ) => true,
            _ => false,
        };
        Ok(agree.then_some(found))
    }

    fn differ_in_sign(&self, rust: &Slot, header: &Slot) -> bool {
        let element = |side: Side<'_>, slot: &Slot| side.elements(slot.shape).element;
        match (
            self.rust.types.get(element(self.rust, rust)),
            self.header.types.get(element(self.header, header)),
        ) {
            // Plain `char` is signed on some targets and unsigned on others.
            (Type::Integer { signed: a, .. }, Type::Integer { signed: b, name, .. }) => {
                a != b && name != "char"
            }
            _ => false,
        }
    }

    /// What bindgen writes for a type that it was told to keep opaque.
    fn is_blob(&self, id: Id) -> bool {
        matches!(self.rust.types.resolved(id), Type::Record { name, members, .. }
            if name.starts_with("__BindgenOpaque") || members.iter().any(|member| member.name == "_bindgen_opaque_blob"))
    }

    fn is_two_floats(&self, slot: &Slot) -> bool {
        let is_part =
            |id| matches!(self.rust.types.resolved(id), Type::Float { size, .. } if *size == slot.size / 2);
        let element = self.rust.elements(slot.shape).element;
        is_part(element)
            || matches!(self.rust.types.members(element), [a, b] if is_part(a.id) && is_part(b.id))
    }
}

/// Which of the two 16-bit floats a type holds, if its name says so.
fn half_format(side: Side, id: Id) -> Option<&'static str> {
    let element = side.types.resolve(side.types.flatten(id).0);
    let (Type::Record { name, .. } | Type::Float { name, .. }) = side.types.get(element) else { return None };
    match name.as_str() {
        "f16" | "F16" | "__half" | "__half2" | "_Float16" | "__fp16" => Some("half"),
        "bf16" | "Bf16" | "__nv_bfloat16" | "__nv_bfloat162" | "__bf16" => Some("bfloat16"),
        _ => None,
    }
}
