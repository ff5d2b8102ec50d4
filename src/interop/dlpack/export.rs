//! Handing a buffer out as a tensor.
#![expect(clippy::result_large_err, reason = "what was handed over comes back")]

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use dlpack_ffi::*;

use super::tensor::order_with;
use super::{Element, Tensor};
use crate::raw::HostPtr;
use crate::runtime::background;
use crate::runtime::context::{Handle, Object};
use crate::runtime::error::{Error, Rejected};
use crate::runtime::memory::Buffer;
use crate::runtime::memory::kind::Kind;
use crate::runtime::submit::Stream;
use crate::runtime::track::Usage;
use crate::view::{Memory, StridedMut};
use crate::violation::{Rule, Violation};

/// What a tensor that was handed out points to.
struct Exported {
    shape: Vec<i64>,
    strides: Vec<i64>,
    memory: Arc<Object>,
    /// `None` is the legacy stream.
    consumer: Option<Stream>,
}

impl Drop for Exported {
    /// A consumer may call the deleter while its work is still queued, so the memory learns of that work first.
    fn drop(&mut self) {
        let consumer = self.consumer.take().map_or_else(|| Stream::legacy(&self.memory.context), Ok);
        let consumer = match consumer {
            Ok(consumer) => consumer,
            Err(error) => return leak_unless_fatal(&self.memory, &error),
        };
        match order_with(&self.memory, &consumer) {
            Ok(()) => {}
            // Work from before the capture may still be running, and can be waited for only after it.
            Err(Error::Capturing) => {
                let memory = ManuallyDrop::new(self.memory.clone());
                background::release(move || {
                    let (shape, strides) = Default::default();
                    while consumer.is_idle() == Err(Error::Capturing) {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                    drop(Self {
                        shape,
                        strides,
                        memory: ManuallyDrop::into_inner(memory),
                        consumer: Some(consumer),
                    });
                });
            }
            Err(error) => leak_unless_fatal(&self.memory, &error),
        }
    }
}

/// A dead context runs no work that a wait could cover.
fn leak_unless_fatal(memory: &Arc<Object>, error: &Error) {
    if !error.is_fatal() {
        std::mem::forget(memory.clone());
    }
}

impl Tensor {
    /// Turns a buffer into a tensor of the shape `[depth, height, width]`.
    ///
    /// # Errors
    /// [`Rule::PartialElement`] for a pitch that is not a whole number of elements. The error hands the buffer back.
    pub fn from_buffer<T: Element, K: Kind>(buffer: Buffer<T, K>) -> Result<Self, Rejected<Buffer<T, K>>> {
        Self::from_buffer_with(buffer, |all| Ok(all))
    }

    /// [`from_buffer`](Self::from_buffer), after `arrange` has reshaped, permuted or sliced the tensor. PyTorch takes
    /// no tensor with a reversed axis.
    ///
    /// # Errors
    /// Those of `from_buffer` and of `arrange`, and [`Error::NotOwned`] if `arrange` gives other memory.
    pub fn from_buffer_with<T: Element, K: Kind>(
        mut buffer: Buffer<T, K>,
        arrange: impl for<'a> FnOnce(
            StridedMut<'a, T, K::Space>,
        ) -> Result<StridedMut<'a, T, K::Space>, Violation>,
    ) -> Result<Self, Rejected<Buffer<T, K>>> {
        Self::over(&mut buffer, arrange).map_err(|error| Rejected { error, value: buffer })
    }

