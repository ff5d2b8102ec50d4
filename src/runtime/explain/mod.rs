//! Why the driver refuses a hand-filled block, or would get it wrong.

mod independent;
mod inquiry;

use inquiry::Inquiry;

use crate::raw::*;
use crate::rules::Found;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::sealed::Sealed;
use crate::violation::{Rule, Violation};

/// A hand-filled block that [`Context::explain`] can look into.
pub trait Explain: Sealed {
    /// # Safety
    /// As for [`Context::explain`].
    #[doc(hidden)]
    unsafe fn explain_in(&self, inquiry: &mut Inquiry) -> Result<(), Error>;
}

impl Context {
    /// Names the first rule that a hand-filled block breaks. It applies [`Check`](crate::Check) with this device's limits,
    /// then asks the driver about the block's arrays and address ranges. It copies nothing.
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
    /// [`Error::Refused`] with the first rule that is broken. [`Rule::PastAllocation`] and [`Rule::NotDeviceMemory`]
    /// are found only here.
    ///
    /// # Safety
    /// Each array handle that the block selects is null or alive, since the driver dereferences it.
    pub unsafe fn explain(&self, block: &(impl Explain + ?Sized)) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { block.explain_in(&mut self.until_first()) }
    }

    /// [`explain`](Self::explain) for the descriptors of one `cuTexObjectCreate` call.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn explain_texture(
        &self,
        resource: &CUDA_RESOURCE_DESC,
        texture: &CUDA_TEXTURE_DESC,
        view: Option<&CUDA_RESOURCE_VIEW_DESC>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.until_first().texture(resource, texture, view) }
    }

    /// [`explain`](Self::explain) for the descriptor of one `cuSurfObjectCreate` call.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn explain_surface(&self, resource: &CUDA_RESOURCE_DESC) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.until_first().surface(resource) }
    }

    /// [`explain`](Self::explain) for one `cuMemcpy3DBatchAsync` call, whose members may not depend on
    /// each other.
    ///
    /// # Errors
    /// Those of [`explain`](Self::explain), [`Rule::BatchDependency`] and [`Rule::BatchNullStream`].
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn explain_batch(
        &self,
        members: &[CUDA_MEMCPY3D_BATCH_OP],
        stream: CUstream,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.until_first().batch(members, stream) }
    }

    /// [`explain`](Self::explain) for the arguments of `cuMemAllocPitch`.
    ///
    /// # Errors
    /// [`Rule::PitchedElementSize`] and [`Rule::ZeroSize`].
    pub fn explain_pitched(
        &self,
        width_bytes: usize,
        height: usize,
        element_bytes: u32,
    ) -> Result<(), Error> {
        if !matches!(element_bytes, 4 | 8 | 16) {
            return Err(Rule::PitchedElementSize.with("element size", element_bytes, 16_u32).into());
        }
        Rule::ZeroSize.at_least("width", width_bytes, 1_u32)?;
        Ok(Rule::ZeroSize.at_least("height", height, 1_u32)?)
    }

    /// Every rule that a hand-filled block breaks, where [`explain`](Self::explain) names the first. That includes
    /// [warnings](Rule::severity) that `explain` lets pass.
    ///
    /// # Errors
    /// Only if the driver fails to answer a question.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn findings(&self, block: &(impl Explain + ?Sized)) -> Result<Vec<Violation>, Error> {
        // SAFETY: the caller's promise.
        self.all(|inquiry| unsafe { block.explain_in(inquiry) })
    }

    /// [`findings`](Self::findings) for the descriptors of one `cuTexObjectCreate` call.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn texture_findings(
        &self,
        resource: &CUDA_RESOURCE_DESC,
        texture: &CUDA_TEXTURE_DESC,
        view: Option<&CUDA_RESOURCE_VIEW_DESC>,
    ) -> Result<Vec<Violation>, Error> {
        // SAFETY: the caller's promise.
        self.all(|inquiry| unsafe { inquiry.texture(resource, texture, view) })
    }

    /// [`findings`](Self::findings) for the descriptor of one `cuSurfObjectCreate` call.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn surface_findings(&self, resource: &CUDA_RESOURCE_DESC) -> Result<Vec<Violation>, Error> {
        // SAFETY: the caller's promise.
        self.all(|inquiry| unsafe { inquiry.surface(resource) })
    }

    /// [`findings`](Self::findings) for one `cuMemcpy3DBatchAsync` call. Of the members that break a rule in one
    /// field, only the first is named.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn batch_findings(
        &self,
        members: &[CUDA_MEMCPY3D_BATCH_OP],
        stream: CUstream,
    ) -> Result<Vec<Violation>, Error> {
        // SAFETY: the caller's promise.
        self.all(|inquiry| unsafe { inquiry.batch(members, stream) })
    }

    fn until_first(&self) -> Inquiry<'_> {
        Inquiry { context: self, found: Found::First }
    }

    fn all(&self, inquire: impl FnOnce(&mut Inquiry) -> Result<(), Error>) -> Result<Vec<Violation>, Error> {
        let mut all = Vec::<Violation>::new();
        let mut add = |new: Violation| {
            if !all.iter().any(|old| (old.rule, old.side, old.field) == (new.rule, new.side, new.field)) {
                all.push(new);
            }
        };
        match inquire(&mut Inquiry { context: self, found: Found::All(&mut add) }) {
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
                // SAFETY: the caller vouches for the handles.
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
}

impl Sealed for CUDA_MEMSET_NODE_PARAMS {}
impl Sealed for CUDA_RESOURCE_DESC {}
impl Sealed for TensorMapTiledArgs {}
impl Sealed for TensorMapIm2colArgs {}
impl Sealed for TensorMapIm2colWideArgs {}
impl Sealed for CUDA_ARRAY_DESCRIPTOR {}
impl Sealed for CUDA_ARRAY3D_DESCRIPTOR {}
