//! The pitched shapes.

use cuda_params::Pitched;

use crate::common::Outcome;

/// The strided end of a case, in bytes.
#[derive(Clone)]
pub struct Shape {
    pub name: String,
    pub layout: Pitched,
    pub offset: usize,
}

impl Shape {
    /// The shapes of a table like shapes.csv.
    pub fn parse(table: &str) -> Outcome<Vec<Self>> {
        let shape = |line: &str| {
            let (name, numbers) = line.split_once(',').unwrap_or((line, ""));
            let numbers: Result<Vec<usize>, _> = numbers.split(',').map(str::parse).collect();
            let Ok(&[width, rows, slices, pitch, slice_height, offset]) = numbers.as_deref() else {
                return Err(format!("the shape {line:?} needs a name and six whole numbers").into());
            };
            let layout = Pitched::new(1, (width, rows, slices), pitch, slice_height)?;
            if layout.is_empty() {
                return Err(format!("the shape {name} is empty").into());
            }
            Ok(Self { name: name.into(), layout, offset })
        };
        table.lines().skip(1).map(shape).collect()
    }

    pub fn bytes(&self) -> usize {
        let extent = self.layout.extent();
        extent.width * extent.height * extent.depth
    }

    pub fn end(&self) -> usize {
        self.offset + self.layout.span_bytes()
    }

    /// The bytes of each row.
    pub fn rows(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let layout = self.layout;
        let extent = self.layout.extent();
        let rows = (0..extent.depth)
            .flat_map(move |z| (0..extent.height).map(move |y| z * layout.slice_height() + y));
        rows.map(move |row| self.offset + row * layout.pitch_bytes())
            .map(move |start| start..start + extent.width)
    }
}
