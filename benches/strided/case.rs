//! The cases, and the table that they are read from.

use std::str::FromStr;

const HEADER: &str = "name,element_bytes,shape,strides,offset";
const MOST_AXES: usize = 16;

/// Calls a function that is generic over the bytes of an element, or gives `None` for a size that has no type.
macro_rules! for_element {
    ($bytes:expr, $function:ident $arguments:tt) => {
        for_element!($bytes, $function $arguments, 1 2 3 4 6 8 12 16)
    };
    ($bytes:expr, $function:ident $arguments:tt, $($size:literal)*) => {
        match $bytes {
            $($size => Some($function::<$size> $arguments),)*
            _ => None,
        }
    };
}
pub(crate) use for_element;

/// The strided end of a copy, in elements. It is not empty, and it lies within `0..end_bytes`.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// One of the sizes of [`for_element`].
    pub element_bytes: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
    /// The bytes of all its elements.
    pub bytes: usize,
    pub end_bytes: usize,
}

fn number<T: FromStr>(column: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{text:?} is not a valid number for {column}"))
}

fn numbers<T: FromStr>(column: &str, text: &str) -> Result<Vec<T>, String> {
    text.split_whitespace().map(|word| number(column, word)).collect()
}

impl Case {
    /// The cases of a table like cases.csv.
    pub fn parse(table: &str) -> Result<Vec<Self>, String> {
        let lines = (1..).zip(table.trim_start_matches('\u{feff}').lines());
        let mut lines = lines.filter(|(_, line)| !line.trim().is_empty());
        if lines.next().is_none_or(|(_, line)| line.replace(' ', "") != HEADER) {
            return Err(format!("the first line must be {HEADER}"));
        }
        let case = |(place, line)| Self::parse_line(line).map_err(|error| format!("line {place}: {error}"));
        let cases: Vec<_> = lines.map(case).collect::<Result<_, _>>()?;
        if cases.is_empty() { Err("there are no cases".into()) } else { Ok(cases) }
    }

    fn parse_line(line: &str) -> Result<Self, String> {
        let [name, element_bytes, shape, strides, offset] =
            Vec::from_iter(line.split(',').map(str::trim))[..]
        else {
            return Err(format!("{line:?} does not have the five fields {HEADER}"));
        };
        let element_bytes = number("element_bytes", element_bytes)?;
        let offset = number("offset", offset)?;
        Self::new(name, element_bytes, numbers("shape", shape)?, numbers("strides", strides)?, offset)
    }

    fn new(
        name: &str,
        element_bytes: usize,
        shape: Vec<usize>,
        strides: Vec<isize>,
        offset: usize,
    ) -> Result<Self, String> {
        if shape.len() != strides.len() {
            return Err(format!("{name} has {} lengths but {} strides", shape.len(), strides.len()));
        }
        if shape.len() > MOST_AXES {
            return Err(format!("{name} needs {} axes, and the most is {MOST_AXES}", shape.len()));
        }
        if element_bytes == 0 || shape.contains(&0) {
            return Err(format!("{name} is empty"));
        }
        let mut lowest = offset as i128;
        let mut highest = offset as i128;
        let mut count = 1_i128;
        for (&length, &stride) in shape.iter().zip(&strides) {
            let reach = (length as i128 - 1) * stride as i128;
            (lowest, highest) = (lowest.saturating_add(reach.min(0)), highest.saturating_add(reach.max(0)));
            count = count.saturating_mul(length as i128);
        }
        if lowest < 0 {
            return Err(format!(
                "{name} reaches element {lowest}: its offset is too small for its negative strides"
            ));
        }
        let in_bytes = |elements: i128| {
            isize::try_from(elements.saturating_mul(element_bytes as i128))
                .map_err(|_| format!("{name} is too large"))
        };
        let bytes = in_bytes(count)? as usize;
        let end_bytes = in_bytes(highest.saturating_add(1))? as usize;
        const fn has_type<const BYTES: usize>() {}
        if for_element!(element_bytes, has_type()).is_none() {
            let strides = strides
                .iter()
                .map(|&stride| in_bytes(stride as i128))
                .chain([Ok(1)])
                .collect::<Result<_, _>>()?;
            return Self::new(
                name,
                1,
                [shape, vec![element_bytes]].concat(),
                strides,
                offset * element_bytes,
            );
        }
        Ok(Self { name: name.into(), element_bytes, shape, strides, offset, bytes, end_bytes })
    }

    /// Ten of this case, one behind the other.
    pub fn tenfold(&self) -> Result<Self, String> {
        let shape = [&[10], &self.shape[..]].concat();
        let strides = [&[(self.end_bytes / self.element_bytes) as isize], &self.strides[..]].concat();
        Self::new(&format!("{}-x10", self.name), self.element_bytes, shape, strides, self.offset)
    }

    /// Whether each axis steps over all the finer ones, so that no element is named twice, as in a broadcast.
    pub fn is_writable(&self) -> bool {
        let axes = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(self.shape.iter().copied());
        let mut axes = Vec::from_iter(axes.filter(|&(_, length)| length > 1));
        axes.sort();
        let widen =
            |reach, (stride, length): (usize, usize)| (stride > reach).then(|| reach + stride * (length - 1));
        axes.into_iter().try_fold(0, widen).is_some()
    }
}
