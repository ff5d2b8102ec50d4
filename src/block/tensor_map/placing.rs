//! Laying a tensor map over a view, so that it reaches no byte outside.

use super::options::Direction;
use crate::geometry::{Axis, no_overflow};
use crate::raw::{CUdeviceptr, TensorMapTiledArgs};
use crate::rules::{AnyMap, BoxLayout};
use crate::view::{Form, Owner};
use crate::violation::{Rule, Violation};

/// Which bytes of its view a map has been held to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Its rows are the view's.
    Rows,
    /// Likewise, and the padding after each row may be written.
    PaddedRows,
    /// None yet: it has a shape of its own, over a view with no gaps.
    Flat,
}

/// Gives `args` the address, the sizes and the strides of a view.
pub(super) fn take_shape(args: &mut TensorMapTiledArgs, view: &Form) -> Result<(), Violation> {
    let tensor = view.tensor();
    let rank = args.tensorRank as usize;
    let bits = args.tensorDataType.bits()?;
    let element_bytes = tensor.axes.element_bytes();
    Rule::ElementSize.equal("size of the data type", bits.div_ceil(8), element_bytes)?;
    args.globalAddress = CUdeviceptr(tensor.base as u64);
    args.globalDim[..rank].fill(1);
    let axes = tensor.axes.shape().iter().zip(tensor.axes.strides_bytes()).rev().enumerate();
    let name = |axis: usize| match view {
        Form::Box(_) => Axis::ALL[axis].size_name(),
        Form::Tensor(_) => AnyMap::DIMENSIONS.get(axis).unwrap_or(&"an outer dimension"),
    };
    axes.clone().try_for_each(|(axis, (&size, _))| Rule::ZeroSize.at_least(name(axis), size, 1_u32))?;
    // The stride of an axis of length 1 means nothing, so it stays zero, which is always aligned.
    for (axis, (&size, &stride)) in axes.filter(|(_, (size, _))| **size > 1) {
        *args.globalDim[..rank].get_mut(axis).ok_or(Rule::TooManyAxes.with(name(axis), size, 1_u32))? =
            size as u64;
        match axis.checked_sub(1) {
            None if stride == element_bytes.cast_signed() => {}
            None => {
                return Err(Rule::TensorInnerStride.with(
                    "the innermost stride",
                    stride as i64,
                    element_bytes,
                ));
            }
            Some(outer) if stride < 0 => {
                return Err(Rule::TensorReversed.with(AnyMap::STRIDES[outer], stride.unsigned_abs(), 0_u32));
            }
            Some(outer) => args.globalStrides[outer] = stride as u64,
        }
    }

    // Axis 0 counts groups of interleaved channels, or sub-byte values.
    let row_bytes = (args.globalDim[0] as usize).saturating_mul(element_bytes);
    if let Some(group_bytes) = args.interleave.group_bytes() {
        Rule::PartialElement.multiple_of("an interleaved row of", row_bytes, group_bytes)?;
        args.globalDim[0] = row_bytes.div_ceil(group_bytes) as u64;
    } else if bits < 8 {
        let row_bits = no_overflow("row size", row_bytes.checked_mul(8))?;
        Rule::TensorPacking.equal(
            "the bits left over in a row",
            row_bits.checked_rem(bits).unwrap_or(0),
            0_u32,
        )?;
        args.globalDim[0] = row_bits.div_ceil(bits) as u64;
    }
    Ok(())
}

/// The bytes of a view, if it is row-major with no gaps.
fn flat_bytes(view: &Form) -> Option<usize> {
    let axes = view.tensor().axes;
    let row = axes.reshape(&[axes.count()]).ok()?;
    row.long_axes().all(|(_, stride)| stride == row.element_bytes().cast_signed()).then(|| row.reach().len())
}

/// A checked map, and the memory that it has been held to.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "the runtime reads the rest"))]
pub(crate) struct Placed<'a> {
    pub layout: BoxLayout,
    pub fit: Fit,
    pub owner: Option<&'a dyn Owner>,
}

/// Checks a map for its direction, and against the view at its address.
pub(super) fn checked<'a, D: Direction>(
    map: AnyMap,
    view: &Form<'a>,
    fit: Fit,
) -> Result<Placed<'a>, Violation> {
    let layout = BoxLayout::new(map)?;
    let needs_whole_pieces = match fit {
        Fit::Rows => true,
        Fit::PaddedRows => false,
        Fit::Flat => {
            let room = flat_bytes(view).ok_or(Rule::NotContiguous.on("view"))?;
            Rule::BufferTooShort.at_least("buffer", room, map.span_bytes()?)?;
            room < map.reach_bytes(true)?
        }
    };
    if D::STORES && needs_whole_pieces {
        map.check_whole_pieces()?;
    }
    if D::STORES { map.check_store() } else { map.check_load() }.map(|()| Placed {
        layout,
        fit,
        owner: view.tensor().owner,
    })
}

/// The same map at the address of a view that has the map's layout, or is one row that is long enough. A map with
/// a shape of its own takes any view with no gaps.
#[cfg(feature = "driver")]
pub(crate) fn move_to<'a, D: Direction>(
    mut map: AnyMap,
    fit: Fit,
    view: &Form<'a>,
) -> Result<Placed<'a>, Violation> {
    let old = map.args;
    map.args.globalAddress = CUdeviceptr(view.tensor().base as u64);
    if flat_bytes(view).is_some() && (fit == Fit::Flat || view.tensor().axes.long_axes().count() <= 1) {
        return checked::<D>(map, view, Fit::Flat).map(|placed| Placed { fit, ..placed });
    }
    let mut new = old;
    take_shape(&mut new, view)?;
    for axis in 0..old.tensorRank as usize {
        Rule::TensorNewAddress.equal(AnyMap::DIMENSIONS[axis], new.globalDim[axis], old.globalDim[axis])?;
        if let Some(outer) = axis.checked_sub(1).filter(|_| old.globalDim[axis] > 1) {
            Rule::TensorNewAddress
                .equal(AnyMap::STRIDES[outer], new.globalStrides[outer], old.globalStrides[outer])
                .map_err(Violation::in_bytes)?;
        }
    }
    checked::<D>(map, view, Fit::Rows)
}
