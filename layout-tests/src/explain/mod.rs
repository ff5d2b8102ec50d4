//! Turns the comparison of a user's types into a report.

mod drawing;
mod fix;

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{
    Error, Mismatch, Report,
    c::Source,
    compare::{Block, Comparison, Fault, Finding, Seen, Slot},
    names::Pairs,
    report::ABSENT,
    types::{Id, Types},
};

/// A Rust type, and the qualified name of the header's type for it.
pub struct Root<'a> {
    pub rust: Id,
    pub header: &'a str,
}

pub struct Judged {
    /// For each root, whether it agrees on the host and on the device.
    pub agrees: Vec<bool>,
    pub seen: Seen,
}

/// What the comparison with the host's types, or with the device's, found.
struct Pass<'a> {
    name: &'static str,
    compared: HashSet<Id>,
    differing: Vec<Verdict<'a>>,
}

/// One side's findings about one block.
struct Verdict<'a> {
    item: String,
    header: &'a Types,
    block: Block,
    mismatches: Vec<Mismatch>,
}

/// Compares each root with the header, as the host and as the device see it, and adds the findings to `report`.
pub fn judge(
    rust: &Types,
    roots: &[Root],
    source: &Source,
    pairs: &Pairs,
    report: &mut Report,
) -> Result<Judged, Error> {
    let mut judged = Judged { agrees: vec![true; roots.len()], seen: Seen::default() };
    let mut notes = BTreeSet::from_iter(source.note.clone());
    let mut sides = Vec::new();
    for (header, name) in [&source.host].into_iter().chain(&source.device).zip(["host", "device"]) {
        let mut present = Vec::new();
        for (number, root) in roots.iter().enumerate() {
            match header.named(root.header) {
                Some(id) => present.push((number, (root.rust, id))),
                None => drop(notes.insert(format!(
                    "device code does not see {}, so only the host's was compared",
                    root.header
                ))),
            }
        }
        let mut comparison = Comparison::new(rust, header, pairs);
        let blocks = comparison.blocks(&present.iter().map(|(_, pair)| *pair).collect::<Vec<_>>())?;
        if sides.is_empty() {
            judged.seen = comparison.seen;
        }
        for ((number, _), block) in present.iter().zip(&blocks) {
            judged.agrees[*number] &= block.findings.agree();
            if sides.is_empty() {
                report.blocks += 1;
                report.fields = report.fields.saturating_add(block.findings.fields);
            }
        }
        notes.extend(blocks.iter().flat_map(|block| block.findings.notes.iter().cloned()));
        let compared = blocks.iter().map(|block| block.rust).collect();
        let differing = blocks.into_iter().filter(|block| !block.findings.agree());
        let differing = differing.map(|block| Verdict::new(rust, header, block)).collect();
        sides.push(Pass { name, compared, differing });
    }
    report.notes.extend(notes);
    add_mismatches(rust, source, &sides, report);
    Ok(judged)
}

/// What tells two mismatches apart. The compilers spell types differently, so only numbers count.
fn identity(found: &Mismatch) -> (&str, &str, &str, Option<usize>) {
    (&found.item, &found.field, found.property, found.header.parse().ok())
}

/// Lists each mismatch once, by type, and marks those that only the host or only the device has.
fn add_mismatches(rust: &Types, source: &Source, sides: &[Pass], report: &mut Report) {
    let mut by_item = Vec::<Vec<Mismatch>>::new();
    let (mut places, mut listed) = (HashMap::new(), HashSet::new());
    for (n, side) in sides.iter().enumerate() {
        let other = sides.get(1 - n);
        let verdicts = other.iter().flat_map(|other| &other.differing);
        let shared: HashSet<_> = verdicts.flat_map(|verdict| &verdict.mismatches).map(identity).collect();
        for verdict in &side.differing {
            let place = *places.entry(&verdict.item).or_insert_with(|| {
                report.drawings.extend(drawing::draw(
                    &verdict.item,
                    rust,
                    verdict.header,
                    &verdict.block,
                    source,
                ));
                by_item.push(Vec::new());
                by_item.len() - 1
            });
            let both_compared = other.is_some_and(|other| other.compared.contains(&verdict.block.rust));
            for found in verdict.mismatches.iter().filter(|found| listed.insert(identity(found))) {
                let only_here = both_compared && !shared.contains(&identity(found));
                by_item[place].push(if only_here { only_on(side.name, found) } else { found.clone() });
            }
        }
    }
    report.mismatches.extend(by_item.into_iter().flatten());
}

fn only_on(side: &'static str, found: &Mismatch) -> Mismatch {
    let advice = "make the header the same with and without nvcc's macros";
    let fix = found.fix.as_ref().map(|fix| format!("{advice}; for the {side}'s layout, {fix}"));
    Mismatch { only_on: Some(side), fix, ..found.clone() }
}

impl<'a> Verdict<'a> {
    fn new(rust: &Types, header: &'a Types, block: Block) -> Self {
        let item = rust.c_name(block.rust);
        let mismatches = block
            .findings
            .faults
            .iter()
            .map(|finding| mismatch(&item, rust, header, &block, finding))
            .collect();
        Self { item, header, block, mismatches }
    }
}

fn mismatch(item: &str, rust: &Types, header: &Types, block: &Block, finding: &Finding) -> Mismatch {
    let property = match finding.fault {
        Fault::Size => "size",
        Fault::Alignment => "alignment",
        Fault::Offset => "offset",
        Fault::Type => "type",
        Fault::Name => "name",
        Fault::Absent => "the field",
        Fault::Target => "target",
    };
    let value = |types: &Types, slot: &Option<Slot>| {
        let Some(slot) = slot else { return ABSENT.into() };
        match finding.fault {
            Fault::Size => slot.size.to_string(),
            Fault::Alignment => types.align(slot.shape.id).unwrap_or(0).to_string(),
            Fault::Offset => slot.offset.to_string(),
            Fault::Type => types.describe(slot.shape.id),
            Fault::Name => slot.name.clone(),
            Fault::Absent => format!("{} at offset {}", types.c_name(slot.shape.id), slot.offset),
            Fault::Target => format!("that of {}", types.c_name(slot.shape.id)),
        }
    };
    let (ours, theirs) = (value(rust, &finding.rust), value(header, &finding.header));
    let declared =
        finding.header.as_ref().and_then(|slot| slot.location.as_ref()).or(header.location(block.header));
    Mismatch {
        location: declared.map(|at| (at.file.to_path_buf(), at.line)),
        fix: Some(fix::suggest(rust, header, block, finding)),
        ..Mismatch::new((item, &finding.path), property, ours, theirs)
    }
}
