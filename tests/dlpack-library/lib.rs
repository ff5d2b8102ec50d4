//! A C library that takes and gives DLPack tensors, so that `frameworks.py` can try the crate on real frameworks.
//!
//! Each function takes its tensors over, and gives null after printing why it failed.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::LazyLock;

use cuda_params::interop::dlpack::ffi::DLDeviceType;
use cuda_params::interop::dlpack::{Element, Tensor};
use cuda_params::space::{Device, Host};
use cuda_params::{Bf16, Context, Error, F16, Stream, StridedMut};

struct Library {
    ctx: Context,
    stream: Stream,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let ctx = Context::new(0).or_else(|_| Context::host()).unwrap();
    Library { stream: ctx.stream().unwrap(), ctx }
});

/// The stream to pass to `__dlpack__`.
#[unsafe(no_mangle)]
pub extern "C" fn stream() -> usize {
    LIBRARY.stream.as_raw().0
}

/// Takes a tensor, and hands out what `work` makes of it in the same form.
///
/// # Safety
/// `managed` is a tensor of that form, whose producer has ordered [`stream`] after its work.
unsafe fn call(
    managed: NonNull<c_void>,
    is_versioned: bool,
    work: impl FnOnce(Tensor) -> Result<Tensor, Error>,
) -> Option<NonNull<c_void>> {
    let ctx = &LIBRARY.ctx;
    let stream = Some(&LIBRARY.stream);
    // SAFETY: `managed` is a live tensor of that kind, which is handed over.
    let result = unsafe {
        if is_versioned {
            Tensor::from_versioned(ctx, managed.cast(), stream)
                .and_then(work)
                .and_then(|out| Ok(out.into_versioned(None)?))
                .map(NonNull::cast)
        } else {
            Tensor::from_legacy(ctx, managed.cast(), stream)
                .and_then(work)
                .and_then(|out| Ok(out.into_legacy(None)?))
                .map(NonNull::cast)
        }
    };
    result.inspect_err(|error| eprintln!("refused: {error}")).ok()
}

/// Hands the same memory back.
///
/// # Safety
/// As for `call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pass_through(
    managed: NonNull<c_void>,
    is_versioned: bool,
) -> Option<NonNull<c_void>> {
    // SAFETY: `managed` is a live tensor of that kind, which is handed over.
    unsafe { call(managed, is_versioned, Ok) }
}

/// An equal tensor in a buffer of ours, stored with its axes in reverse order.
///
/// # Safety
/// As for `call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn copy(managed: NonNull<c_void>, is_versioned: bool) -> Option<NonNull<c_void>> {
    let typed = [
        copy_of::<u8>,
        copy_of::<i16>,
        copy_of::<i32>,
        copy_of::<i64>,
        copy_of::<F16>,
        copy_of::<Bf16>,
        copy_of::<f32>,
    ];
    let work = |tensor: Tensor| {
        typed.iter().find_map(|copy| copy(&tensor).ok()).map_or_else(|| copy_of::<f64>(&tensor), Ok)
    };
    // SAFETY: `managed` is a live tensor of that kind, which is handed over.
    unsafe { call(managed, is_versioned, work) }
}

fn copy_of<T: Element>(tensor: &Tensor) -> Result<Tensor, Error> {
    let Library { ctx, stream } = &*LIBRARY;
    let count = tensor.shape().iter().product::<usize>();
    let reversed = Vec::from_iter(tensor.shape().iter().rev().copied());
    let order = Vec::from_iter((0..reversed.len()).rev());
    if tensor.device().device_type == DLDeviceType::kDLCPU {
        let src = tensor.view::<T, Host>()?;
        let mut buffer = tensor.context().pinned::<T>(count)?;
        ctx.copy(src, StridedMut::packed(&mut buffer, &reversed)?.permute(&order)?)?;
        return Ok(Tensor::from_buffer_with(buffer, |all| all.reshape(&reversed)?.permute(&order))?);
    }
    let src = tensor.view::<T, Device>()?;
    let mut buffer = tensor.context().buffer::<T>(count)?;
    stream.copy(src, StridedMut::packed(&mut buffer, &reversed)?.permute(&order)?)?;
    Ok(Tensor::from_buffer_with(buffer, |all| all.reshape(&reversed)?.permute(&order))?)
}

/// Writes 0, 1, 2 and so on to a tensor of `f32` in place, row-major, and hands it back.
///
/// # Safety
/// As for `call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn number(managed: NonNull<c_void>, is_versioned: bool) -> Option<NonNull<c_void>> {
    let work = |mut tensor: Tensor| {
        let numbers = Vec::from_iter((0..tensor.shape().iter().product()).map(|index: usize| index as f32));
        match tensor.device().device_type {
            DLDeviceType::kDLCPU => LIBRARY.ctx.copy(&numbers, tensor.view_mut::<f32, Host>()?)?,
            _ => LIBRARY.ctx.copy(&numbers, tensor.view_mut::<f32, Device>()?)?,
        }
        Ok(tensor)
    };
    // SAFETY: `managed` is a live tensor of that kind, which is handed over.
    unsafe { call(managed, is_versioned, work) }
}
