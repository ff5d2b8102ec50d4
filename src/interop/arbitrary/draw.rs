//! The choices that requests are made of. A lower byte makes a plainer choice, so a smaller input gives a smaller request.

use arbitrary::{Result, Unstructured};

use crate::{Encoding, Format, Limits};

/// The device that requests are valid on.
pub const LIMITS: &Limits = &Limits::SM_90;

/// Never true once the input has run out, so a short input gives a plain value.
pub fn one_in(u: &mut Unstructured, n: u8) -> Result<bool> {
    Ok(u.int_in_range(1..=n)? == n)
}

/// A number from 1 to `most`. It is mostly small, and otherwise close to `most` or to where an integer type ends.
pub fn size(u: &mut Unstructured, most: usize) -> Result<usize> {
    let size = match usize::from(u.arbitrary::<u8>()?) {
        small @ ..224 => 1 + small % 16,
        edge @ ..242 => {
            [1 << 8, 1 << 12, 1 << 15, 1 << 16, 1 << 24, 1 << 31][(edge - 224) / 3] + (edge - 224) % 3 - 1
        }
        near => most.saturating_sub([2, 1, 0, 0][near % 4]),
    };
    Ok(size.min(most).max(1))
}

/// A number from 0 to `most`, like a [`size`].
pub fn gap(u: &mut Unstructured, most: usize) -> Result<usize> {
    let is_open = u.arbitrary()?;
    let size = size(u, most)?;
    Ok(if is_open { size.min(most) } else { 0 })
}

/// A format of plain numbers, or half the time one with any of these `encodings`.
pub fn format(u: &mut Unstructured, encodings: &[Encoding]) -> Result<Format> {
    let only_plain = !one_in(u, 2)?;
    let is_wanted = |format: &Format| {
        format.encoding() == Encoding::Plain || !only_plain && encodings.contains(&format.encoding())
    };
    u.choose_iter(Vec::from_iter(Format::all().filter(is_wanted)))
}

/// The first value that `draw` gives. It must give one once the input has run out.
pub fn valid<T>(u: &mut Unstructured, draw: impl Fn(&mut Unstructured) -> Result<Option<T>>) -> Result<T> {
    loop {
        if let Some(value) = draw(u)? {
            return Ok(value);
        }
    }
}
