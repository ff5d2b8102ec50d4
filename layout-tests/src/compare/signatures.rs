//! Compares the arguments and the results of two functions.

use super::{
    Comparison, Fault, Finding, Findings, Side,
    slot::{Slot, Witness},
};
use crate::{
    Error,
    names::fold,
    types::{Id, Type},
};

/// The path of a function's result.
pub const RESULT: &str = "result";

pub struct Signature {
    /// An argument's name is empty if it has none.
    arguments: Vec<Slot>,
    /// A kernel's arguments may be a tuple, which has none.
    result: Option<Slot>,
    /// `None` if Rust's type does not say.
    is_variadic: Option<bool>,
}

impl Side<'_> {
    /// That of a function, or of what Rust may have for one: a pointer to it, or a tuple of its arguments.
    pub fn signature(self, id: Id) -> Option<Signature> {
        let slot = |path: String, name: &str, of| Slot {
            path,
            name: name.into(),
            witness: Witness::Strong,
            owner: Some(id),
            location: self.types.location(id).cloned(),
            ..self.whole(of)
        };
        let names = self.types.parameters.get(&id);
        let argument = |(n, &of): (usize, &Id)| match names
            .and_then(|names| names.get(n))
            .filter(|name| !matches!(name.as_str(), "" | "_"))
        {
            Some(name) => slot(name.clone(), name, of),
            None => slot(format!("argument{}", n + 1), "", of),
        };
        let (arguments, result, is_variadic) = match self.types.get(self.unwrapped_function(id)) {
            Type::Function { returns, arguments, variadic } => (
                arguments.clone(),
                Some(*returns),
                Some(*variadic).filter(|_| !self.is_rust || names.is_some()),
            ),
            Type::Record { name, members, .. } if name.starts_with('(') || name.starts_with("tuple$") => {
                let mut members = Vec::from_iter(members);
                members.sort_by_key(|member| member.rust_name().parse::<usize>().ok());
                (members.iter().map(|member| member.id).collect(), None, None)
            }
            Type::Integer { name, .. } if name == "()" => (Vec::new(), None, None),
            _ => return None,
        };
        let arguments = arguments.iter().enumerate().map(argument).collect();
        Some(Signature { arguments, result: result.map(|of| slot(RESULT.into(), "", of)), is_variadic })
    }

    fn unwrapped_function(self, id: Id) -> Id {
        let is_tuple = matches!(self.types.resolved(id), Type::Record { name, .. } if name.starts_with('('));
        let target = self.types.target(self.unwrapped(id)).filter(|_| self.is_rust && !is_tuple);
        let function = target.filter(|&target| matches!(self.types.resolved(target), Type::Function { .. }));
        self.types.resolve(function.unwrap_or(id))
    }
}

