//! Our copies, textures and tensor maps on cudarc's memory, streams and contexts, with no `unsafe`.
//!
//! | To | Use |
//! |---|---|
//! | share a context or a stream | [`Context::from_cudarc`], [`Stream::from_cudarc`] |
//! | view a `CudaSlice` or `CudaView` | [`Context::borrow_cudarc`], [`Context::borrow_cudarc_mut`] |
//! | own a `CudaSlice` as a buffer | [`Context::take_cudarc`] |
//! | pass a texture, tensor map or buffer to cudarc's launch | [`Stream::hold`] |
//! | ask why the driver refused one of its structs | `From` for the mirror, then [`Check`](crate::Check); or the `unsafe` [`Context::explain`], which looks up its handles |
//!
//! cudarc orders its streams by events that it keeps with each allocation. Work that is queued on its
//! memory from here waits for those events and records them, so it must run on one of its streams.
//!
//! ```no_run
//! use cuda_params::{Context, View, ViewMut};
//!
//! let gpu = cudarc::driver::CudaContext::new(0)?;
//! let (ctx, pixels) = (Context::from_cudarc(&gpu)?, vec![0_u32; 1920 * 1080]);
//! let mut tile = gpu.default_stream().alloc_zeros::<u32>(640 * 480)?;
//! let crop = View::packed(&pixels, (1920, 1080))?.crop((100, 50), (640, 480))?;
//! ctx.copy(crop, ViewMut::packed(&mut ctx.borrow_cudarc_mut(&mut tile)?, (640, 480))?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod borrowed;
mod held;
mod taken;

use std::sync::Arc;

pub use borrowed::{Borrowed, CudarcMemory, CudarcMemoryMut};
use cudarc::driver::{CudaContext, CudaStream, sys};
pub use held::Held;

use crate::raw::{CUcontext, CUstream};
use crate::runtime::context::{Context, StreamOwner};
use crate::runtime::error::Error;
use crate::runtime::submit::Stream;

fn handle(context: &CudaContext) -> CUcontext {
    CUcontext(context.cu_ctx().expose_provenance())
}

fn stream_handle(stream: &CudaStream) -> CUstream {
    CUstream(stream.cu_stream().expose_provenance())
}

impl Context {
    /// The context of cudarc's, which stays alive as long as this one.
    pub fn from_cudarc(context: &Arc<CudaContext>) -> Result<Self, Error> {
        // SAFETY: cudarc releases the context only when its last holder is dropped.
        unsafe { Self::from_raw(handle(context), context.clone()) }
    }
}

impl Stream {
    /// The stream of cudarc's, which stays alive as long as this one. As with cudarc's own calls, do not begin or
    /// end a capture on it while another thread is queueing work there.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self, Error> {
        let context = Context::from_cudarc(stream.context())?;
        let handle = stream_handle(stream);
        // SAFETY: cudarc destroys the stream only when its last holder is dropped. It lets safe code begin or end a
        // capture under another thread's call, which its own copies of slices do not survive either.
        unsafe { Self::wrap(&context, handle, StreamOwner::Cudarc(stream.clone())) }
    }
}

super::bindings::from_bindings!(sys);
