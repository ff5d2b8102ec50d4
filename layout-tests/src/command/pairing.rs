//! Pairs the types of a crate with those of a header, by name.

use std::{collections::HashSet, fs};

use crate::{
    Error, Header, Report,
    c::{Source, is_internal},
    compare::Side,
    explain::{self, Root},
    names::fold,
    rust::{items::Item, probe::Declared},
    types::{Id, Type, Types},
};

/// What became of one Rust type.
pub struct Row<'a> {
    pub item: &'a Item,
    /// The header's name for it and whether they agree, or why it was not compared.
    pub result: Result<(String, bool), &'static str>,
}

pub struct Checked<'a> {
    pub report: Report,
    pub rows: Vec<Row<'a>>,
    /// The Rust types that were compared, by themselves or inside another.
    pub seen: HashSet<Id>,
}

pub fn check<'a>(rust: &Types, items: &'a [Item], header: &Header) -> Result<Checked<'a>, Error> {
    let source = header.read()?;
    let repr_c: Vec<_> = items.iter().filter(|item| item.declared == Declared::ReprC).collect();
    let pairing = Pairing {
        rust,
        source: &source,
        header,
        repr_c: repr_c.iter().map(|item| item.id).collect(),
        mirrored: repr_c.iter().map(|item| fold(&item.name)).collect(),
    };
    let (mut roots, mut paired, mut unpaired, mut known) =
        (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    // A struct comes before its aliases, so that it is reported under its own name.
    let (aliases, others): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.declared == Declared::Alias);
    for item in others.into_iter().chain(aliases) {
        match pairing.partner(item)? {
            Partner::Found(name, id) => {
                if known.insert((rust.resolve(item.id), source.host.resolve(id))) {
                    roots.push(Root { rust: item.id, header: name });
                    paired.push(item);
                }
            }
            Partner::Missing(reason) => unpaired.push((item, reason)),
            Partner::NotShared => {}
        }
    }

    let mut report = Report { header: header.path().into(), ..Report::default() };
    let judged = explain::judge(rust, &roots, &source, header.pairs(), &mut report)?;
    let results = roots.iter().zip(judged.agrees).map(|(root, agrees)| Ok((root.header.into(), agrees)));
    let mut rows: Vec<_> =
        paired.into_iter().zip(results).map(|(item, result)| Row { item, result }).collect();

    let instances = judged.seen.rust.iter().filter_map(|id| rust.declarations.get(id)?.name.split_once('<'));
    let generics: HashSet<_> = instances.map(|(name, _)| name).collect();
    let was_seen = |item: &Item| match item.declared {
        Declared::Generic => generics.contains(item.name.as_str()),
        _ => judged.seen.rust.contains(&item.id),
    };
    rows.extend(
        unpaired
            .into_iter()
            .filter(|(item, _)| !was_seen(item))
            .map(|(item, reason)| Row { item, result: Err(reason) }),
    );
    report.notes.extend(unmirrored(&source.host, header, &judged.seen.header));
    Ok(Checked { report, rows, seen: judged.seen.rust })
}

enum Partner<'a> {
    Found(&'a str, Id),
    /// The type is meant for C, but cannot be compared.
    Missing(&'static str),
    NotShared,
}

struct Pairing<'a> {
    rust: &'a Types,
    source: &'a Source,
    header: &'a Header,
    repr_c: HashSet<Id>,
    /// The folded names of the `repr(C)` types.
    mirrored: HashSet<String>,
}

