//! A tensor that keeps its memory alive, and its typed views.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use dlpack_ffi::{DLDataType, DLDevice, DLDeviceType};

use super::Element;
use crate::geometry::Axes;
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::memory::{Allocation, ForeignWrite};
use crate::runtime::submit::Stream;
use crate::view::space::{self, Access, Linear};
use crate::view::{Memory, Owner, Strided, StridedBase, StridedMut, StridedRegion};
use crate::violation::{Rule, Violation};

/// A tensor on its way from or to another library. The [module](super) has an example.
///
/// Like a buffer, it orders the work that is queued on its views. Dropping one that came in waits for that work, and
/// then calls its producer's deleter, once.
#[doc(alias("DLManagedTensor", "DLManagedTensorVersioned"))]
pub struct Tensor {
    pub(super) object: Arc<Object>,
    pub(super) device: DLDevice,
    /// Always of one lane.
    pub(super) dtype: DLDataType,
    /// The address of the element whose indices are all 0.
    pub(super) base: usize,
    pub(super) axes: Axes,
    pub(super) is_read_only: bool,
}

impl Tensor {
    /// The context that its work is queued in.
    pub fn context(&self) -> &Context {
        &self.object.context
    }

    /// The length of each axis, outermost first. Elements of several lanes have those as a last axis.
    pub fn shape(&self) -> &[usize] {
        self.axes.shape()
    }

    /// The type of one lane of an element.
    pub const fn dtype(&self) -> DLDataType {
        self.dtype
    }

    /// Where the memory lives.
    pub const fn device(&self) -> DLDevice {
        self.device
    }

    /// Whether its producer forbids writing.
    pub const fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// The elements, for reading. `S` is `Device` for CUDA and managed memory, `Pinned` for page-locked memory, and
    /// `Host` for the CPU's.
    ///
    /// # Errors
    /// [`Rule::DlpackType`] unless the elements are `T`, and [`Rule::DlpackDevice`] unless they lie in `S`.
    pub fn view<T: Element, S: Linear>(&self) -> Result<Strided<'_, T, S>, Violation> {
        // SAFETY: the tensor is borrowed.
        unsafe { self.typed() }
    }

    /// The elements, for writing.
    ///
    /// # Errors
    /// Those of [`view`](Self::view), [`Rule::DlpackReadOnly`], and [`Rule::RepeatedElement`] if it is broadcast.
    pub fn view_mut<T: Element, S: Linear>(&mut self) -> Result<StridedMut<'_, T, S>, Violation> {
        self.check_writable()?;
        // SAFETY: the tensor is borrowed exclusively, and may be written.
        unsafe { self.typed() }
    }

    /// # Safety
    /// The caller holds the tensor as `A` demands.
    unsafe fn typed<T: Element, S: Linear, A: Access>(&self) -> Result<StridedBase<'_, T, S, A>, Violation> {
        let found = (self.dtype.code.into(), self.dtype.bits.into());
        let wanted = (T::CODE.0.into(), 8 * size_of::<T>() as u64);
        if found != wanted {
            let number = |(code, bits): (u64, u64)| code << 8 | bits.min(0xff);
            return Err(Rule::DlpackType.with("type", number(found), number(wanted)));
        }
        let (memory, device_type) = match TypeId::of::<S>() {
            space if space == TypeId::of::<space::Host>() => (Memory::Host, DLDeviceType::kDLCPU),
            space if space == TypeId::of::<space::Pinned>() => (Memory::Pinned, DLDeviceType::kDLCUDAHost),
            _ => (Memory::Device, DLDeviceType::kDLCUDA),
        };
        if (memory, self.device.device_type) != (Memory::Device, DLDeviceType::kDLCUDAManaged) {
            Rule::DlpackDevice.equal("device type", self.device.device_type.0, device_type.0)?;
        }
        // Work on pageable memory ends within the borrow of its view, as for a slice.
        let owner = (memory != Memory::Host).then_some(&self.object as &dyn Owner);
        // SAFETY: the elements have the size of `T` and lie in `S`, and the caller holds the tensor as `A` demands.
        unsafe { StridedBase::from_region(StridedRegion { memory, base: self.base, axes: self.axes, owner }) }
    }

    pub(super) const fn check_writable(&self) -> Result<(), Violation> {
        if self.is_read_only { Err(Rule::DlpackReadOnly.on("tensor")) } else { Ok(()) }
    }
}

/// Orders `stream` after the work that is queued on `memory` here, and later work here after what `stream` has.
pub(super) fn order_with(memory: &Arc<Object>, stream: &Stream) -> Result<(), Error> {
    stream.dispatch().submit(&[ForeignWrite::of(memory).0], |_| Ok(()))
}

impl Allocation for Tensor {
    fn foreign_write(&self) -> ForeignWrite<'_> {
        ForeignWrite::of(&self.object)
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensor")
            .field("device", &self.device)
            .field("dtype", &self.dtype)
            .field("shape", &self.shape())
            .field("strides_bytes", &self.axes.strides_bytes())
            .field("is_read_only", &self.is_read_only)
            .finish_non_exhaustive()
    }
}
