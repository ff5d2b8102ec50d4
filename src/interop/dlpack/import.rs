//! Taking a tensor over from its producer, and checking it.

use std::ptr::NonNull;
use std::sync::Arc;

use dlpack_ffi::*;

use super::tensor::{Tensor, order_with};
use crate::geometry::{Axes, MOST_AXES, no_overflow};
use crate::raw::CUdeviceptr;
use crate::runtime::context::{Context, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::Stream;
use crate::violation::{Rule, Violation};

/// Calls a tensor's deleter when it is dropped.
struct Deleter<M> {
    managed: NonNull<M>,
    delete: Option<unsafe extern "C" fn(*mut M)>,
}

// SAFETY: whoever imports the tensor promises that any thread may call the deleter.
unsafe impl<M> Send for Deleter<M> {}
// SAFETY: a shared one gives no access.
unsafe impl<M> Sync for Deleter<M> {}

impl<M> Drop for Deleter<M> {
    fn drop(&mut self) {
        if let Some(delete) = self.delete {
            // SAFETY: the tensor was handed over, and this is its only deleter.
            unsafe { delete(self.managed.as_ptr()) };
        }
    }
}

impl Tensor {
    /// Takes over a tensor of DLPack 1. If it is refused, its deleter runs at once.
    ///
    /// `ready_on` is the stream that the producer has ordered after its work, as Python's `__dlpack__(stream=...)`
    /// does. Work on the tensor then comes after that, on whichever stream. `None` stands for the legacy stream, as
    /// it does there.
    ///
    /// # Errors
    /// [`Rule::DlpackVersion`], [`Rule::DlpackUnsupported`], [`Rule::StridedRank`], and [`Rule::DlpackDevice`] for a
    /// device other than the context's. [`Rule::NotDeviceMemory`], [`Rule::PastAllocation`] and
    /// [`Error::WrongContext`] where the driver can tell.
    ///
    /// # Safety
    /// `managed` is a valid tensor with initialised elements, which its producer has handed over. Any thread may call
    /// its deleter. Others write the memory, or read what is written here, only between its uses here.
    pub unsafe fn from_versioned(
        context: &Context,
        managed: NonNull<DLManagedTensorVersioned>,
        ready_on: Option<&Stream>,
    ) -> Result<Self, Error> {
        let fields = managed.as_ptr();
        // SAFETY: the struct is valid, and is ours to delete. The version and the deleter lie in the same place in every major version.
        unsafe {
            let object = owner(context, Deleter { managed, delete: (*fields).deleter });
            Rule::DlpackVersion.equal("major version", (*fields).version.major, DLPACK_MAJOR_VERSION)?;
            let is_read_only = (*fields).flags & u64::from(DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
            Self::new(object, &(*fields).dl_tensor, is_read_only, ready_on)
        }
    }

    /// [`from_versioned`](Self::from_versioned) for the form from before DLPack 1, which is always writable.
    ///
    /// # Safety
    /// As for `from_versioned`.
    pub unsafe fn from_legacy(
        context: &Context,
        managed: NonNull<DLManagedTensor>,
        ready_on: Option<&Stream>,
    ) -> Result<Self, Error> {
        let fields = managed.as_ptr();
        // SAFETY: the struct is valid, and is ours to delete.
        unsafe {
            Self::new(
                owner(context, Deleter { managed, delete: (*fields).deleter }),
                &(*fields).dl_tensor,
                false,
                ready_on,
            )
        }
    }

    /// # Safety
    /// `raw` is valid, and `object` keeps its memory alive.
    unsafe fn new(
        object: Arc<Object>,
        raw: *const DLTensor,
        is_read_only: bool,
        ready_on: Option<&Stream>,
    ) -> Result<Self, Error> {
        // SAFETY: the struct is valid. No reference is held, since a refusal frees the struct.
        let (DLTensor { data, device, dtype, byte_offset, .. }, axes) = unsafe { (*raw, axes(&*raw)?) };
        let base = no_overflow("address", data.expose_provenance().checked_add(byte_offset as usize))?;
        Rule::NullAddress.at_least("data", data.addr(), usize::from(!axes.is_empty()))?;
        axes.check_placed_at(base)?;
        let tensor =
            Self { object, device, dtype: DLDataType { lanes: 1, ..dtype }, base, axes, is_read_only };
        tensor.check_device()?;
        // The host's threads read pageable memory, and no stream holds them back.
        match ready_on {
            Some(stream) if device.device_type == DLDeviceType::kDLCPU => stream.synchronize()?,
            Some(stream) => order_with(&tensor.object, stream)?,
            None if device.device_type == DLDeviceType::kDLCPU => {}
            None => order_with(&tensor.object, &Stream::legacy(tensor.context())?)?,
        }
        Ok(tensor)
    }

    fn check_device(&self) -> Result<(), Error> {
        let context = self.context();
        let DLDevice { device_type, device_id } = self.device;
        match device_type {
            DLDeviceType::kDLCPU => return Ok(()),
            DLDeviceType::kDLCUDA if device_id != context.device().as_raw().0 => {
                return Err(Rule::DlpackDevice.with("device", device_id, context.device().as_raw().0).into());
            }
            DLDeviceType::kDLCUDA | DLDeviceType::kDLCUDAManaged | DLDeviceType::kDLCUDAHost => {}
            other => return Err(Rule::DlpackUnsupported.with("device type", other.0, 0_u32).into()),
        }
        if self.axes.is_empty() {
            return Ok(());
        }
        let reach = self.axes.reach();
        let lowest = self.base.wrapping_add_signed(reach.start);
        let span = reach.start.abs_diff(reach.end);
        let memory = context.memory_at(CUdeviceptr(lowest as u64), span)?;
        let memory = memory.ok_or(Rule::NotDeviceMemory.with("the tensor's address", lowest, 0_u32))?;
        memory.check_holds("the tensor", span)?;
        if memory.is_of_other_context {
            return Err(Error::WrongContext("tensor"));
        }
        if device_type == DLDeviceType::kDLCUDAHost {
            let offset = context.device_offset(lowest)?;
            self.object.device_offset.get_or_init(|| offset);
        }
        Ok(())
    }
}

fn owner<M: 'static>(context: &Context, deleter: Deleter<M>) -> Arc<Object> {
    Object::unowned(context, Holds::Owner(Box::new(deleter)))
}

/// The tensor's axes, with its lanes as one more if there are several.
///
/// # Safety
/// `shape`, and `strides` unless it is null, point to `ndim` numbers.
unsafe fn axes(raw: &DLTensor) -> Result<Axes, Violation> {
    let unsupported = |field, value: i64| Rule::DlpackUnsupported.with(field, value, 0_u32);
    let size = |field, value: i64| usize::try_from(value).map_err(|_| unsupported(field, value));
    let rank = size("rank", raw.ndim.into())?;
    let DLDataType { bits, lanes, .. } = raw.dtype;
    if bits == 0 || !bits.is_multiple_of(8) {
        return Err(unsupported("bit count", bits.into()));
    }
    if lanes == 0 {
        return Err(unsupported("lane count", 0));
    }
    Rule::StridedRank.at_most("rank", rank + usize::from(lanes > 1), MOST_AXES)?;
    Rule::NullAddress.at_least("shape", raw.shape.addr(), rank.min(1))?;
    // SAFETY: the tensor's lists have `rank` numbers each.
    let list = |first: *mut i64| (0..rank).map(move |axis| unsafe { first.add(axis).read() });
    let lane_axis = (lanes > 1).then_some(lanes.into());
    let shape = list(raw.shape)
        .chain(lane_axis)
        .map(|length| size("length", length))
        .collect::<Result<Vec<_>, _>>()?;
    let element_bytes = usize::from(bits / 8);
    if raw.strides.is_null() {
        return Axes::packed(element_bytes, &shape);
    }
    // CuPy divides a negative stride in bytes as if it were unsigned. Addresses wrap, so this undoes that.
    let signed =
        |stride: i64| (stride as isize).wrapping_mul(element_bytes as isize) / element_bytes as isize;
    let in_lanes = |stride: i64| signed(stride).checked_mul(lanes as isize);
    let strides: Option<Vec<_>> = list(raw.strides).map(in_lanes).chain(lane_axis.map(|_| Some(1))).collect();
    Axes::new(element_bytes, &shape, &strides.ok_or(Rule::SizeOverflow.on("stride"))?)
}
