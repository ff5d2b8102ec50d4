//! The names in a file that may stand for constants.

use super::{Origin, View, is_internal};
use crate::{types::Type, value::Value};

pub struct Constant {
    /// That of a macro, or a qualified one.
    pub name: String,
    pub origin: Origin,
    /// An enumerator's is known. Any other has to be [asked](View::ask) for.
    pub value: Option<Value>,
}

impl View {
    /// Of two with one name the later counts, as a macro hides all else.
    pub fn constants(&self) -> impl Iterator<Item = Constant> {
        let enumerators = self.types.declarations.iter().flat_map(move |(&id, declared)| {
            let (values, size) = match self.types.get(id) {
                Type::Enum { values, size, .. } if !is_internal(&declared.scope) => (&values[..], *size),
                _ => (&[][..], 0),
            };
            // The name of its enum tells it from those of an `enum class`.
            let scope = if self.types.scoped_enums.contains(&id) {
                format!("{}::", declared.qualified())
            } else {
                declared.scope.clone()
            };
            let origin = declared
                .location
                .clone()
                .map(|location| Origin { is_own: self.outline.files.contains(&location.file), location });
            values.iter().filter_map(move |(name, value)| {
                let value = Some(Value::Integer { value: (*value).into(), size });
                Some(Constant { name: format!("{scope}{name}"), origin: origin.clone()?, value })
            })
        });
        let variables = self.outline.declared.iter().flat_map(|(name, all)| {
            let constants = all.iter().filter(|found| found.is_constant && !is_internal(&found.scope));
            constants.map(move |found| Constant {
                name: format!("{}{name}", found.scope),
                origin: found.origin.clone(),
                value: None,
            })
        });
        let macros = self.outline.macros.iter().filter(|(name, found)| {
            !name.starts_with("__")
                && found.body.as_ref().is_some_and(|body| !body.is_empty() && body != *name)
        });
        let macros = macros.map(|(name, found)| Constant {
            name: name.clone(),
            origin: found.origin.clone(),
            value: None,
        });
        enumerators.chain(variables).chain(macros)
    }
}
