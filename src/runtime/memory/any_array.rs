//! Arrays whose format is known only at run time.

use std::fmt;
use std::sync::Arc;

use crate::block::{ArrayDesc, Memset, ResourceDesc, Transfer};
use crate::format::{Encoding, Texel};
use crate::geometry::{Extent, Origin, Pitched};
use crate::raw::{CUarray, CUmipmappedArray};
use crate::rules::{ArrayInfo, Check, Resource};
use crate::runtime::context::{Context, Handle, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::submit::{Call, Dispatch, Use};
use crate::runtime::track::Usage;
use crate::view::space::{self, Access};
use crate::view::{IntoView, Memory, Region, View, ViewBase, ViewMut};
use crate::violation::{Rule, Violation};

/// The most device memory that zeroing an array borrows, unless one row is longer.
const ZEROS_BYTES: usize = 16 << 20;

/// An array of any format, mipmapped or planar ones included. [`typed`](Self::typed) gives it a texel type.
///
/// ```
/// use cuda_params::{ArrayDesc, Context, Format, raw};
///
/// let bc7 = Format::named(raw::CU_AD_FORMAT_BC7_UNORM)?;
/// let mut array = Context::host()?.create_array(&ArrayDesc::builder(bc7, (10, 10)).all_levels().build()?)?;
/// array.write_level(1, &[0xAB; 2 * 2 * 16])?; // 5 x 5 texels take 2 x 2 blocks
/// assert_eq!(array.typed::<[u32; 4]>()?.level(0)?.extent(), (3, 3).into());
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct AnyArray {
    pub(super) object: Arc<Object>,
    resource: Resource,
    info: ArrayInfo,
    /// The array's levels, its planes, or just itself.
    pub(super) parts: Vec<(CUarray, ArrayInfo)>,
}

impl Context {
    /// A zeroed array.
    ///
    /// # Errors
    /// [`Rule::TooLarge`] above the device's limits, and [`Rule::NeedsNewerDriver`] for a format that the driver lacks.
    #[doc(alias("cuArray3DCreate", "cuMipmappedArrayCreate", "cuMipmappedArrayDestroy"))]
    #[doc(alias("cudaMalloc3DArray", "cudaMallocMipmappedArray"))]
    pub fn create_array(&self, desc: &ArrayDesc) -> Result<AnyArray, Error> {
        // SAFETY: it is zeroed before anyone sees it.
        let array = unsafe { self.create_array_uninit(desc)? };
        array.zero()?;
        Ok(array)
    }

    /// [`create_array`](Self::create_array) without the zeroing.
    ///
    /// # Safety
    /// No texel is read, or copied to the host, before it is written.
    pub unsafe fn create_array_uninit(&self, desc: &ArrayDesc) -> Result<AnyArray, Error> {
        let raw = desc.as_raw();
        let info = *desc.info();
        info.check(self.limits())?;
        // SAFETY: each call reads the checked descriptor and returns a new object.
        let created = unsafe {
            match info.levels {
                None => Object::create(self, Holds::Nothing, Handle::Array, |driver| {
                    out(|array| driver.cuArray3DCreate(array, raw))
                })
                .map(|(object, array)| (object, Resource::Array(array))),
                Some(levels) => Object::create(self, Holds::Nothing, Handle::Mipmap, |driver| {
                    out(|mipmap| driver.cuMipmappedArrayCreate(mipmap, raw, levels))
                })
                .map(|(object, mipmap)| (object, Resource::MipmappedArray(mipmap))),
            }
        };
        // Only the driver knows for certain whether it has a format from around its own time.
        let (object, resource) = created.map_err(|error| match raw.Format.constant() {
            Some(format) if format.since > self.limits().driver_version => {
                Rule::NeedsNewerDriver.with("format", format.value, format.since).into()
            }
            _ => error,
        })?;
        // SAFETY: the object keeps the new array alive.
        unsafe { AnyArray::new(object, resource, info) }
    }

    /// # Safety
    /// `array` is alive.
    pub(in crate::runtime) unsafe fn array_info(&self, array: CUarray) -> Result<ArrayInfo, Error> {
        Rule::NullAddress.at_least("array", array.0, 1_u32)?;
        // SAFETY: the array is alive, and the call only writes the descriptor.
        let raw = self.call(|driver| out(|raw| unsafe { driver.cuArray3DGetDescriptor(raw, array) }))?;
        Ok(ArrayInfo::new(&raw, None)?)
    }

    /// # Safety
    /// `mipmap` is alive.
    pub(in crate::runtime) unsafe fn mipmap_info(
        &self,
        mipmap: CUmipmappedArray,
    ) -> Result<ArrayInfo, Error> {
        Rule::NullAddress.at_least("mipmapped array", mipmap.0, 1_u32)?;
        // SAFETY: the mipmap is alive, and a level lives as long as its mipmap.
        unsafe {
            let first = self.array_info(self.level(mipmap, 0)?)?;
            // The driver tells the level count only by refusing the level after the last.
            let mut levels = 1;
            while levels < first.shape.max_levels() {
                match self.level(mipmap, levels) {
                    Err(Error::Driver(error))
                        if error.code() == Some(crate::raw::CUDA_ERROR_INVALID_VALUE) =>
                    {
                        break;
                    }
                    other => other?,
                };
                levels += 1;
            }
            Ok(ArrayInfo { levels: Some(levels), ..first })
        }
    }

    /// # Safety
    /// `mipmap` is alive.
    pub(super) unsafe fn level(&self, mipmap: CUmipmappedArray, level: u32) -> Result<CUarray, Error> {
        // SAFETY: the mipmap is alive, and the call only writes the handle.
        self.call(|driver| out(|array| unsafe { driver.cuMipmappedArrayGetLevel(array, mipmap, level) }))
    }
}

impl AnyArray {
    /// # Safety
    /// `object` keeps `resource` alive, and `info` describes it.
    pub(super) unsafe fn new(
        object: Arc<Object>,
        resource: Resource,
        info: ArrayInfo,
    ) -> Result<Self, Error> {
        let context = &object.context;
        // SAFETY: the resource lives as long as `object`, and levels and planes live as long as their parent.
        let parts: Result<_, Error> = unsafe {
            match resource {
                Resource::MipmappedArray(mipmap) => (0..info.levels.unwrap_or(1))
                    .map(|level| {
                        Ok((
                            context.level(mipmap, level)?,
                            ArrayInfo { shape: info.shape.level(level), levels: None, ..info },
                        ))
                    })
                    .collect(),
                Resource::Array(array) if info.format.planes() > 0 => (0..info.format.planes() as u32)
                    .map(|index| {
                        let plane = context
                            .call(|driver| out(|plane| driver.cuArrayGetPlane(plane, array, index)))?;
                        Ok((plane, info.plane(index as usize)?))
                    })
                    .collect(),
                Resource::Array(array) => Ok(vec![(array, info)]),
                _ => Ok(Vec::new()),
            }
        };
        Ok(Self { parts: parts?, object, resource, info })
    }

    /// Wraps an array that another crate or a graphics API owns, and reads its descriptor from the driver.
    /// `keep_alive` works as in [`DeviceBuffer::from_raw`](crate::Buffer::from_raw).
    ///
    /// # Errors
    /// [`Rule::NullAddress`], and [`Rule::UnknownValue`] for a format that the crate has no name for.
    ///
    /// # Safety
    /// `array` is an array of `context` that lives until `keep_alive` is dropped. Others touch it only between this owner's
    /// uses, as for [a buffer](crate::Buffer::from_raw).
    pub unsafe fn from_raw(
        context: &Context,
        array: CUarray,
        keep_alive: impl Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let object = Object::unowned(context, Holds::Owner(Box::new(keep_alive)));
        // SAFETY: the array is of this context, and lives as long as `object`.
        unsafe { Self::new(object, Resource::Array(array), context.array_info(array)?) }
    }

    /// [`from_raw`](Self::from_raw) for a mipmapped array.
    ///
    /// # Safety
    /// `mipmap` is of `context` and lives until `keep_alive` is dropped. Others touch it only between this owner's uses.
    pub unsafe fn from_raw_mipmap(
        context: &Context,
        mipmap: CUmipmappedArray,
        keep_alive: impl Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let object = Object::unowned(context, Holds::Owner(Box::new(keep_alive)));
        // SAFETY: the mipmap is of this context, and lives as long as `object`.
        unsafe { Self::new(object, Resource::MipmappedArray(mipmap), context.mipmap_info(mipmap)?) }
    }

    /// The driver's handle: that of an array, or of a mipmapped array.
    pub const fn as_raw(&self) -> Resource {
        self.resource
    }

    /// The array's context.
    pub fn context(&self) -> &Context {
        &self.object.context
    }

    /// The shape, format, flags and level count.
    #[doc(alias("cuArray3DGetDescriptor", "cuArrayGetDescriptor", "cudaArrayGetInfo"))]
    pub const fn info(&self) -> &ArrayInfo {
        &self.info
    }

    /// One plane of a planar video format, for reading.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`]. [`Rule::ElementSize`] or [`Rule::ElementType`] unless the plane stores `T`.
    #[doc(alias("cuArrayGetPlane", "cudaArrayGetPlane"))]
    pub fn plane<T: Texel>(&self, index: usize) -> Result<View<'_, T, space::Array>, Violation> {
        // SAFETY: the array is borrowed.
        unsafe { self.part_view(self.plane_part(index)?) }
    }

    /// One plane of a planar video format, for writing.
    ///
    /// # Errors
    /// Those of [`plane`](Self::plane).
    pub fn plane_mut<T: Texel>(&mut self, index: usize) -> Result<ViewMut<'_, T, space::Array>, Violation> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.part_view(self.plane_part(index)?) }
    }

    /// The resource descriptor of the whole array, for a driver call of your own.
    pub fn resource_desc(&self) -> ResourceDesc<'_> {
        self.resource(self.resource, self.info)
    }

    fn resource(&self, resource: Resource, info: ArrayInfo) -> ResourceDesc<'_> {
        ResourceDesc::of_array(resource, info, Some(&self.object))
    }

    pub(super) fn part_resource(&self, &(array, info): &(CUarray, ArrayInfo)) -> ResourceDesc<'_> {
        self.resource(Resource::Array(array), info)
    }

    pub(super) fn level_part(&self, level: u32) -> Result<&(CUarray, ArrayInfo), Violation> {
        self.info.element_bytes()?;
        self.parts.get(level as usize).ok_or(Rule::NoSuchIndex.with("level", level, self.parts.len()))
    }

    pub(super) fn plane_part(&self, index: usize) -> Result<&(CUarray, ArrayInfo), Violation> {
        let planes = if self.info.levels.is_none() { self.info.format.planes() } else { 0 };
        self.parts[..planes].get(index).ok_or(Rule::NoSuchIndex.with("plane", index, planes))
    }

    pub(super) fn part_region<'a>(
        &'a self,
        (array, info): &'a (CUarray, ArrayInfo),
    ) -> Result<Region<'a>, Violation> {
        let part = self.parts.iter().take_while(|(earlier, _)| earlier != array).count() as u8;
        let memory = Memory::Array { origin: Origin::default(), info, part };
        Ok(Region { memory, owner: Some(&self.object), ..Region::of_array(*array, info)? })
    }

    /// # Safety
    /// The caller holds the array as `A` demands.
    pub(super) unsafe fn part_view<'a, T: Texel, A: Access>(
        &'a self,
        part: &'a (CUarray, ArrayInfo),
    ) -> Result<ViewBase<'a, T, space::Array, A>, Violation> {
        part.1.format.check_stores::<T>()?;
        // SAFETY: the part stores `T`, and the caller holds the array as `A` demands.
        Ok(unsafe { ViewBase::from_region(self.part_region(part)?) })
    }

    /// The driver has no fill for arrays, so each part is copied from a buffer of zeros, piece by piece.
    fn zero(&self) -> Result<(), Error> {
        let regions = self.parts.iter().map(|part| self.part_region(part)).collect::<Result<Vec<_>, _>>()?;
        let room =
            |region: &Region| region.layout.span_bytes().min(ZEROS_BYTES).max(region.layout.row_bytes());
        let bytes = regions.iter().map(room).max().unwrap_or(0);
        let copy_from = |zeros: Region, call: &Call| {
            for region in &regions {
                let extent = region.layout.extent();
                let rows = room(region) / region.layout.row_bytes();
                let piece = Extent {
                    height: rows.min(extent.height),
                    depth: (rows / extent.height).max(1),
                    ..extent
                };
                for dst in region.tiles(piece)? {
                    let layout = Pitched::packed(dst.layout.element_bytes(), dst.layout.extent())?;
                    let transfer = Transfer::new(zeros.arrange(0, layout)?, dst)?;
                    transfer.check(self.context().limits())?;
                    // SAFETY: nobody else has the new array, and the zeros outlast the work.
                    unsafe { call.copy_alone(&transfer, None)? };
                }
            }
            Ok(())
        };
        let target = Dispatch::Blocking(self.context());
        let uses = [Use::whole(&self.object, Usage::Write)];
        // The driver copies some other formats correctly only from the host.
        if self.info.format.encoding() != Encoding::Plain {
            let zeros = vec![0_u8; bytes];
            return target.submit(&uses, |call| copy_from(zeros.as_slice().into_view().region(), call));
        }
        target.submit(&uses, |call| {
            call.with_temporary(bytes, |zeros| {
                // SAFETY: the temporary is device memory of ours alone.
                unsafe { call.fill(&Memset::new(ViewMut::<u8, space::Device>::from_region(zeros), 0)?)? };
                copy_from(zeros, call)
            })
        })
    }
}

impl fmt::Debug for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyArray").field("handle", &self.resource).field("info", &self.info).finish()
    }
}