impl<'a> Pairing<'a> {
    fn partner(&self, item: &Item) -> Result<Partner<'a>, Error> {
        let host = &self.source.host;
        let chosen =
            [item.path(), item.name.clone()].into_iter().find_map(|name| self.header.pairs().get(&name));
        let name = match (chosen, item.declared) {
            (_, Declared::Generic) if item.name.starts_with("__") => return Ok(Partner::NotShared),
            (_, Declared::Generic) => {
                return Ok(Partner::Missing("it is generic; give an instance a type alias"));
            }
            (Some(name), _) => {
                let cause = format!("it has no type {name}, which {} is paired with", item.name);
                Some(
                    self.source
                        .index
                        .find(name, host)?
                        .ok_or(Error::Input { path: self.header.path().into(), cause })?,
                )
            }
            (None, Declared::ReprC) => self.find(item)?,
            (None, _) => self.find(item).ok().flatten(),
        };
        let found = name.and_then(|name| Some((name, host.named(name)?)));
        let is_opaque = Side { types: self.rust, is_rust: true }.is_opaque(item.id);
        Ok(match found {
            Some((_, id))
                if chosen.is_none() && item.declared != Declared::ReprC && !self.resembles(item, id) =>
            {
                Partner::NotShared
            }
            Some((_, id))
                if matches!(
                    host.resolved(id),
                    Type::Incomplete { .. } | Type::Void | Type::Function { .. }
                ) =>
            {
                if is_opaque || item.declared != Declared::ReprC {
                    Partner::NotShared
                } else {
                    Partner::Missing("the header does not define it")
                }
            }
            Some((_, id)) if is_opaque && host.size(id) > 1 => Partner::Missing("it is opaque in Rust"),
            Some((name, id)) => Partner::Found(name, id),
            None if item.declared == Declared::ReprC && !is_opaque => {
                Partner::Missing("the header has no type of this name")
            }
            None => Partner::NotShared,
        })
    }

    /// Where two namespaces have the name, the Rust module may tell which is meant.
    fn find(&self, item: &Item) -> Result<Option<&'a str>, Error> {
        let find = |name: &str| self.source.index.find(name, &self.source.host);
        find(&item.name).or_else(|ambiguous| {
            let path = item.path();
            let mut tails = path.rmatch_indices("::").map(|(at, _)| &path[at + 2..]).chain([path.as_str()]);
            tails.find_map(|tail| find(tail).ok().flatten()).map(Some).ok_or(ambiguous)
        })
    }

    /// Whether a type that is not `repr(C)` is meant as the header's, and is no safe wrapper with its name.
    fn resembles(&self, item: &Item, header: Id) -> bool {
        let (rust, host) = (self.rust, &self.source.host);
        let unwrapped = Side { types: rust, is_rust: true }.unwrapped(item.id);
        let same_name = || host.declared_as(header).any(|found| found.name == item.name);
        if item.declared == Declared::Alias && !host.is_record(header) {
            return same_name()
                && !matches!(rust.resolved(unwrapped), Type::Record { .. } | Type::Variants { .. });
        }
        let is_instance = rust
            .declared_as(item.id)
            .any(|found| found.name.contains('<') && found.scope.starts_with(item.root()));
        if item.declared == Declared::Alias
            && (is_instance || self.repr_c.contains(&item.id) || rust.flatten(item.id).0 != item.id)
        {
            return true;
        }
        let fields: HashSet<_> =
            host.fields(header).into_iter().map(|(field, _)| fold(&field.name)).collect();
        let members = rust.members(item.id);
        let shared = members.iter().filter(|member| fields.contains(&fold(&member.name))).count();
        !self.mirrored.contains(&fold(&item.name)) && shared > members.len() / 2
    }
}

/// A note that names the header's own structs that nothing was compared with.
fn unmirrored(host: &Types, header: &Header, seen: &HashSet<Id>) -> Option<String> {
    let file = fs::canonicalize(header.path()).ok()?;
    let mut listed = seen.clone();
    let is_left = |(name, id): &(&String, &Id)| {
        !is_internal(name)
            && host.is_record(**id)
            && host.location(**id).is_some_and(|at| *at.file == file)
            && listed.insert(host.resolve(**id))
    };
    let names: Vec<_> = host.by_name.iter().filter(is_left).map(|(name, _)| name.as_str()).collect();
    (!names.is_empty()).then(|| format!("no Rust type was compared with the header's {}", names.join(", ")))
}
