//! The verbs that copy and fill, once for every target.

use bytemuck::Pod;

use super::end::{End, IntoEnd};
use super::plan::Plan;
use crate::geometry::Pitched;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::submit::{Dispatch, Scope, Stream};
use crate::view::space::{Lasts, Space, Unique};
use crate::view::{Memory, Region};

pub struct AnyDispatch<'a>(pub(crate) Dispatch<'a>);

/// It cannot be named outside the crate, which seals [`Target`].
pub trait Dispatches {
    #[doc(hidden)]
    fn any_dispatch(&self) -> AnyDispatch<'_>;
}

/// The methods of a target, whose ends' spaces have this `$bound`, and whose batches borrow for `$batch`. Those must keep
/// each slice borrowed as `Dispatch::submit` demands, unless the target refuses slices.
macro_rules! verbs {
    ($visibility:vis, $bound:ident $(<$scope:lifetime>)?, $batch:lifetime) => {
        /// Copies `src` to `dst` by the fastest route, whichever memory and contexts they are in.
        ///
        /// Both have one shape, but for axes of length 1 beside a box, or leading ones. An end that is flat (one row with no
        /// gaps, such as a slice) takes the other's shape. A box of `(width, height, depth)` has the shape
        /// `[depth, height, width]`. [`Target`](crate::Target) has examples.
        ///
        /// # Errors
        /// If the ends differ in size: [`Rule::ExtentMismatch`](crate::Rule::ExtentMismatch),
        /// [`Rule::BufferTooShort`](crate::Rule::BufferTooShort) or [`Error::ShapeMismatch`](crate::Error::ShapeMismatch).
        /// With an array at an end, [`Rule::ElementSize`](crate::Rule::ElementSize) and the other rules of array copies.
        /// [`Error::WrongBackend`](crate::Error::WrongBackend) if the host back end meets a GPU, and
        /// [`Error::Capturing`](crate::Error::Capturing) on a stream that is capturing. No byte has moved then.
        #[doc(alias("cuMemcpy", "cuMemcpyHtoD", "cuMemcpyDtoH", "cuMemcpyDtoD", "cuMemcpyPeer"))]
        #[doc(alias("cuMemcpyHtoA", "cuMemcpyAtoH", "cuMemcpyDtoA", "cuMemcpyAtoD", "cuMemcpyAtoA"))]
        #[doc(alias("cuMemcpyAsync", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyDtoDAsync"))]
        #[doc(alias("cuMemcpyHtoAAsync", "cuMemcpyAtoHAsync", "cuMemcpyPeerAsync"))]
        #[doc(alias("cudaMemcpy", "cudaMemcpy2D", "cudaMemcpy3D", "cudaMemcpyPeer"))]
        #[doc(alias("cudaMemcpyAsync", "cudaMemcpy2DAsync", "cudaMemcpy3DAsync"))]
        #[doc(alias("cudaMemcpy2DToArray", "cudaMemcpy2DFromArray", "cudaMemcpy2DArrayToArray"))]
        #[inline]
        $visibility fn copy<'s, 'd, T: bytemuck::Pod, S: $bound$(<'s, $scope>)?, D: $bound$(<'d, $scope>)?>(
            &self,
            src: impl crate::IntoEnd<'s, Element = T, Space = S>,
            dst: impl crate::IntoEnd<'d, crate::space::Unique, Element = T, Space = D>,
        ) -> Result<(), Error> {
            // SAFETY: the views are held, and the bounds keep each slice borrowed.
            unsafe { self.any_dispatch().0.copy(&src.into_end().0, &dst.into_end().0) }
        }

        /// Carries out the copies of a batch, in as few calls as pays.
        ///
        /// Members in device and pinned memory share one launch, whatever their shapes, types and buffers. Only a large
        /// transpose gets one of its own, which is several times as fast. Small members with a slice are packed and sent
        /// together. Small ones with an array gain most if they are evenly spaced there, as tiles in rows are.
        ///
        /// # Errors
        /// Those of [`copy`](Self::copy), for any member.
        $visibility fn copy_batch(&self, batch: crate::Batch<'_, $batch>) -> Result<(), Error> {
            // SAFETY: the batch holds the views, and keeps each slice borrowed.
            unsafe { self.any_dispatch().0.copy_batch(batch) }
        }

        /// Copies a box of `memory` to another place in it. If the two overlap, the result is that of `memmove`, by way of
        /// a temporary on the device. In a tensor, x, y and z are the last three axes, and the others are taken whole.
        ///
        /// # Errors
        /// [`Rule::OutOfBounds`](crate::Rule::OutOfBounds) if either box leaves `memory`, and those of [`copy`](Self::copy).
        $visibility fn copy_within<'d, D: $bound$(<'d, $scope>)?>(
            &self,
            memory: impl crate::IntoEnd<'d, crate::space::Unique, Space = D>,
            from: impl Into<crate::Origin>,
            to: impl Into<crate::Origin>,
            extent: impl Into<crate::Extent>,
        ) -> Result<(), Error> {
            // SAFETY: the view is held exclusively, and the bound keeps a slice borrowed.
            unsafe { self.any_dispatch().0.copy_within(&memory.into_end().0, from.into(), to.into(), extent.into()) }
        }

        /// Sets every element of `dst` to `value`, which may be of any size.
        ///
        /// # Errors
        /// [`Error::WrongContext`](crate::Error::WrongContext) for another context's memory, and those of [`copy`](Self::copy).
        #[doc(alias("cuMemsetD8", "cuMemsetD16", "cuMemsetD32", "cuMemsetD2D8", "cuMemsetD2D16", "cuMemsetD2D32"))]
        #[doc(alias("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"))]
        #[doc(alias("cuMemsetD2D8Async", "cuMemsetD2D16Async", "cuMemsetD2D32Async"))]
        #[doc(alias("cudaMemset", "cudaMemset2D", "cudaMemset3D", "cudaMemsetAsync", "cudaMemset2DAsync"))]
        $visibility fn fill<'d, T: bytemuck::Pod, D: $bound$(<'d, $scope>)?>(
            &self,
            dst: impl crate::IntoEnd<'d, crate::space::Unique, Element = T, Space = D>,
            value: T,
        ) -> Result<(), Error> {
            // SAFETY: the view is held exclusively, and the bound keeps a slice borrowed.
            unsafe { self.any_dispatch().0.fill(&dst.into_end().0, bytemuck::bytes_of(&value)) }
        }

        /// Hands `block` to the driver's call for that struct. Nothing else moves the bytes, so the call has the driver's
        /// speed and its waits.
        ///
        /// A graph has one node for all the structs, which takes a `CUDA_MEMCPY3D`. A peer block gets its contexts from its
        /// ends' owners. A batch operation goes as [`submit_batch`](Self::submit_batch) says.
        ///
        /// # Errors
        /// Those of [`copy`](Self::copy) that depend on the device or the target.
        #[doc(alias("cuMemcpy2D", "cuMemcpy2DUnaligned", "cuMemcpy2DAsync", "cuMemcpy3D", "cuMemcpy3DAsync"))]
        #[doc(alias("cuMemcpy3DPeer", "cuMemcpy3DPeerAsync"))]
        $visibility fn submit<'s, 'd, R: crate::CopyBlock, T: bytemuck::Pod, S: $bound$(<'s, $scope>)?, D: $bound$(<'d, $scope>)?>(
            &self,
            block: crate::Memcpy<R, crate::View<'s, T, S>, crate::ViewMut<'d, T, D>>,
        ) -> Result<(), Error> {
            let (erased, (src, dst)) = (block.as_raw().erased(), block.into_views());
            let transfer = crate::block::Transfer::new(src.region(), dst.region())?;
            // SAFETY: the block was made from these views, and the bounds keep each slice borrowed.
            unsafe { self.any_dispatch().0.submit_block(&transfer, erased) }
        }

        /// Hands the members of a batch to the driver's batch call, as one `CUDA_MEMCPY3D_BATCH_OP` each.
        ///
        /// A member gets the driver's call for a single copy where there is no such call: before CUDA 12.8, in a graph,
        /// between contexts, and beside an array if its pitch is not whole elements.
        ///
        /// # Errors
        /// [`Rule::NotABlock`](crate::Rule::NotABlock) for a tensor that no block can say, and those of [`copy`](Self::copy).
        #[doc(alias("cuMemcpy3DBatchAsync", "cudaMemcpy3DBatchAsync"))]
        $visibility fn submit_batch(&self, batch: crate::Batch<'_, $batch>) -> Result<(), Error> {
            // SAFETY: the batch holds the views, and keeps each slice borrowed.
            unsafe { self.any_dispatch().0.submit_batch(&batch) }
        }
    };
}
pub(crate) use verbs;

