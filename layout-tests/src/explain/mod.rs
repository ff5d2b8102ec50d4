//! Turns the comparison of a user's types and functions into a report.

mod drawing;
mod fix;

use std::collections::{HashMap, HashSet};

use crate::{
    Error, Mismatch,
    c::{self, Answers},
    compare::{Block, Comparison, Fault, Finding, Pair, Seen, Slot},
    names::without_arguments,
    report::{ABSENT, Reporter, Spot},
    rules::Rules,
    types::{Id, Location, Types},
};

/// Something in Rust, and the name of its partner in C.
pub struct Root<'a> {
    pub rust: Id,
    pub header: Partner<'a>,
    /// What to call it, if its type has no name of its own.
    pub label: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub enum Partner<'a> {
    /// By its qualified name.
    Type(&'a str),
    /// A function or a variable, by the name that it was asked for.
    Symbol(&'a str),
}

impl<'a> Partner<'a> {
    pub fn name(self) -> &'a str {
        let (Self::Type(name) | Self::Symbol(name)) = self;
        name
    }
}

pub struct Judge<'a> {
    pub rust: &'a Types,
    pub rules: &'a Rules,
    /// Where Rust declares a type or a function.
    pub place: &'a dyn Fn(Id) -> Option<Location>,
}

pub struct Judged {
    /// For each root, whether it agrees in every view that has it.
    pub agrees: Vec<bool>,
    /// In the first view.
    pub seen: Seen,
}

/// What the comparison with one view found.
struct Pass<'a> {
    view: &'a Answers,
    compared: HashSet<Id>,
    differing: Vec<(Block, Vec<Mismatch>)>,
}

impl Judge<'_> {
    /// Compares each root with each view of one file, and adds the findings to `reporter`.
    pub fn judge(&self, roots: &[Root], views: &[Answers], reporter: &mut Reporter) -> Result<Judged, Error> {
        let mut judged = Judged { agrees: vec![true; roots.len()], seen: Seen::default() };
        let mut passes = Vec::new();
        for view in views {
            let mut numbers = Vec::new();
            let mut pairs = Vec::new();
            for (number, root) in roots.iter().enumerate() {
                let header = match root.header {
                    Partner::Type(name) => view.types.named(name),
                    Partner::Symbol(name) => view.symbols.get(name).map(|symbol| symbol.id),
                };
                match (header, root.header) {
                    (Some(header), _) => {
                        numbers.push(number);
                        pairs.push(Pair { rust: root.rust, header, label: root.label.map(str::to_owned) });
                    }
                    (None, Partner::Type(name)) => {
                        reporter.note(format!("{} code does not see {name}", view.side.word()))
                    }
                    (None, Partner::Symbol(_)) => {}
                }
            }
            let mut comparison = Comparison::new(self.rust, &view.types, self.rules);
            let blocks = comparison.blocks(pairs)?;
            for (&number, block) in numbers.iter().zip(&blocks) {
                judged.agrees[number] &= block.findings.agree();
                if passes.is_empty() {
                    reporter.report.fields = reporter.report.fields.saturating_add(block.findings.fields);
                }
            }
            if passes.is_empty() {
                judged.seen = comparison.seen;
            }
            blocks
                .iter()
                .flat_map(|block| &block.findings.notes)
                .for_each(|note| reporter.note(note.clone()));
            let compared = blocks.iter().map(|block| block.pair.rust).collect();
            let with_mismatches = |block: Block| {
                let all = block
                    .findings
                    .faults
                    .iter()
                    .map(|finding| self.mismatch(&view.types, &block, finding))
                    .collect();
                (block, all)
            };
            let differing =
                blocks.into_iter().filter(|block| !block.findings.agree()).map(with_mismatches).collect();
            passes.push(Pass { view, compared, differing });
        }
        self.add_mismatches(&passes, views, reporter);
        Ok(judged)
    }

    /// Lists each mismatch once, and marks those that only some views have.
    fn add_mismatches(&self, passes: &[Pass], views: &[Answers], reporter: &mut Reporter) {
        let mut sides = HashMap::<_, Vec<c::Side>>::new();
        for pass in passes {
            let all = pass.differing.iter().flat_map(|(_, mismatches)| mismatches);
            all.for_each(|found| sides.entry(found.identity()).or_default().push(pass.view.side));
        }
        for pass in passes {
            for (block, mismatches) in &pass.differing {
                reporter.draw(&mismatches[0].item, |item| {
                    drawing::draw(item, self.rust, &pass.view.types, block, views)
                });
                let comparing = passes.iter().filter(|other| other.compared.contains(&block.pair.rust));
                for (found, finding) in mismatches.iter().zip(&block.findings.faults) {
                    let has_it = &sides[&found.identity()];
                    let is_everywhere = comparing.clone().all(|other| has_it.contains(&other.view.side));
                    let found = if is_everywhere { found.clone() } else { found.clone().only_on(has_it[0]) };
                    reporter.add(found, self.spots(&pass.view.types, block, finding));
                }
            }
        }
    }

    fn spots(&self, header: &Types, block: &Block, finding: &Finding) -> [Spot; 2] {
        let name = |types: &Types, id| {
            types.declared_as(id).next().map(|found| without_arguments(&found.name).to_owned())
        };
        let first = finding.path.split(['.', '[']).next().map(str::to_owned);
        let ours = block.pair.label.clone().or(name(self.rust, block.pair.rust)).into_iter();
        let ours = ours.chain(first.clone().filter(|_| finding.rust.is_some()));
        let theirs = finding.header.as_ref();
        let location = theirs.and_then(|slot| slot.location.as_ref()).or(header.location(block.pair.header));
        let is_in_a_field = finding.path.contains('.');
        let word = theirs.map(|slot| slot.name.clone()).filter(|name| !name.is_empty());
        let word = word.or(first.filter(|_| is_in_a_field)).or(name(header, block.pair.header));
        [Spot::new((self.place)(block.pair.rust), ours), Spot::new(location.cloned(), word)]
    }

    fn mismatch(&self, header: &Types, block: &Block, finding: &Finding) -> Mismatch {
        let value = |types: &Types, slot: &Option<Slot>, side: usize| {
            let Some(slot) = slot else { return ABSENT.into() };
            match &finding.fault {
                Fault::Size => slot.size.to_string(),
                Fault::Alignment => types.align(slot.shape.id).unwrap_or(0).to_string(),
                Fault::Offset => slot.offset.to_string(),
                Fault::Type => types.describe(slot.shape.id),
                Fault::Name => slot.name.clone(),
                Fault::Absent => format!("{} at offset {}", types.short_name(slot.shape.id), slot.offset),
                Fault::Target => format!("that of {}", types.short_name(slot.shape.id)),
                Fault::Stated(stated) => stated.values[side].clone(),
            }
        };
        let ours = value(self.rust, &finding.rust, 0);
        let theirs = value(header, &finding.header, 1);
        let item = block.pair.label.clone().unwrap_or_else(|| self.rust.short_name(block.pair.rust));
        let fix = fix::suggest(self.rust, header, block, finding, self.rules);
        Mismatch::new((&item, &finding.path), finding.fault.property(), ours, theirs).with_fix(fix)
    }
}
