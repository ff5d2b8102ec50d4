//! What the user has said about names that differ, and about findings that are to pass.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use glob::Pattern;

use crate::names::{self, Pairs};

#[derive(Default)]
pub struct Rules {
    pub pairs: Pairs,
    /// What the name of a type or a constant may start with on one side only.
    pub prefixes: Vec<String>,
    /// Whether they come from the methods of `Header`, and not from settings or options.
    pub is_test: bool,
    waivers: Vec<Waiver>,
    /// The paths of the items that have needed one.
    waived: RefCell<HashSet<String>>,
}

/// Such as `ffi::Params.count: size`.
struct Waiver {
    text: String,
    names: Vec<Pattern>,
    property: Option<String>,
    is_used: Cell<bool>,
}

impl Waiver {
    fn new(text: &str) -> Self {
        let (place, property) = match text.rsplit_once(':') {
            Some((place, property)) if !place.ends_with(':') => (place, Some(property.trim().to_owned())),
            _ => (text, None),
        };
        let pattern =
            |name: &str| Pattern::new(&Pattern::escape(name).replace("[*]", "*")).unwrap_or_default();
        let names = segments(place.trim().trim_start_matches("crate::")).map(pattern).collect();
        Self { text: text.into(), names, property, is_used: Cell::new(false) }
    }

    /// Its first name is that of the item, or of a module around it.
    fn matches(&self, item: &str, member: &str, property: &str) -> bool {
        let path = Vec::from_iter(segments(item).chain(segments(member)));
        let fits = |names: &[&str]| self.names.iter().zip(names).all(|(pattern, name)| pattern.matches(name));
        self.property
            .as_ref()
            .is_none_or(|wanted| wanted == property || property.split(' ').any(|word| word == wanted))
            && !self.names.is_empty()
            && path.windows(self.names.len()).take(segments(item).count()).any(fits)
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split([':', '.', '[']).filter(|name| !name.is_empty()).map(|name| name.trim_start_matches("r#"))
}

impl Rules {
    pub fn new(pairs: Pairs, prefixes: &[String], waivers: &[String]) -> Self {
        Self {
            pairs,
            prefixes: prefixes.into(),
            waivers: waivers.iter().map(|text| Waiver::new(text)).collect(),
            ..Self::default()
        }
    }

    /// Whether a finding about the item with this path would pass.
    pub fn would_waive(&self, item: &str, member: &str, property: &str) -> bool {
        self.waivers.iter().any(|waiver| waiver.matches(item, member, property))
    }

    /// The same for a finding that has been made.
    pub fn waives(&self, item: &str, member: &str, property: &str) -> bool {
        let matching = self.waivers.iter().filter(|waiver| waiver.matches(item, member, property));
        let is_waived = matching.map(|waiver| waiver.is_used.set(true)).count() > 0;
        if is_waived {
            self.waived.borrow_mut().insert(item.into());
        }
        is_waived
    }

    pub fn has_waived(&self, item: &str) -> bool {
        self.waived.borrow().contains(item)
    }

    pub fn unused_waivers(&self) -> impl Iterator<Item = &str> {
        self.waivers.iter().filter(|waiver| !waiver.is_used.get()).map(|waiver| waiver.text.as_str())
    }

    /// The header's name for a field, an argument or a variant. `has` says whether the header has a name there.
    pub fn member_name(&self, owner: &str, member: &str, has: impl FnOnce(&str) -> bool) -> Option<&String> {
        let of_any = || self.pairs.get(&format!("*.{member}")).filter(|_| !has(member));
        self.pairs.get(&format!("{owner}.{member}")).or_else(of_any)
    }

    /// `name`, and then the names that it may have in the header.
    pub fn spellings(&self, name: &str) -> Vec<String> {
        let has = |prefix: &&String| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let shorter =
            self.prefixes.iter().filter(has).map(|prefix| name[prefix.len()..].trim_start_matches('_'));
        let stems = Vec::from_iter([name].into_iter().chain(shorter));
        let longer =
            stems.iter().flat_map(|stem| self.prefixes.iter().map(move |prefix| format!("{prefix}{stem}")));
        stems.iter().map(ToString::to_string).chain(longer).collect()
    }

    pub fn how_to_pair(&self, rust: &str, header: &str) -> String {
        match self.is_test {
            true => format!("`.pair({rust:?}, {header:?})`"),
            false => format!("`pairs.{rust:?} = {header:?}`"),
        }
    }

    pub fn how_to_complete(&self, owner: &str, lacking: impl Iterator<Item = String>) -> String {
        let list = names::some_of(lacking.map(|name| format!("`{name}`")));
        let waiver = self.how_to_waive(&format!("{owner}: variants"));
        format!(
            "add {list}. A value with no variant is undefined behaviour; if C never gives one, say {waiver}"
        )
    }

    pub fn how_to_waive(&self, text: &str) -> String {
        if self.is_test { format!("`.waive({text:?})`") } else { format!("`waive = [{text:?}]`") }
    }
}
