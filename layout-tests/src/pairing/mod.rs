//! Pairs all that a crate shares with C with what some files declare, by name, and has each pair compared.
//!
//! Whatever faces C gets a [`Row`]: it is compared, or waived, or it fails.

mod constant_names;
mod constants;
mod symbols;
mod types;

use std::collections::{HashMap, HashSet};

use crate::{
    Error, Mismatch,
    c::{Answers, File, Wanted},
    compare::Seen,
    explain::{Judge, Partner, Root},
    parallel::in_parallel,
    report::{Reporter, Spot},
    rules::Rules,
    rust::{Crate, Declared, Item},
    types::{Id, Type},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Type,
    Enum,
    Constant,
    Function,
    Static,
    Kernel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    Differs,
    Unchecked(String),
    Waived,
}

/// What became of one Rust item.
pub struct Row<'a> {
    pub item: &'a Item,
    pub kind: Kind,
    /// Its partner's name.
    pub header: Option<String>,
    pub verdict: Verdict,
}

pub struct Checked<'a> {
    pub reporter: Reporter,
    pub rows: Vec<Row<'a>>,
    /// The Rust types that were compared, by themselves or inside another.
    pub seen: HashSet<Id>,
}

struct Pairing<'a, 'b> {
    krate: &'a Crate,
    items: &'b [&'a Item],
    files: &'b [File],
    rules: &'b Rules,
    reporter: Reporter,
    rows: Vec<Row<'a>>,
    /// The place in `rows` of each item that has one, by its address.
    places: HashMap<*const Item, usize>,
    /// Its `header` is of no one file.
    seen: Seen,
}

pub fn check<'a>(
    krate: &'a Crate,
    items: &[&'a Item],
    files: &[File],
    rules: &Rules,
) -> Result<Checked<'a>, Error> {
    let reporter = Reporter::new(files, rules);
    let mut pairing = Pairing {
        krate,
        items,
        files,
        rules,
        reporter,
        rows: Vec::new(),
        places: HashMap::new(),
        seen: Seen::default(),
    };
    let constants = pairing.pair_constants()?;
    let symbols = pairing.pair_symbols();
    let wanted = Wanted {
        symbols: symbols.iter().map(|symbol| symbol.name.clone()).collect(),
        constants: constants.wanted(),
    };
    let answers = in_parallel(files, |file| file.ask(&wanted)).into_iter().collect::<Result<Vec<_>, _>>()?;

    let mut locations = HashMap::new();
    for item in krate.items.iter().filter(|item| !item.is_constant()) {
        let known = locations.entry(item.id).or_insert(item);
        *known = if known.declared == Declared::Alias { item } else { known };
    }
    let generic = |id| {
        let name = crate::names::without_arguments(&krate.types.declarations.get(&id)?.name);
        krate.items.iter().find(|item| item.declared == Declared::Generic && item.name == name)
    };
    let place = |id| locations.get(&Some(id)).copied().or_else(|| generic(id))?.location.clone();
    let judge = Judge { rust: &krate.types, rules, place: &place };
    let mut left_over = Vec::new();
    for (file, views) in files.iter().zip(&answers) {
        let mut paired = pairing.pair_types(file, views)?;
        paired.extend(pairing.symbols_in(file, views, &symbols, &answers));
        left_over.extend(pairing.judge(&judge, paired, file, views)?);
    }
    pairing.judge_constants(&constants, &answers);
    pairing.finish_symbols(&symbols);
    pairing.finish_types(left_over)?;

    let Pairing { mut reporter, mut rows, seen, .. } = pairing;
    for row in rows.iter_mut().filter(|row| {
        row.verdict == Verdict::Agrees
            && [&row.item.path(), &row.item.name].iter().any(|name| rules.has_waived(name))
    }) {
        row.verdict = Verdict::Waived;
    }
    rows.sort_by_key(|row| (row.kind, row.header.is_none()));
    let count =
        |kinds: &[Kind]| rows.iter().filter(|row| row.header.is_some() && kinds.contains(&row.kind)).count();
    reporter.report.blocks = count(&[Kind::Type, Kind::Enum]);
    reporter.report.constants = count(&[Kind::Constant]);
    reporter.report.functions = count(&[Kind::Function, Kind::Kernel]);
    Ok(Checked { reporter, rows, seen: seen.rust })
}

