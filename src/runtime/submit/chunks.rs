//! Cutting a copy into chunks.

use crate::block::Transfer;
use crate::geometry::{Extent, Origin, Pitched, fitting};
use crate::view::Region;
use crate::violation::Violation;

/// A box in pieces: whole slices where one fits, or else whole rows, or else parts of a row.
/// `most_bytes` gives the bound on the next piece, of an element or more, from the bytes before it.
pub(crate) fn cuts(
    layout: Pitched,
    most_bytes: impl Fn(usize) -> usize,
) -> impl Iterator<Item = (Origin, Extent)> {
    let (whole, element, row, mut done) = (layout.extent(), layout.element_bytes(), layout.row_bytes(), 0);
    std::iter::from_fn(move || {
        if done == layout.packed_bytes() {
            return None;
        }
        let (slice, most) = (row * whole.height, most_bytes(done));
        let at = Origin { x: done % row / element, y: done % slice / row, z: done / slice };
        let extent = if at.x > 0 || row > most {
            fitting(most / element, whole.width - at.x).into()
        } else if at.y > 0 || slice > most {
            (whole.width, fitting(most / row, whole.height - at.y)).into()
        } else {
            Extent { depth: fitting(most / slice, whole.depth - at.z), ..whole }
        };
        done += element * extent.width * extent.height * extent.depth;
        Some((at, extent))
    })
}

impl<'a> Transfer<'a> {
    /// The copy of each of the [`cuts`].
    pub(crate) fn chunks<F: Fn(usize) -> usize>(
        self,
        most_bytes: F,
    ) -> impl Iterator<Item = Result<Self, Violation>> + use<'a, F> {
        cuts(self.src().layout, most_bytes).map(move |(origin, extent)| self.crop(origin, extent))
    }

    /// The copy in two steps, by way of packed rows at the start of `staging`.
    pub(crate) fn by_way_of(&self, staging: Region<'a>) -> Result<[Self; 2], Violation> {
        let middle = packed_in(staging, self.src())?;
        Ok([Self::new(*self.src(), middle)?, Self::new(middle, *self.dst())?])
    }
}

/// The start of `staging`, as a box of the shape of `like` with no gaps.
pub(crate) fn packed_in<'a>(staging: Region<'a>, like: &Region) -> Result<Region<'a>, Violation> {
    staging.arrange(0, Pitched::packed(like.layout.element_bytes(), like.layout.extent())?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Memory;

    /// The address of each byte, in the order of the copy.
    fn bytes(region: Region) -> Vec<usize> {
        let (layout, extent) = (region.layout, region.layout.extent());
        let rows = (0..extent.depth).flat_map(|z| (0..extent.height).map(move |y| (y, z)));
        let starts = rows.map(|(y, z)| region.base + z * layout.slice_bytes() + y * layout.pitch_bytes());
        starts.flat_map(|start| start..start + layout.row_bytes()).collect()
    }

    fn pairs(transfer: Transfer) -> Vec<(usize, usize)> {
        bytes(*transfer.src()).into_iter().zip(bytes(*transfer.dst())).collect()
    }

    #[test]
    fn merging_and_cutting_keep_every_pair_of_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (element, extent) = (rng.usize(1..4), (rng.usize(1..6), rng.usize(1..4), rng.usize(1..4)));
            let [src, dst] = [0, 1000].map(|base| {
                let (pitch, rows) = (element * extent.0 + rng.usize(0..2), extent.1 + rng.usize(0..2));
                let layout = Pitched::new(element, extent, pitch, rows).unwrap();
                Region { memory: Memory::Device, base, layout, owner: None }
            });
            let (whole, most) = (Transfer::new(src, dst).unwrap(), rng.usize(element..60));
            let merged = whole.merged().unwrap();
            assert_eq!(pairs(merged), pairs(whole));
            let is_flat = src.layout.is_contiguous() && dst.layout.is_contiguous();
            assert_eq!(merged.extent() == src.layout.packed_bytes().into(), is_flat);
            let parts: Vec<_> =
                whole.chunks(|done| most + done % 7).map(|part| pairs(part.unwrap())).collect();
            assert!(parts.iter().all(|part| part.len() < most + 7));
            assert_eq!(parts.concat(), pairs(whole));
        }
    }
}