    /// The caller gives `buffer` up if this succeeds.
    fn over<T: Element, K: Kind>(
        buffer: &mut Buffer<T, K>,
        arrange: impl for<'a> FnOnce(
            StridedMut<'a, T, K::Space>,
        ) -> Result<StridedMut<'a, T, K::Space>, Violation>,
    ) -> Result<Self, Error> {
        let object = buffer.object.clone();
        let region = arrange(buffer.view_mut().into())?.region();
        if !region.owner.and_then(Object::behind).is_some_and(|owner| Arc::ptr_eq(owner, &object)) {
            return Err(Error::NotOwned);
        }
        Rule::ZeroSize.at_least("element size", size_of::<T>(), 1_u32)?;
        let narrow = |field, value: usize| {
            u8::try_from(value).map_err(|_| Rule::OutOfRange.with(field, value, u32::from(u8::MAX)))
        };
        let dtype = DLDataType {
            code: narrow("type code", T::CODE.0 as usize)?,
            bits: narrow("bit count", 8 * size_of::<T>())?,
            lanes: 1,
        };
        for &length in region.axes.shape() {
            Rule::OutOfRange.at_most("length", length, i64::MAX)?;
        }
        for stride in region.axes.strides_bytes() {
            Rule::PartialElement.multiple_of("stride", stride.unsigned_abs(), size_of::<T>())?;
        }
        let (device_type, device_id) = match (region.memory, object.handle) {
            (Memory::Pinned, _) => (DLDeviceType::kDLCUDAHost, 0),
            (_, Handle::Managed(_)) => (DLDeviceType::kDLCUDAManaged, 0),
            _ => (DLDeviceType::kDLCUDA, object.context.device().as_raw().0),
        };
        let device = DLDevice { device_type, device_id };
        Ok(Self { object, device, dtype, base: region.base, axes: region.axes, is_read_only: false })
    }

    /// Hands the tensor to a consumer of DLPack 1, which must call its deleter once. That frees the memory, unless a
    /// texture or a graph still holds it. The free comes after the work that the consumer has queued by then.
    ///
    /// `consumer` is the stream on which the consumer will work. It is ordered after the work that is queued here, and
    /// is kept until the deleter runs. `None` stands for the legacy stream, and the call then waits for that work.
    ///
    /// # Errors
    /// If that wait fails, or the stream is capturing. The error hands the tensor back.
    pub fn into_versioned(
        self,
        consumer: Option<&Stream>,
    ) -> Result<NonNull<DLManagedTensorVersioned>, Rejected<Self>> {
        unsafe extern "C" fn deleter(managed: *mut DLManagedTensorVersioned) {
            // SAFETY: the consumer calls this once, on the struct that is boxed below.
            unsafe { release(Box::from_raw(managed).manager_ctx) };
        }
        let flags = if self.is_read_only { DLPACK_FLAG_BITMASK_READ_ONLY.into() } else { 0 };
        let version = DLPackVersion { major: DLPACK_MAJOR_VERSION, minor: DLPACK_MINOR_VERSION };
        let (dl_tensor, manager_ctx) = self.export(consumer)?;
        Ok(Box::leak(Box::new(DLManagedTensorVersioned {
            version,
            manager_ctx,
            deleter: Some(deleter),
            flags,
            dl_tensor,
        }))
        .into())
    }

    /// [`into_versioned`](Self::into_versioned) for the form from before DLPack 1.
    ///
    /// # Errors
    /// Those of `into_versioned`, and [`Rule::DlpackReadOnly`], since this form cannot forbid writing.
    pub fn into_legacy(self, consumer: Option<&Stream>) -> Result<NonNull<DLManagedTensor>, Rejected<Self>> {
        unsafe extern "C" fn deleter(managed: *mut DLManagedTensor) {
            // SAFETY: the consumer calls this once, on the struct that is boxed below.
            unsafe { release(Box::from_raw(managed).manager_ctx) };
        }
        if let Err(refusal) = self.check_writable() {
            return Err(Rejected { error: refusal.into(), value: self });
        }
        let (dl_tensor, manager_ctx) = self.export(consumer)?;
        Ok(Box::leak(Box::new(DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(deleter) })).into())
    }

    /// The tensor's struct, and what to [`release`] once its consumer is done.
    fn export(self, consumer: Option<&Stream>) -> Result<(DLTensor, *mut c_void), Rejected<Self>> {
        let ordered = match consumer {
            Some(stream) => order_with(&self.object, stream),
            None => self.object.wait(Usage::Write),
        };
        if let Err(error) = ordered {
            return Err(Rejected { error, value: self });
        }
        self.object.is_exported.store(true, SeqCst);
        let Self { object, device, dtype, base, axes, .. } = self;
        let shape: Vec<_> = axes.shape().iter().map(|&length| length as i64).collect();
        // An axis of length 1 has no stride here. It gets that of a packed tensor, so that one still looks packed.
        let mut strides = vec![0; shape.len()];
        let mut packed = 1_i64;
        for (axis, &bytes) in axes.strides_bytes().iter().enumerate().rev() {
            strides[axis] = if shape[axis] == 1 || axes.is_empty() {
                packed
            } else {
                bytes as i64 / axes.element_bytes() as i64
            };
            packed = packed.saturating_mul(shape[axis].max(1));
        }
        let mut exported = Exported { shape, strides, memory: object, consumer: consumer.map(Stream::share) };
        let tensor = DLTensor {
            // Several consumers ignore `byte_offset`, so the address is that of the first element.
            data: if axes.is_empty() { ptr::null_mut() } else { HostPtr(base).as_ptr() },
            device,
            ndim: exported.shape.len() as i32,
            dtype,
            shape: exported.shape.as_mut_ptr(),
            strides: exported.strides.as_mut_ptr(),
            byte_offset: 0,
        };
        Ok((tensor, Box::into_raw(Box::new(exported)).cast()))
    }
}

/// # Safety
/// `exported` came from `Tensor::export`, and is released once.
unsafe fn release(exported: *mut c_void) {
    // SAFETY: the protocol calls a deleter once, with the struct that was boxed for it.
    drop(unsafe { Box::from_raw(exported.cast::<Exported>()) });
}
