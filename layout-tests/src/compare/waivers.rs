//! Finds the names under which the user may have waived a finding.

use super::{Comparison, Finding, Pair};
use crate::{names::without_arguments, rules::Rules, types::Id};

/// [`Rules::waives`] or [`Rules::would_waive`].
type Ask = fn(&Rules, &str, &str, &str) -> bool;

impl Comparison<'_> {
    /// By the name of `pair`, or by that of the struct which declares the field.
    pub(super) fn is_waived(&self, pair: &Pair, finding: &Finding, ask: Ask) -> bool {
        let property = finding.fault.property();
        let field = finding.path.rsplit('.').next().unwrap_or_default();
        let owner = finding.rust.as_ref().and_then(|slot| slot.owner);
        pair.label.as_ref().is_some_and(|label| ask(self.rules, label, &finding.path, property))
            || self.is_waived_in(pair.rust, &finding.path, property, ask)
            || owner.is_some_and(|owner| self.is_waived_in(owner, field, property, ask))
    }

    pub(super) fn is_waived_in(&self, id: Id, member: &str, property: &str, ask: Ask) -> bool {
        self.rust.types.declared_as(id).any(|found| {
            let modules = found.scope.split_once("::").map_or("", |(_, modules)| modules);
            ask(self.rules, &format!("{modules}{}", without_arguments(&found.name)), member, property)
        })
    }
}
