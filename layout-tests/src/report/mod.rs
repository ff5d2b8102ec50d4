//! What a check found.

mod excerpt;
mod reporter;

use std::{collections::HashMap, fmt, path::PathBuf};

pub(crate) use excerpt::Spot;
use excerpt::{Excerpt, render};
pub(crate) use reporter::Reporter;

use crate::{Version, c::Side};

/// The rest of the notes are left to [`Report::notes`].
const MOST_NOTES_SHOWN: usize = 12;

/// What a check found. It prints its findings, and for a user's type, both layouts side by side.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The file that was checked, or the first of several.
    pub header: PathBuf,
    /// Its `CUDA_VERSION`, if it is a `cuda.h`.
    pub version: Option<Version>,
    /// How many structs were compared.
    pub blocks: usize,
    /// How many fields were compared.
    pub fields: usize,
    /// How many constants were compared.
    pub constants: usize,
    /// How many functions were compared.
    pub functions: usize,
    /// Where Rust and the header disagree.
    pub mismatches: Vec<Mismatch>,
    /// What should have been compared and was not. It fails the check too.
    pub unchecked: Vec<Unchecked>,
    /// Values that a block can hold and that the crate has no name for.
    pub new_values: Vec<NewValue>,
    /// Items that the header has, although the crate dates them later. They were compared all the same.
    pub early: Vec<String>,
    /// What was compared only in part, and why.
    pub notes: Vec<String>,
    pub(crate) drawings: Vec<Drawing>,
}

/// The layouts of one type that differs, side by side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Drawing {
    pub item: String,
    /// `None` if only the alignment or a pointer's target differs.
    pub first_difference: Option<usize>,
    pub columns: Vec<Column>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Column {
    pub title: &'static str,
    pub size: usize,
    pub align: Option<usize>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub offset: usize,
    pub size: usize,
    pub name: String,
    pub spelling: String,
}

/// One disagreement between Rust and a header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The block, the type of the constant, or the function.
    pub item: String,
    /// The field's path, the constant, or the argument; empty if the item as a whole differs.
    pub field: String,
    /// What differs, such as `offset`.
    pub property: &'static str,
    /// What Rust has.
    pub rust: String,
    /// What the header has.
    pub header: String,
    /// The file and line of the declaration in a user's header.
    pub location: Option<(PathBuf, u64)>,
    /// The file and line of the declaration in Rust, if that is known.
    pub rust_location: Option<(PathBuf, u64)>,
    /// What to write in Rust, for a user's type.
    pub fix: Option<String>,
    /// `host` or `device`, if the two lay the type out differently and only that one has this mismatch.
    pub only_on: Option<&'static str>,
    /// Rust's and the header's.
    excerpts: [Option<Excerpt>; 2],
}

/// Something that faces C and was not compared, a waiver that matches nothing, or a file of stale assertions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// Its name.
    pub item: String,
    /// Why it fails.
    pub reason: String,
    /// What to do about it.
    pub fix: String,
    /// Its file and line.
    pub location: Option<(PathBuf, u64)>,
    excerpt: Option<Excerpt>,
}

impl Mismatch {
    pub(crate) fn new(
        (item, field): (&str, &str),
        property: &'static str,
        rust: impl ToString,
        header: impl ToString,
    ) -> Self {
        let item = item.into();
        let field = field.into();
        let rust = rust.to_string();
        let header = header.to_string();
        Self {
            item,
            field,
            property,
            rust,
            header,
            location: None,
            rust_location: None,
            fix: None,
            only_on: None,
            excerpts: [None, None],
        }
    }

    pub(crate) fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub(crate) fn only_on(self, side: Side) -> Self {
        let place =
            if let Side::Device { number, .. } = side { format!("sm_{number}") } else { "the host".into() };
        let fix = self
            .fix
            .as_ref()
            .map(|fix| format!("make the header the same for the host and every device; for {place}, {fix}"));
        Self { only_on: Some(side.word()), fix, ..self }
    }

    /// What tells two of them apart. Views may spell a type differently, so of the header's values only numbers count.
    pub(crate) fn identity(&self) -> (&str, &str, &str, Option<i128>) {
        (&self.item, &self.field, self.property, self.header.parse().ok())
    }
}

/// A value of an enum, or a flag, that only the header has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewValue {
    /// The Rust type that would hold it.
    pub item: String,
    /// Its name in the header.
    pub name: String,
    /// Its value.
    pub value: i64,
}

/// Stands in a [`Mismatch`] for the side that lacks the item.
pub(crate) const ABSENT: &str = "absent";

impl Report {
    /// Whether Rust and the header agree. `strict` matters only for a [`CudaHeader`](crate::CudaHeader): it also fails
    /// an enum value or a flag that `cuda.h` has and the crate lacks.
    pub fn passes(&self, strict: bool) -> bool {
        self.mismatches.is_empty() && self.unchecked.is_empty() && (!strict || self.new_values.is_empty())
    }

    pub(crate) fn differ(
        &mut self,
        place: (&str, &str),
        property: &'static str,
        rust: impl ToString,
        header: impl ToString,
    ) {
        self.mismatches.push(Mismatch::new(place, property, rust, header));
    }

    /// Whether the header must have an item that dates from `since`.
    pub(crate) fn expects(&self, since: u32) -> bool {
        self.version.is_some_and(|version| version.0 >= since)
    }

    /// Notes that the header has an item that dates from `since`.
    pub(crate) fn found(&mut self, name: &str, since: u32) {
        if self.version.is_some() && !self.expects(since) {
            self.early.push(name.into());
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let drawings: HashMap<_, _> =
            self.drawings.iter().map(|drawing| (&drawing.item, &drawing.text)).collect();
        for group in self.mismatches.chunk_by(|a, b| a.item == b.item) {
            for mismatch in group {
                let [rust, header] = &mismatch.excerpts;
                let title = mismatch.to_string();
                match mismatch.fix.as_deref() {
                    None => writeln!(f, "  mismatch: {title}")?,
                    // Its cause has a finding of its own.
                    Some(_) if mismatch.property == "target" => {
                        writeln!(f, "{}\n", render("mismatch", &title, &[], None))?
                    }
                    fix => writeln!(
                        f,
                        "{}\n",
                        render(
                            "mismatch",
                            &title,
                            &[(rust, &mismatch.rust), (header, &mismatch.header)],
                            fix
                        )
                    )?,
                }
            }
            drawings.get(&group[0].item).iter().try_for_each(|text| writeln!(f, "{text}"))?;
        }
        for Unchecked { item, reason, fix, excerpt, .. } in &self.unchecked {
            writeln!(
                f,
                "{}\n",
                render("unchecked", &format!("{item}: {reason}"), &[(excerpt, "")], Some(fix))
            )?;
        }
        self.new_values.iter().try_for_each(|value| writeln!(f, "  new value: {value}"))?;
        self.notes.iter().take(MOST_NOTES_SHOWN).try_for_each(|note| writeln!(f, "note: {note}"))?;
        match self.notes.len().saturating_sub(MOST_NOTES_SHOWN) {
            0 => Ok(()),
            more => {
                writeln!(f, "note: {more} more notes are in `Report::notes`, and in the output of --json")
            }
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { item, field, property, rust, header, .. } = self;
        let dot = if field.is_empty() { "" } else { "." };
        write!(f, "{item}{dot}{field}: {property} is {rust} in Rust, {header} in the header")?;
        self.only_on.iter().try_for_each(|side| write!(f, " for the {side} (host and device disagree)"))
    }
}

impl fmt::Display for NewValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} lacks {} = {:#x}", self.item, self.name, self.value)
    }
}