/// Where copies and fills go. Each target has these methods as its own too, so the trait is needed only to write one function
/// for them all.
///
/// | Target | The work | A slice must outlive |
/// |---|---|---|
/// | [`Context`] | has finished when the call returns | the call |
/// | [`Stream`] | is queued | the program |
/// | [`Scope`] | is queued | the scope, `'scope` |
/// | [`Recorder`](crate::Recorder) | runs at each launch of a graph | Slices are refused |
///
/// Like the driver's own copies, a queued copy of a large pageable slice may wait for its stream: a download until it has
/// finished, and an upload if it runs out of staging memory.
///
/// ```
/// use cuda_params::{Context, DeviceBuffer, Error, Strided, Target};
///
/// fn to_planes<'s>(on: &impl Target<'s>, rgb: &DeviceBuffer<u8>, planes: &mut DeviceBuffer<u8>) -> Result<(), Error> {
///     on.copy(Strided::packed(rgb, [2, 3])?.permute([1, 0])?, planes)
/// }
///
/// let ctx = Context::host()?;
/// let rgb = ctx.upload(&[1, 2, 3, 4, 5, 6])?;
/// let mut planes = ctx.buffer(6)?;
/// to_planes(&ctx, &rgb, &mut planes)?;
/// to_planes(&ctx.stream()?, &rgb, &mut planes)?;
/// ctx.graph().node(|node| to_planes(node, &rgb, &mut planes))?;
/// assert_eq!(ctx.download(&planes)?, [1, 4, 2, 5, 3, 6]);
///
/// ctx.copy_within(&mut planes, 0, 1, 5)?;
/// ctx.fill(planes.view_mut().crop(4, 2)?, 9)?;
/// assert_eq!(ctx.download(&planes)?, [1, 1, 4, 2, 9, 9]);
/// # Ok::<(), Error>(())
/// ```
pub trait Target<'scope>: Dispatches {
    /// The context that the work runs in.
    fn context(&self) -> &Context;

    verbs!(, Lasts<'scope>, 'scope);
}

