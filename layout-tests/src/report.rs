//! What a check found.

use std::{collections::HashMap, fmt, path::PathBuf};

/// A CUDA version as the driver reports it: 12.8 is `12080`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub(crate) const OLDEST: Self = Self(cuda_params::raw::layout::OLDEST_VERSION);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.0 / 1000, self.0 % 1000 / 10))
    }
}

/// What a check of one header found. It prints its findings, and for a user's type, both layouts side by side.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The file that was checked.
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
    /// Values that a block can hold and that the crate has no name for.
    pub new_values: Vec<NewValue>,
    /// Items that the header has, although the crate dates them later. They were compared all the same.
    pub early: Vec<String>,
    /// What could not be compared, and why.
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
    /// What to write in Rust, for a user's type.
    pub fix: Option<String>,
    /// `host` or `device`, if the two lay the type out differently and only that one has this mismatch.
    pub only_on: Option<&'static str>,
}

impl Mismatch {
    pub(crate) fn new(
        (item, field): (&str, &str),
        property: &'static str,
        rust: impl ToString,
        header: impl ToString,
    ) -> Self {
        let (item, field, rust, header) = (item.into(), field.into(), rust.to_string(), header.to_string());
        Self { item, field, property, rust, header, location: None, fix: None, only_on: None }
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
        self.mismatches.is_empty() && (!strict || self.new_values.is_empty())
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
                writeln!(f, "  mismatch: {mismatch}")?;
                mismatch
                    .location
                    .iter()
                    .try_for_each(|(file, line)| writeln!(f, "    at {}:{line}", file.display()))?;
                mismatch.fix.iter().try_for_each(|fix| writeln!(f, "    fix: {fix}"))?;
            }
            drawings.get(&group[0].item).iter().try_for_each(|text| writeln!(f, "\n{text}"))?;
        }
        self.new_values.iter().try_for_each(|value| writeln!(f, "  new value: {value}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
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
