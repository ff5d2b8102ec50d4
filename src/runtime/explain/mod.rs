//! Why the driver refuses a hand-filled block, or would get it wrong.

mod independent;

use independent::check_independent;

use crate::raw::*;
use crate::rules::{
    AnyMap, ArrayInfo, Check, End, Place, Resource, check_batch_member, check_copy, check_surface,
    check_texture,
};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::sealed::Sealed;
use crate::violation::{Rule, Side, Violation};

/// A hand-filled block that [`Context::explain`] can look into.
pub trait Explain: Sealed {
    /// # Safety
    /// As for [`Context::explain`].
    #[doc(hidden)]
    unsafe fn explain_in(&self, context: &Context) -> Result<(), Error>;
}

impl Context {
    /// Names the first rule that a hand-filled block breaks. It applies [`Check`] with this device's limits,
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
    /// # Safety
    /// Each array handle that the block selects is null or alive, since the driver dereferences it.
    pub unsafe fn explain(&self, block: &(impl Explain + ?Sized)) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { block.explain_in(self) }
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
        let array = unsafe { self.explain_resource(resource)? };
        Ok(check_texture(resource, texture, view, array.as_ref(), self.limits())?)
    }

    /// [`explain`](Self::explain) for the descriptor of one `cuSurfObjectCreate` call.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn explain_surface(&self, resource: &CUDA_RESOURCE_DESC) -> Result<(), Error> {
        check_surface(resource, None, self.limits())?;
        // SAFETY: the caller's promise.
        let array = unsafe { self.explain_resource(resource)? };
        Ok(check_surface(resource, array.as_ref(), self.limits())?)
    }

    /// [`explain`](Self::explain) for one `cuMemcpy3DBatchAsync` call, whose members may not depend on
    /// each other.
    ///
    /// # Safety
    /// As for [`explain`](Self::explain).
    pub unsafe fn explain_batch(
        &self,
        members: &[CUDA_MEMCPY3D_BATCH_OP],
        stream: CUstream,
    ) -> Result<(), Error> {
        Rule::ZeroSize.at_least("member count", members.len(), 1_u32)?;
        if stream <= CU_STREAM_LEGACY {
            return Err(Rule::BatchNullStream.on("legacy default stream").into());
        }
        // SAFETY: the caller's promise.
        let places = members
            .iter()
            .map(|member| unsafe { self.explain_member(member) })
            .collect::<Result<Vec<_>, _>>()?;
        Ok(check_independent(&places)?)
    }

    /// [`explain`](Self::explain) for the arguments of `cuMemAllocPitch`.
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

    unsafe fn explain_resource(&self, raw: &CUDA_RESOURCE_DESC) -> Result<Option<ArrayInfo>, Error> {
        raw.check(self.limits())?;
        // SAFETY: the caller vouches for the handles.
        unsafe {
            match Resource::try_from(raw)? {
                Resource::Array(array) => self.array_info(array).map(Some),
                Resource::MipmappedArray(mipmap) => self.mipmap_info(mipmap).map(Some),
                linear => linear
                    .range()?
                    .map_or(Ok(()), |(first, span)| self.check_device_range("texture", first, span))
                    .map(|()| None),
            }
        }
    }

    /// What the arrays among a copy's ends are.
    unsafe fn arrays(&self, places: [Place; 2]) -> Result<[Option<ArrayInfo>; 2], Error> {
        let [source, destination] = places.map(|place| match place {
            // SAFETY: the caller vouches for the handles.
            Place::Array { array, .. } => unsafe { self.array_info(array) }.map(Some),
            Place::Linear { .. } => Ok(None),
        });
        Ok([source?, destination?])
    }

    unsafe fn explain_member(&self, member: &CUDA_MEMCPY3D_BATCH_OP) -> Result<[Place; 2], Error> {
        member.check(self.limits())?;
        // SAFETY: the caller vouches for the handles.
        let arrays = unsafe { self.arrays(member.places(1)?)? };
        check_batch_member(member, arrays.each_ref().map(Option::as_ref), self.limits())?;
        let element_bytes = arrays.iter().flatten().next().map_or(Ok(1), ArrayInfo::element_bytes)?;
        let [source, destination] = member.places(element_bytes)?;
        self.explain_place(Side::Source, CU_MEMORYTYPE_UNIFIED, source)?;
        self.explain_place(Side::Destination, CU_MEMORYTYPE_UNIFIED, destination)?;
        Ok([source, destination])
    }

    unsafe fn explain_copy(&self, copy: &CUDA_MEMCPY3D) -> Result<(), Error> {
        let (extent, [source, destination]) = (copy.extent_bytes(), End::both(copy));
        if extent.is_empty() {
            return Ok(());
        }
        let places = [source.place(extent)?, destination.place(extent)?];
        // SAFETY: the caller vouches for the handles.
        let arrays = unsafe { self.arrays(places)? };
        check_copy(copy, arrays.each_ref().map(Option::as_ref), self.limits())?;
        self.explain_place(source.side, source.memory_type, places[0])?;
        self.explain_place(destination.side, destination.memory_type, places[1])
    }

    /// Holds a linear end against what the driver knows of its address.
    fn explain_place(&self, side: Side, tag: CUmemorytype, place: Place) -> Result<(), Error> {
        let Place::Linear { address, layout } = place else { return Ok(()) };
        let (first, span) = (CUdeviceptr(address as u64), layout.span_bytes());
        let checked = match tag {
            CU_MEMORYTYPE_DEVICE => self.check_device_range("box", first, span),
            CU_MEMORYTYPE_HOST if self.is_device_only(first)? => {
                Err(Rule::NotHostMemory.with("pointer", first.0, 0_u32).into())
            }
            _ => self.check_known_range("box", first, span).map(drop),
        };
        checked.map_err(|error| match error {
            Error::Refused(violation) => Violation::at(side)(violation).into(),
            other => other,
        })
    }

    fn check_device_range(&self, field: &'static str, first: CUdeviceptr, span: usize) -> Result<(), Error> {
        if self.check_known_range(field, first, span)? {
            Ok(())
        } else {
            Err(Rule::NotDeviceMemory.with("address", first.0, 0_u32).into())
        }
    }

    fn is_device_only(&self, address: CUdeviceptr) -> Result<bool, Error> {
        Ok(self.pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address)?
            == Some(CU_MEMORYTYPE_DEVICE.0.into())
            && self.pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, address)? == Some(0))
    }

    fn explain_tensor(&self, map: AnyMap) -> Result<(), Error> {
        self.check_device_range("tensor", map.args.globalAddress, map.span_bytes()?)
    }
}

