//! The types of a crate that was compiled with probes.

use std::collections::HashSet;

use super::probe::{Declared, MODULE, PROBE};
use crate::types::{Id, Type, Types};

pub struct Item {
    /// The module, from the crate's name on, such as `app::ffi::`.
    pub scope: String,
    pub name: String,
    pub declared: Declared,
    pub id: Id,
}

impl Item {
    /// The crate's part of the scope, such as `app::`.
    pub fn root(&self) -> &str {
        self.scope.split_inclusive("::").next().unwrap_or_default()
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.scope.split_terminator("::").skip(1)
    }

    /// The path from the crate's root, such as `ffi::Params`.
    pub fn path(&self) -> String {
        format!("{}{}", &self.scope[self.root().len()..], self.name)
    }

    /// Whether `name` is this type, or a module around it.
    pub fn is_in(&self, name: &str) -> bool {
        let name = name.trim_start_matches("crate::");
        self.name == name
            || self.path().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    }
}

/// The crate's own types: those that the probes name, and any other that its code uses.
pub fn read(types: &Types) -> Vec<Item> {
    let mut items = Vec::new();
    let mut root = String::new();
    for (id, probe) in types.declarations.iter().filter(|(_, found)| found.name == PROBE) {
        let scope = probe.scope.split(MODULE).next().unwrap_or_default();
        root = scope.split_inclusive("::").take(1).collect();
        items.extend(types.members(*id).iter().filter_map(|member| {
            let (kind, name) = member.name.split_once('_')?;
            let declared = Declared::ALL.into_iter().find(|declared| format!("{declared:?}") == kind)?;
            let Type::Function { arguments, .. } = types.resolved(types.target(member.id)?) else {
                return None;
            };
            let id = types.target(*arguments.first()?)?;
            let is_fallback = types.declared_as(id).any(|found| found.scope.contains(MODULE));
            (!is_fallback).then(|| Item { scope: scope.into(), name: name.into(), declared, id })
        }));
    }
    let probed: HashSet<_> = items.iter().map(|item| format!("{}{}", item.scope, item.name)).collect();
    for (&id, found) in &types.declarations {
        let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
        let is_own =
            found.scope.starts_with(&root) && !found.scope.contains(MODULE) && is_plain(&found.qualified());
        let is_variant = types.named(found.scope.trim_end_matches(':')).is_some();
        if is_own && !is_variant && types.is_record(id) && !probed.contains(&found.qualified()) {
            items.push(Item {
                scope: found.scope.clone(),
                name: found.name.clone(),
                declared: Declared::Plain,
                id,
            });
        }
    }
    items.sort_by(|a, b| (&a.scope, &a.name).cmp(&(&b.scope, &b.name)));
    items
}