impl<'a, 'b> Pairing<'a, 'b> {
    /// Gives the structs of `file` itself that nothing was compared with, and those that something was.
    fn judge(
        &mut self,
        judge: &Judge,
        paired: Vec<(&'a Item, Root)>,
        file: &File,
        views: &[Answers],
    ) -> Result<Vec<(String, bool)>, Error> {
        let (items, roots): (Vec<_>, Vec<_>) = paired.into_iter().unzip();
        let judged = judge.judge(&roots, views, &mut self.reporter)?;
        for ((item, root), agrees) in items.into_iter().zip(&roots).zip(judged.agrees) {
            let kind = if matches!(root.header, Partner::Symbol(_)) && !item.is_symbol() {
                Kind::Kernel
            } else {
                self.kind(item)
            };
            self.note_compared(item, kind, root.header.name(), agrees);
        }
        self.seen.rust.extend(judged.seen.rust);
        self.seen.enums.extend(judged.seen.enums);
        Ok(if file.is_library {
            Vec::new()
        } else {
            types::own_structs(file, &views[0].types, &judged.seen.header)
        })
    }

    fn kind(&self, item: &Item) -> Kind {
        match item.declared {
            Declared::Static => Kind::Static,
            _ if item.is_symbol() => Kind::Function,
            _ if item.is_constant() => Kind::Constant,
            _ if item.id.is_some_and(|id| matches!(self.krate.types.resolved(id), Type::Enum { .. })) => {
                Kind::Enum
            }
            _ => Kind::Type,
        }
    }

    fn has_row(&self, item: &Item) -> bool {
        self.places.contains_key(&std::ptr::from_ref(item))
    }

    fn row(&mut self, item: &'a Item, kind: Kind) -> &mut Row<'a> {
        let place = *self.places.entry(item).or_insert(self.rows.len());
        if place == self.rows.len() {
            self.rows.push(Row { item, kind, header: None, verdict: Verdict::Agrees });
        }
        &mut self.rows[place]
    }

    fn note_compared(&mut self, item: &'a Item, kind: Kind, partner: &str, agrees: bool) {
        let row = self.row(item, kind);
        row.header.get_or_insert(partner.into());
        if !agrees {
            row.verdict = Verdict::Differs;
        }
    }

    /// Reports a mismatch of `item` itself, unless it is waived.
    fn differ(&mut self, item: &'a Item, partner: &str, mismatch: Mismatch, theirs: Spot) {
        let is_waived = self.rules.waives(&item.path(), &mismatch.field, mismatch.property);
        self.note_compared(item, self.kind(item), partner, is_waived);
        if !is_waived {
            let ours = spot(item, &mismatch.field);
            self.reporter.add(mismatch, [ours, theirs]);
        }
    }

    /// Reports that `item`, or its `member`, faces C and was not compared, unless that is waived.
    fn leave(&mut self, item: &'a Item, member: &str, (reason, fix): (String, String)) {
        let property = if item.id.is_none() && item.is_probed { "cfg" } else { "" };
        let is_waived = self.rules.waives(&item.path(), member, property);
        let row = self.row(item, self.kind(item));
        if !is_waived {
            if row.verdict == Verdict::Agrees {
                row.verdict = Verdict::Unchecked(reason.clone());
            }
            let dotted = |name: String| if member.is_empty() { name } else { format!("{name}.{member}") };
            let fix = format!("{fix}, or say {}", self.rules.how_to_waive(&dotted(item.name.clone())));
            self.reporter.leave(&dotted(item.path()), reason, fix, spot(item, member));
        }
    }

    fn leave_unbuilt(&mut self, item: &'a Item) {
        let cause = match item.is_probed {
            true => ("it is behind a `cfg` that is off", "turn that on with `features` or `cfg`"),
            false => ("rustc cannot be asked about it, in this macro or `impl`", "spell it out"),
        };
        self.leave(item, "", (cause.0.into(), cause.1.into()));
    }

    /// The name that the user has paired with `item`, and the files to which that is limited.
    fn chosen(&self, item: &Item) -> Option<Choice<'b>> {
        let keys = [item.path(), item.name.clone(), item.name.replace("::", ".")];
        keys.iter().find_map(|key| self.rules.pairs.get(key)).map(|text| Choice::new(text))
    }

    fn refusal(&self, cause: String) -> Error {
        Error::Input { path: self.files[0].path.clone(), cause }
    }

    fn subject(&self) -> &'static str {
        if self.files.len() == 1 { "the header has no" } else { "none of the files has a" }
    }
}

/// Such as `Params`, or `blur.cu:Params`.
#[derive(Clone, Copy)]
struct Choice<'a> {
    file: Option<&'a str>,
    name: &'a str,
}

impl<'a> Choice<'a> {
    fn new(text: &'a str) -> Self {
        let limited = text.split_once(':').filter(|(file, _)| file.contains('.'));
        limited.map_or(Self { file: None, name: text }, |(file, name)| Self { file: Some(file), name })
    }

    fn allows(&self, file: &File) -> bool {
        self.file.is_none_or(|name| file.path.ends_with(name))
    }
}

fn spot(item: &Item, member: &str) -> Spot {
    Spot::new(item.location.clone(), [item.name.rsplit("::").next().unwrap_or_default(), member])
}

/// The one of `names` that was most likely meant.
fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = crate::names::fold(wanted);
    let likeness = |name: &str| {
        let name = crate::names::fold(name.rsplit("::").next().unwrap_or_default());
        let is_part =
            name.len().min(wanted.len()) > 3 && (wanted.ends_with(&name) || name.ends_with(&wanted));
        strsim::sorensen_dice(&wanted, &name) + if is_part { 0.5 } else { 0.0 }
    };
    let rated = names.map(|name| (likeness(name), name)).filter(|(likeness, _)| *likeness > 0.7);
    rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Looking for a near name takes a pass over all names, so only the first findings get one.
const MOST_HINTS: usize = 50;
