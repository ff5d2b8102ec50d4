//! Compares what two pointers lead to.

use super::{Comparison, Fault, Finding, Findings};
use crate::{
    Error,
    types::{Id, Type},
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
                self.signatures(*ours, *theirs, "", &mut found)?;
                !name.trim_start_matches("unsafe ").starts_with("fn(")
            }
            (_, Type::Void) => true,
            (Type::Function { .. }, _) => false,
            _ if self.rust.is_opaque(*ours) => self.fits_opaque(*ours, *theirs, &mut found),
            (Type::Pointer { .. }, Type::Incomplete { .. }) => false,
            (_, Type::Incomplete { name }) => {
                let ours = self.rust.types.c_name(*ours);
                found.note(format!("{ours} was not compared with {name}: the header only declares it"));
                true
            }
            _ => self.targets(*ours, *theirs, &pointer, &mut found)?,
        };
        Ok(agree.then_some(found))
    }

    /// `c_void` stands for anything. An opaque type with a name stands for a struct, and for its namesake if it has one.
    fn fits_opaque(&self, rust: Id, header: Id, found: &mut Findings) -> bool {
        let theirs = self.header.types;
        let own =
            self.rust.types.declarations.get(&self.rust.unwrapped(rust)).filter(|own| own.name != "c_void");
        match (own, theirs.resolved(header)) {
            (None, Type::Pointer { .. }) => {
                found.note(format!(
                    "a pointer to `c_void` was taken for the header's `{} *`",
                    theirs.short_name(header)
                ));
                true
            }
            (None, _) => true,
            (Some(own), Type::Record { .. } | Type::Incomplete { .. }) => {
                let is_struct =
                    |id: &Id| matches!(theirs.resolved(*id), Type::Record { .. } | Type::Incomplete { .. });
                theirs
                    .named(&own.name)
                    .filter(is_struct)
                    .is_none_or(|namesake| theirs.resolve(namesake) == theirs.resolve(header))
            }
            _ => false,
        }
    }

    fn targets(
        &mut self,
        rust: Id,
        header: Id,
        pointer: &Finding,
        found: &mut Findings,
    ) -> Result<bool, Error> {
        let ours = self.rust.types;
        let theirs = self.header.types;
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
