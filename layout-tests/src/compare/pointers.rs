//! Compares what two pointers lead to.

use super::{Comparison, Fault, Finding, Findings};
use crate::{
    Error,
    types::{Id, Type, Types},
};

impl Comparison<'_> {
    /// `None` if the targets differ. Structs are not compared here, but listed for later.
    pub(super) fn pointers(&mut self, rust: Id, header: Id) -> Result<Option<Findings>, Error> {
        let (Type::Pointer { name, to: ours, .. }, Type::Pointer { to: theirs, .. }) =
            (self.rust.types.get(rust), self.header.types.get(header))
        else {
            return Ok(None);
        };
        self.check_depth(*ours, *theirs)?;
        let pointer =
            Finding::new(Fault::Target, Some(&self.rust.whole(rust)), Some(&self.header.whole(header)));
        let mut found = Findings::default();
        let agree = match (self.rust.types.resolved(*ours), self.header.types.resolved(*theirs)) {
            (Type::Function { .. }, Type::Function { .. }) => {
                name.trim_start_matches("unsafe ").strip_prefix("fn(").is_none()
                    && self.functions(*ours, *theirs, &pointer, &mut found)?
            }
            (_, Type::Void) => true,
            (Type::Function { .. }, _) => false,
            _ if self.rust.is_opaque(*ours) => true,
            (_, Type::Incomplete { name }) => {
                let ours = self.rust.types.c_name(*ours);
                found.note(format!("{ours} was not compared with {name}: the header only declares it"));
                true
            }
            _ => self.targets(*ours, *theirs, &pointer, &mut found)?,
        };
        Ok(agree.then_some(found))
    }

    fn functions(
        &mut self,
        rust: Id,
        header: Id,
        pointer: &Finding,
        found: &mut Findings,
    ) -> Result<bool, Error> {
        let (Some((our_result, ours, _)), Some((their_result, theirs, variadic))) =
            (signature(self.rust.types, rust), signature(self.header.types, header))
        else {
            return Ok(false);
        };
        if variadic && theirs.is_empty() {
            found.note("the arguments of a callback were not compared: the header gives none".into());
        } else if ours.len() != theirs.len() {
            return Ok(false);
        }
        for (ours, theirs) in ours.iter().zip(theirs).chain([(&our_result, &their_result)]) {
            if !self.targets(*ours, *theirs, pointer, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn targets(
        &mut self,
        rust: Id,
        header: Id,
        pointer: &Finding,
        found: &mut Findings,
    ) -> Result<bool, Error> {
        let (ours, theirs) = (self.rust.types, self.header.types);
        let is_compound = matches!(ours.resolved(rust), Type::Record { .. } | Type::Array { .. });
        if is_compound && theirs.is_record(theirs.flatten(header).0) {
            found.pointers.entry((rust, header)).or_insert_with(|| pointer.clone());
            return Ok(true);
        }
        self.check_depth(rust, header)?;
        let mut inner = Findings::default();
        self.pair(&self.rust.whole(rust), &self.header.whole(header), &mut inner)?;
        inner.pointers.values_mut().for_each(|further| *further = pointer.clone());
        inner.fields = 0;
        found.extend(&inner);
        Ok(inner.agree())
    }
}

/// A function's result, its arguments, and whether it takes more.
fn signature(types: &Types, id: Id) -> Option<(Id, &[Id], bool)> {
    match types.resolved(id) {
        Type::Function { returns, arguments, variadic } => Some((*returns, arguments, *variadic)),
        _ => None,
    }
}
