//! Why the driver refuses a hand-filled block, or would get it wrong.

mod independent;
mod inquiry;

pub(crate) use inquiry::Inquiry;

use crate::raw::*;
use crate::rules::{Found, PitchedArgs, SurfaceArgs, TextureArgs};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::sealed::Sealed;
use crate::violation::Violation;

/// The arguments of one `cuMemcpy3DBatchAsync` call, whose members may not depend on each other.
#[derive(Clone, Copy, Debug)]
pub struct BatchArgs<'a> {
    /// The copies.
    pub members: &'a [CUDA_MEMCPY3D_BATCH_OP],
    /// Any but the legacy default stream.
    pub stream: CUstream,
}

/// A hand-filled block, or the arguments of a call, that [`Context::explain`] can look into.
pub trait Explain: Sealed {
    /// # Safety
    /// Each array handle that the block selects is null or alive.
    #[doc(hidden)]
    unsafe fn explain_in(&self, inquiry: &mut Inquiry) -> Result<(), Error>;
}

impl Context {
    /// Names the first rule that a hand-filled block breaks. It applies [`Check`](crate::Check) with this device's limits,
    /// then asks the driver about the block's arrays and address ranges. It copies nothing.
    ///
    /// It takes the structs of cudarc and cuda-driver-sys as they are. A call that has several structs, or none, is a
    /// [`TextureArgs`], a [`SurfaceArgs`], a [`BatchArgs`] or a [`PitchedArgs`].
    ///
    /// The size of pageable host memory is unknown to the driver too: only a view can check that.
    ///
    /// ```
    /// use cuda_params::{Context, Rule, raw};
    ///
    /// let ctx = Context::host()?;
    /// let buffer = ctx.buffer::<u8>(100)?;
    /// let fill = raw::CUDA_MEMSET_NODE_PARAMS { dst: buffer.device_ptr(), elementSize: 4, width: 100, height: 1, ..Default::default() };
    /// // SAFETY: the block holds no handle.
    /// assert_eq!(unsafe { ctx.explain(&fill) }.unwrap_err().rule(), Some(Rule::PastAllocation));
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Refused`] with the first rule that is broken. `PastAllocation` and `NotDeviceMemory` are found only here.
    ///
    /// # Safety
    /// Each array handle that the block selects is null or alive, since the driver dereferences it.
    pub unsafe fn explain(&self, block: &(impl Explain + ?Sized)) -> Result<(), Error> {
        // SAFETY: the block's array handles are null or alive.
        unsafe { block.explain_in(&mut Inquiry { context: self, found: Found::First }) }
    }

    /// Every rule that a hand-filled block breaks, where [`explain`](Self::explain) names the first. That includes
    /// [warnings](crate::Rule::severity) that `explain` lets pass.
    ///
    /// # Errors
    /// Only if the driver fails to answer a question.
    ///
    /// # Safety
    /// Each array handle that the block selects is null or alive, since the driver dereferences it.
    pub unsafe fn findings(&self, block: &(impl Explain + ?Sized)) -> Result<Vec<Violation>, Error> {
        let mut all = Vec::<Violation>::new();
        let mut add = |new: Violation| {
            if !all.iter().any(|old| (old.rule, old.side, old.field) == (new.rule, new.side, new.field)) {
                all.push(new);
            }
        };
        // SAFETY: the block's array handles are null or alive.
        match unsafe { block.explain_in(&mut Inquiry { context: self, found: Found::All(&mut add) }) } {
            Err(Error::Refused(last)) => add(last),
            other => other?,
        }
        Ok(all)
    }
}

macro_rules! explain {
    ($($type:ty: |$inquiry:ident, $block:ident| $inquire:expr;)*) => {$(
        impl Explain for $type {
            #[allow(unused_unsafe)]
            unsafe fn explain_in(&self, $inquiry: &mut Inquiry) -> Result<(), Error> {
                let $block = self;
                // SAFETY: the block's array handles are null or alive.
                unsafe { $inquire }
            }
        }
    )*};
}

explain! {
    CUDA_MEMCPY2D: |inquiry, block| inquiry.copy(&(*block).into());
    CUDA_MEMCPY3D: |inquiry, block| inquiry.copy(block);
    CUDA_MEMCPY3D_PEER: |inquiry, block| inquiry.copy(&(*block).into());
    CUDA_MEMCPY3D_BATCH_OP: |inquiry, block| inquiry.member(block).map(drop);
    CUDA_MEMSET_NODE_PARAMS: |inquiry, block| inquiry.fill(block);
    CUDA_RESOURCE_DESC: |inquiry, block| inquiry.resource(block).map(drop);
    TensorMapTiledArgs: |inquiry, block| inquiry.tensor((*block).into());
    TensorMapIm2colArgs: |inquiry, block| inquiry.tensor((*block).into());
    TensorMapIm2colWideArgs: |inquiry, block| inquiry.tensor((*block).into());
    CUDA_ARRAY_DESCRIPTOR: |inquiry, block| inquiry.alone(block);
    CUDA_ARRAY3D_DESCRIPTOR: |inquiry, block| inquiry.alone(block);
    PitchedArgs: |inquiry, args| inquiry.alone(args);
    TextureArgs<'_>: |inquiry, args| inquiry.texture(*args);
    SurfaceArgs<'_>: |inquiry, args| inquiry.surface(*args);
    BatchArgs<'_>: |inquiry, args| inquiry.batch(args.members, args.stream);
}

impl Sealed for CUDA_MEMSET_NODE_PARAMS {}
impl Sealed for CUDA_RESOURCE_DESC {}
impl Sealed for TensorMapTiledArgs {}
impl Sealed for TensorMapIm2colArgs {}
impl Sealed for TensorMapIm2colWideArgs {}
impl Sealed for CUDA_ARRAY_DESCRIPTOR {}
impl Sealed for CUDA_ARRAY3D_DESCRIPTOR {}
impl Sealed for PitchedArgs {}
impl Sealed for TextureArgs<'_> {}
impl Sealed for SurfaceArgs<'_> {}
impl Sealed for BatchArgs<'_> {}
