//! Finds a header's type from the name that a user or a Rust type gives.

use std::collections::{HashMap, HashSet};

use super::probe::is_internal;
use crate::{
    Error,
    names::fold,
    types::{Id, Types},
};

/// The qualified names of a header's types, under each looser form that they answer to.
pub struct Index(HashMap<(Form, String), Vec<(String, Id)>>);

/// From the strictest to the loosest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Exact,
    /// The name with some or all of its namespaces left out.
    Tail,
    /// Any case and any underscores. bindgen's `ns_Name` then reads as `ns::Name` does.
    Folded,
    /// Without the `_t` or `_st` that C names often end in.
    Stem,
}

impl Index {
    pub fn new(types: &Types) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (qualified, &id) in &types.by_name {
            let mut keys = HashSet::from([(Form::Exact, compact(qualified))]);
            for tail in tails(qualified).filter(|_| !is_internal(qualified)) {
                keys.extend([(Form::Tail, compact(tail)), (Form::Folded, fold(tail))]);
                let stem = ["_t", "_st", "_s"].iter().find_map(|end| tail.strip_suffix(end));
                keys.extend(stem.map(|stem| (Form::Stem, fold(stem))));
            }
            keys.into_iter().for_each(|key| index.entry(key).or_default().push((qualified.clone(), id)));
        }
        Self(index)
    }

    /// The qualified name that `name` stands for, or an error if it could stand for two types.
    pub fn find(&self, name: &str, types: &Types) -> Result<Option<&str>, Error> {
        let keyword =
            ["struct ", "union ", "class ", "enum "].iter().find_map(|word| name.strip_prefix(word));
        let name = keyword.unwrap_or(name).trim().trim_start_matches("::");
        let mut keys = vec![(Form::Exact, compact(name)), (Form::Tail, compact(name))];
        if name.chars().all(|c| c.is_alphanumeric() || "_:#".contains(c)) {
            keys.extend([(Form::Folded, fold(name)), (Form::Stem, fold(name))]);
        }
        let Some(found @ [(first, id), ..]) = keys.iter().find_map(|key| self.0.get(key)).map(Vec::as_slice)
        else {
            return Ok(None);
        };
        if found.iter().all(|(_, other)| types.resolve(*other) == types.resolve(*id)) {
            return Ok(Some(first));
        }
        let candidates: Vec<_> = found.iter().map(|(qualified, _)| qualified.as_str()).collect();
        Err(Error::Ambiguous { name: name.into(), candidates: candidates.join(", ") })
    }
}

/// Compilers differ on the spaces in `Pair<int, Box<float> >`.
fn compact(name: &str) -> String {
    name.split_whitespace().collect()
}

/// `a::b::C`, `b::C` and `C`.
fn tails(qualified: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let starts = qualified.char_indices().filter_map(move |(at, character)| {
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        qualified[at..].strip_prefix("::").filter(|_| depth == 0)
    });
    [qualified].into_iter().chain(starts)
}
