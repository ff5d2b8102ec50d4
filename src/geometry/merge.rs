//! Merging the axes of boxes that follow each other with no gap.

use super::extent::Extent;
use super::pitched::Pitched;
use crate::violation::Violation;

/// The same bytes of each box, in the same order, with as few axes as all of them allow. Elements become bytes.
///
/// The boxes have one extent and one element size, and are not empty. No pitch or row count is made that
/// is above `most`.
pub(crate) fn merge_axes<const N: usize>(
    mut boxes: [Pitched; N],
    most: usize,
) -> Result<[Pitched; N], Violation> {
    let rows = merged_rows(&boxes, most);
    for (index, layout) in boxes.iter_mut().enumerate() {
        *layout = match rows {
            Some((width, rows, pitches)) => Pitched::new(1, (width, rows), pitches[index], rows)?,
            None => layout.cast(1)?,
        };
    }
    Ok(boxes)
}

/// The width, the row count and each pitch, unless three axes are needed.
fn merged_rows<const N: usize>(boxes: &[Pitched; N], most: usize) -> Option<(usize, usize, [usize; N])> {
    let first = boxes.first()?;
    let Extent { height, depth, .. } = first.extent();
    let (mut width, mut rows, mut pitches) = (first.row_bytes(), 1_usize, None::<[usize; N]>);
    let axes =
        [(height, boxes.map(|each| each.pitch_bytes())), (depth, boxes.map(|each| each.slice_bytes()))];
    for (count, steps) in axes {
        match pitches {
            _ if count == 1 => {}
            None if steps == [width; N] => width = width.checked_mul(count)?,
            _ if steps.into_iter().fold(rows.checked_mul(count)?, usize::max) > most => return None,
            None => (rows, pitches) = (count, Some(steps)),
            Some(pitches) if steps == pitches.map(|pitch| pitch.saturating_mul(rows)) => {
                rows = rows.checked_mul(count)?;
            }
            Some(_) => return None,
        }
    }
    Some((width, rows, pitches.unwrap_or([width; N])))
}