impl Context {
    verbs!(pub, Space, '_);

    /// The elements of `src`, which is any end that [`copy`](Self::copy) takes, packed.
    ///
    /// # Errors
    /// [`Error::OutOfHostMemory`], and those of `copy`.
    pub fn download<'a, T: Pod>(&self, src: impl IntoEnd<'a, Element = T>) -> Result<Vec<T>, Error> {
        let src = src.into_end().0;
        let count = src.extent().count()?;
        let mut elements = Vec::<T>::new();
        elements
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfHostMemory(count.saturating_mul(size_of::<T>())))?;
        // Where an index may turn out to be bad, the copy keeps what the destination had.
        elements.resize(src.unchecked_indices().map_or(0, |_| count), T::zeroed());
        let base = elements.as_mut_ptr().expose_provenance();
        let layout = Pitched::packed(size_of::<T>(), count)?;
        // SAFETY: both ends are borrowed until the copy has finished. It has then written every element, and any bytes make one.
        unsafe {
            Dispatch::Blocking(self)
                .copy(&src, &End::Box(Region { memory: Memory::Host, base, layout, owner: None }))?;
            elements.set_len(count);
        }
        Ok(elements)
    }

    /// The route that [`copy`](Self::copy) would take, and why. Nothing is copied.
    ///
    /// ```
    /// use cuda_params::{Context, Route, View};
    ///
    /// let ctx = Context::host()?;
    /// let rgba = vec![0_u8; 4 * 640 * 480];
    /// let plan = ctx.plan(View::pitched(&rgba, (3, 640 * 480), 4)?, &mut ctx.buffer::<u8>(3 * 640 * 480)?)?;
    /// assert_eq!(plan.route(), Route::Pipeline);
    /// println!("{plan}"); // pipeline: 3 B x 307200 from pageable memory to the device, because ...
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `copy`.
    pub fn plan<'s, 'd, T: Pod>(
        &self,
        src: impl IntoEnd<'s, Element = T>,
        dst: impl IntoEnd<'d, Unique, Element = T>,
    ) -> Result<Plan, Error> {
        Dispatch::Blocking(self).plan(&src.into_end().0, &dst.into_end().0)
    }
}

impl Stream {
    verbs!(pub, Lasts<'static>, 'static);
}

impl<'scope> Scope<'scope, '_> {
    verbs!(pub, Lasts<'scope>, 'scope);
}

impl Dispatches for Context {
    #[inline]
    fn any_dispatch(&self) -> AnyDispatch<'_> {
        AnyDispatch(Dispatch::Blocking(self))
    }
}

impl Dispatches for Stream {
    #[inline]
    fn any_dispatch(&self) -> AnyDispatch<'_> {
        AnyDispatch(self.dispatch())
    }
}

impl Dispatches for Scope<'_, '_> {
    #[inline]
    fn any_dispatch(&self) -> AnyDispatch<'_> {
        AnyDispatch(self.dispatch())
    }
}

impl Target<'_> for Context {
    fn context(&self) -> &Context {
        self
    }
}

impl Target<'static> for Stream {
    fn context(&self) -> &Context {
        Self::context(self)
    }
}

impl<'scope> Target<'scope> for Scope<'scope, '_> {
    fn context(&self) -> &Context {
        Stream::context(self)
    }
}

// A per-thread stream's queue goes with its thread.
static_assertions::assert_not_impl_any!(AnyDispatch<'static>: Send, Sync);