macro_rules! explain {
    ($($type:ty: |$context:ident, $block:ident| $ask_driver:expr;)*) => {$(
        impl Explain for $type {
            #[allow(unused_unsafe)]
            unsafe fn explain_in(&self, $context: &Context) -> Result<(), Error> {
                let $block = self;
                $block.check($context.limits())?;
                // SAFETY: the caller vouches for the handles.
                unsafe { $ask_driver }
            }
        }
    )*};
}

explain! {
    CUDA_MEMCPY2D: |context, block| context.explain_copy(&(*block).into());
    CUDA_MEMCPY3D: |context, block| context.explain_copy(block);
    CUDA_MEMCPY3D_PEER: |context, block| context.explain_copy(&(*block).into());
    CUDA_MEMCPY3D_BATCH_OP: |context, block| context.explain_member(block).map(drop);
    CUDA_MEMSET_NODE_PARAMS: |context, block| context.explain_place(Side::Destination, CU_MEMORYTYPE_DEVICE, block.place()?);
    CUDA_RESOURCE_DESC: |context, block| context.explain_resource(block).map(drop);
    TensorMapTiledArgs: |context, block| context.explain_tensor((*block).into());
    TensorMapIm2colArgs: |context, block| context.explain_tensor((*block).into());
    TensorMapIm2colWideArgs: |context, block| context.explain_tensor((*block).into());
    CUDA_ARRAY_DESCRIPTOR: |context, block| Ok(());
    CUDA_ARRAY3D_DESCRIPTOR: |context, block| Ok(());
}

impl Sealed for CUDA_MEMSET_NODE_PARAMS {}
impl Sealed for CUDA_RESOURCE_DESC {}
impl Sealed for TensorMapTiledArgs {}
impl Sealed for TensorMapIm2colArgs {}
impl Sealed for TensorMapIm2colWideArgs {}
impl Sealed for CUDA_ARRAY_DESCRIPTOR {}
impl Sealed for CUDA_ARRAY3D_DESCRIPTOR {}