impl Comparison<'_> {
    /// `owner` is the name under which the user may have paired its arguments.
    pub(super) fn signatures(
        &mut self,
        rust: Id,
        header: Id,
        owner: &str,
        found: &mut Findings,
    ) -> Result<(), Error> {
        let whole = self.rust.whole(rust);
        let other = self.header.whole(header);
        let (Some(mut ours), Some(theirs)) = (self.rust.signature(rust), self.header.signature(header))
        else {
            found.differ(Fault::Type, &whole, &other);
            return Ok(());
        };
        let has = |name: &str| theirs.arguments.iter().any(|slot| fold(&slot.name) == fold(name));
        for slot in &mut ours.arguments {
            slot.name = self.rules.member_name(owner, &slot.name, has).unwrap_or(&slot.name).clone();
        }
        // C's `int f()` says nothing of its arguments.
        let is_open = theirs.is_variadic == Some(true) && theirs.arguments.is_empty();
        let count = |signature: &Signature| {
            let more = if signature.is_variadic == Some(true) && !is_open { " or more" } else { "" };
            format!("{}{more}", signature.arguments.len())
        };
        let differs_in_kind =
            !is_open && ours.is_variadic.is_some_and(|ours| Some(ours) != theirs.is_variadic);
        if is_open && ours.is_variadic.is_none() && !ours.arguments.is_empty() {
            found.note("the arguments of a callback were not compared: the header gives none".into());
        } else if ours.arguments.len() != theirs.arguments.len() || differs_in_kind {
            let fix =
                if is_open { "give the header a prototype".into() } else { self.mend_count(&ours, &theirs) };
            found.add(Finding::stated(
                "the number of arguments",
                [&whole, &other],
                [count(&ours), count(&theirs)],
                fix,
            ));
        } else {
            for (number, (slot, other)) in ours.arguments.iter_mut().zip(&theirs.arguments).enumerate() {
                if slot.name.is_empty() {
                    slot.path.clone_from(&other.path);
                }
                self.check_order(slot, number, &theirs.arguments, owner, found);
                self.passed(slot, other, found)?;
            }
        }
        ours.result.zip(theirs.result).map_or(Ok(()), |(ours, theirs)| self.passed(&ours, &theirs, found))
    }

    /// An argument may have any name but that of another one.
    fn check_order(&self, ours: &Slot, number: usize, theirs: &[Slot], owner: &str, found: &mut Findings) {
        let name = fold(&ours.name);
        if name.is_empty() || name == fold(&theirs[number].name) {
            return;
        }
        if let Some(place) = theirs.iter().position(|slot| fold(&slot.name) == name) {
            let pair = self.rules.how_to_pair(&format!("{owner}.{}", ours.path), &theirs[number].path);
            let fix = format!("move it, here and in each call; if only the names differ, say {pair}");
            found.add(Finding::stated(
                "place",
                [ours, &theirs[place]],
                [number + 1, place + 1].map(|n| n.to_string()),
                fix,
            ));
        }
    }

    /// Two structs are judged by themselves, so that their faults are not listed for each function.
    fn passed(&mut self, ours: &Slot, theirs: &Slot, found: &mut Findings) -> Result<(), Error> {
        let rust = self.rust.unwrapped(ours.shape.id);
        // A launch copies the bytes of a kernel's arguments, whatever they are.
        let is_called = ours.owner.is_some_and(|owner| self.rust.types.parameters.contains_key(&owner));
        if is_called
            && self.header.types.passed_by_reference.contains(&self.header.types.resolve(theirs.shape.id))
        {
            let fix =
                "its class has a destructor or a copy constructor, so pass a pointer to it on both sides"
                    .into();
            found.add(Finding::stated(
                "passing",
                [ours, theirs],
                ["by value", "by a hidden pointer"].map(String::from),
                fix,
            ));
        }
        if self.rust.types.is_record(rust)
            && self.header.types.is_record(theirs.shape.id)
            && ours.size == theirs.size
        {
            found.pointers.entry((ours.shape.id, theirs.shape.id)).or_insert(Finding::new(
                Fault::Target,
                Some(ours),
                Some(theirs),
            ));
            return Ok(());
        }
        self.check_depth(ours.shape.id, theirs.shape.id)?;
        self.pair(ours, theirs, found)
    }

    fn mend_count(&self, ours: &Signature, theirs: &Signature) -> String {
        let is_short = ours.arguments.len() < theirs.arguments.len();
        let (shorter, longer) = if is_short { (ours, theirs) } else { (theirs, ours) };
        let is_like = |(one, other): &(&Slot, &Slot)| {
            let is_elsewhere = || longer.arguments.iter().any(|slot| fold(&slot.name) == fold(&one.name));
            one.size == other.size
                && (one.name.is_empty() || fold(&one.name) == fold(&other.name) || !is_elsewhere())
        };
        let first = shorter.arguments.iter().zip(&longer.arguments).take_while(is_like).count();
        match longer.arguments.get(first) {
            None if theirs.is_variadic == Some(true) => "end its arguments with `...`".into(),
            None => "remove the `...`".into(),
            Some(slot) => {
                let side = if is_short { "the header" } else { "Rust" };
                format!("the lists part at argument {}, where {side} has `{}`", first + 1, slot.path)
            }
        }
    }
}
