//! Safe parameter blocks for the CUDA driver's pitched copies, arrays, textures and tensor maps.
//!
//! Describe memory once, as a typed view. A builder turns views into the driver's own struct, in place and
//! with no allocation. The result is right, or it is refused with the rule, the numbers and the fix.
//!
//! ```
//! use cuda_params::{Context, View};
//!
//! let ctx = Context::host()?; // no GPU needed; `Context::new(0)` opens the first one
//! let pixels = vec![[0_u8; 4]; 1920 * 1080];
//! let mut tile = ctx.pitched::<[u8; 4]>((640, 480))?;
//! ctx.copy(View::packed(&pixels, (1920, 1080))?.crop((100, 50), (640, 480))?, &mut tile)?;
//! # Ok::<(), cuda_params::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | describe memory as a box with up to 3 axes, x first | [`ViewBase`], as [`View`] and [`ViewMut`] |
//! | copy or fill, by the fastest route | [`Target`], whose methods every context, stream, scope and recorder has |
//! | queue work, or await it | [`Stream`], [`Batch`], [`Completion`] |
//! | describe a transposed, flipped or stepped tensor | [`StridedBase`] |
//! | make a texture | [`Array`], [`Buffer::texture`], [`Context::texture`], [`Sampler`] |
//! | use a video decoder's frame | [`Buffer::from_raw`], [`Frame`] |
//! | record work once and launch it often | [`Graph`], or [`Stream::add_to_capture`] for another library's capture |
//! | use memory from elsewhere | [`Registered`], [`ExternalMemory`], and [`interop`] for cudarc and DLPack |
//! | make a tensor map | [`Tiling`], [`Im2col`] |
//! | build only the driver's struct | [`Memcpy`], [`Memset`], [`ArrayDesc`], [`Sampler::build`] |
//! | learn why a hand-filled struct is refused | [`Context::explain`], or [`Check`] with no driver |
//! | fuzz your own builder of such structs | `interop::arbitrary`, with the feature `arbitrary` |
//! | port C code as it is | [`raw`], [`driver`], or search these pages for the C name |
//!
//! A *block* is one of the driver's parameter structs, and a *mirror* is its Rust twin in [`raw`]. Sizes count elements;
//! whatever counts bytes says so in its name. A *pitch* is the bytes from one row to the next.
//!
//! Two more packages lie beside this one. `layout-tests` checks what your Rust shares with C or CUDA, and
//! `cuda-params-watch` finds missing waits and bad calls in any CUDA program as it runs.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(not(any(feature = "std", test)), no_std)]
#![warn(missing_docs)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("cuda-params mirrors the 64-bit CUDA driver ABI and needs a 64-bit target");

pub mod raw;

mod block;
mod format;
mod geometry;
pub mod interop;
#[cfg(feature = "driver")]
mod kernels;
mod rules;
#[cfg(feature = "driver")]
mod runtime;
#[cfg(feature = "driver")]
mod threads;
mod view;
mod violation;

pub use block::{
    AddressMode, ArrayBuilder, ArrayDesc, CopyBlock, CopyBuilder, Direction, Filter, Im2col, Im2colDesc,
    ImageDesc, Load, Memcpy, Memcpy2D, Memcpy3D, Memcpy3DBatchOp, Memcpy3DPeer, MemoryImport, Memset,
    ResourceDesc, Sampler, Store, Swizzle, TensorElement, TensorMapDesc, TextureDesc, Tiling,
};
/// Elements are its `Pod` types.
pub use bytemuck;
#[cfg(feature = "driver")]
pub use runtime::{
    context::{Context, CopyOptions, Device, MemoryInfo, Route},
    copy::{Batch, BoxSizes, Boxes, Index, IntoEnd, Plan, Selected, Target},
    error::{Error, Rejected},
    explain::{BatchArgs, Explain},
    graph::{Captured, Graph, GraphBuilder, NodeId, Recorder},
    kernel::{Carveout, Grid, Indirect, Kernel, KernelArg, KernelArgs, Module},
    memory::{
        Allocation, AnyArray, Array, Buffer, DeviceBuffer, ExternalMemory, ManagedBuffer, PinnedBuffer,
        Registered, Semaphore, Surface, TensorMap, Texture, kind,
    },
    submit::{Completion, Event, Scope, Stream, WaitUntil},
};
pub use view::{
    Frame, IntoTensor, IntoView, Strided, StridedBase, StridedMut, View, ViewBase, ViewMut, space,
};
/// The mirrors implement its traits.
pub use zerocopy;

pub use format::{
    Bf16, Channel, Encoding, F8E4M3, F8E5M2, F8E8M0, F16, Format, GraphicsFormat, Scalar, Texel,
};
pub use geometry::{Axis, Extent, Origin, Pitched, Shape};
pub use rules::{
    ArrayInfo, BoxElement, BoxLayout, Check, ExternalHandle, Fetch, Limits, PitchedArgs, Resource,
    SemaphoreValue, SurfaceArgs, TextureArgs,
};
pub use violation::{Ground, Rule, Severity, Side, Unit, Violation};

mod sealed {
    pub trait Sealed {}
}

pub mod driver;
#[cfg(feature = "host")]
pub mod host;

/// The snippets in the manual are tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/porting.md")]
#[doc = include_str!("../docs/speed.md")]
#[doc = include_str!("../docs/tensor-maps.md")]
struct Manual;
