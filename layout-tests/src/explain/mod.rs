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
    for header in [&source.host].into_iter().chain(&source.device) {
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
        let differing = blocks.into_iter().filter(|block| !block.findings.agree());
        sides.push(differing.map(|block| Verdict::new(rust, header, block)).collect::<Vec<_>>());
    }
    report.notes.extend(notes);
    add_mismatches(rust, source, &sides, report);
    Ok(judged)
}

fn add_mismatches(rust: &Types, source: &Source, sides: &[Vec<Verdict>], report: &mut Report) {
    // The compilers spell types differently, so their texts cannot tell whether two findings are one.
    let key = |found: &Mismatch| {
        let number = found.header.parse::<usize>().ok();
        (found.item.clone(), found.field.clone(), found.property, number)
    };
    let keys: Vec<HashSet<_>> = sides
        .iter()
        .map(|side| side.iter().flat_map(|verdict| &verdict.mismatches).map(key).collect())
        .collect();
    let (mut listed, mut drawn) = (HashSet::new(), HashSet::new());
    let mut mismatches = Vec::new();
    for (side, name) in sides.iter().zip(["host", "device"]) {
        for verdict in side {
            for found in verdict.mismatches.iter().filter(|found| listed.insert(key(found))) {
                let mut found = found.clone();
                if !keys.iter().all(|keys| keys.contains(&key(&found))) {
                    found.only_on = Some(name);
                    found.fix = found.fix.map(|fix| format!("make the header the same with and without nvcc's macros; for the {name}'s layout, {fix}"));
                }
                mismatches.push(found);
            }
            if drawn.insert(&verdict.item) {
                report.drawings.extend(drawing::draw(
                    &verdict.item,
                    rust,
                    verdict.header,
                    &verdict.block,
                    source,
                ));
            }
        }
    }
    let order: HashMap<_, _> =
        mismatches.iter().enumerate().rev().map(|(n, found)| (found.item.clone(), n)).collect();
    mismatches.sort_by_key(|found| order[&found.item]);
    report.mismatches.extend(mismatches);
}

impl<'a> Verdict<'a> {
    fn new(rust: &Types, header: &'a Types, block: Block) -> Self {
        let item = rust.spell(block.rust);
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
            Fault::Absent => format!("{} at offset {}", types.spell(slot.shape.id), slot.offset),
            Fault::Target => format!("that of {}", types.spell(slot.shape.id)),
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
