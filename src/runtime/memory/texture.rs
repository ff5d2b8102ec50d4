//! Texture and surface objects.

use std::fmt;
use std::sync::Arc;

use super::any_array::AnyArray;
use super::backing::Backing;
use super::buffer::Buffer;
use super::kind::Kind;
use crate::block::{ResourceDesc, Sampler};
use crate::format::Texel;
use crate::raw::{CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUsurfObject, CUtexObject};
use crate::rules::{Check, Fetch, Resource, SurfaceArgs};
use crate::runtime::context::{Context, Handle, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::track::Footprint;
use crate::view::space::Device;

/// A texture object, which a kernel takes as a `cudaTextureObject_t`.
///
/// One that is made by an array or a buffer is `'static`: it keeps that memory alive without borrowing it,
/// so the memory can be refilled, and both can live in one struct.
///
/// ```
/// use cuda_params::{Context, Fetch, Sampler};
///
/// let picture = Context::host()?.array::<[u8; 4]>((64, 64))?;
/// assert_eq!(picture.texture(Sampler::new())?.fetch(), Fetch::Unsigned);
/// assert_eq!(picture.texture(Sampler::new().normalized_values())?.fetch(), Fetch::Float);
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("CUtexObject", "cudaTextureObject_t"))]
pub struct Texture<'a> {
    pub(in crate::runtime) object: Arc<Object>,
    pub(in crate::runtime) memory: Backing<'a>,
    handle: CUtexObject,
    fetch: Fetch,
    has_view: bool,
}

impl Context {
    /// A texture on any resource, such as a part of a buffer or another crate's memory.
    ///
    /// # Errors
    /// [`Rule::TextureAlignment`](crate::Rule::TextureAlignment) or
    /// [`Rule::TexturePitchAlignment`](crate::Rule::TexturePitchAlignment) for linear memory,
    /// [`Rule::TooLarge`](crate::Rule::TooLarge), and those of [`Sampler::build`]. [`Error::WrongContext`] for memory
    /// of another context.
    #[doc(alias("cuTexObjectCreate", "cuTexObjectDestroy", "cudaCreateTextureObject"))]
    #[doc(alias("cudaDestroyTextureObject"))]
    pub fn texture<'a>(&self, resource: ResourceDesc<'a>, sampler: Sampler) -> Result<Texture<'a>, Error> {
        let desc = sampler.build(resource)?;
        let range = Resource::try_from(resource.as_raw())?.range()?;
        let footprint =
            range.map_or(Footprint::ALL, |(first, bytes)| Footprint::range(first.0 as usize, bytes));
        let memory = Backing::new(self, resource.owner, footprint)?;
        desc.check(self.limits())?;
        let view = desc.view().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the descriptors are checked, their memory is borrowed, and the call returns a new object.
        let (object, handle) = unsafe {
            Object::create(self, memory.holds(), Handle::Texture, |driver| {
                out(|texture| driver.cuTexObjectCreate(texture, resource.as_raw(), desc.as_raw(), view))
            })?
        };
        Ok(Texture { object, memory, handle, fetch: desc.fetch(), has_view: !view.is_null() })
    }
}

impl<T: Texel, K: Kind<Space = Device>> Buffer<T, K> {
    /// A texture that samples the buffer's rows in 2D (`tex2D`).
    ///
    /// ```
    /// use cuda_params::{Context, Filter, Sampler};
    ///
    /// let heights = Context::host()?.pitched::<f32>((300, 200))?;
    /// let texture = heights.texture(Sampler::new().filter(Filter::Linear))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Context::texture`]. A buffer from [`Context::pitched`] always has a pitch that suits.
    #[doc(alias("cudaBindTexture2D"))]
    pub fn texture(&self, sampler: Sampler) -> Result<Texture<'static>, Error> {
        self.context().texture(ResourceDesc::pitched(self)?, sampler)?.into_static()
    }

    /// A texture that fetches the buffer's texels by index (`tex1Dfetch`).
    ///
    /// # Errors
    /// [`Rule::NotContiguous`](crate::Rule::NotContiguous), and those of [`Context::texture`].
    #[doc(alias("cudaBindTexture"))]
    pub fn linear_texture(&self, sampler: Sampler) -> Result<Texture<'static>, Error> {
        self.context().texture(ResourceDesc::linear(self)?, sampler)?.into_static()
    }
}

impl Texture<'_> {
    /// The driver's handle. A launch of your own must finish before the texture is dropped.
    pub const fn as_raw(&self) -> CUtexObject {
        self.handle
    }

    /// The type that a kernel must fetch.
    pub const fn fetch(&self) -> Fetch {
        self.fetch
    }

    /// Ends the borrow of a buffer or an array, which the texture keeps alive anyway.
    ///
    /// # Errors
    /// [`Error::NotOwned`] for a view of cudarc's memory or of a bare address. Every buffer works, those of
    /// [`from_raw`](crate::Buffer::from_raw) too.
    pub fn into_static(self) -> Result<Texture<'static>, Error> {
        let Self { object, memory, handle, fetch, has_view } = self;
        Ok(Texture { object, memory: memory.into_static()?, handle, fetch, has_view })
    }

    /// The resource, read back from the driver.
    #[doc(alias("cuTexObjectGetResourceDesc"))]
    pub fn resource(&self) -> Result<Resource, Error> {
        // SAFETY: the texture is alive, and the call only writes the descriptor.
        let raw = self
            .object
            .context
            .call(|driver| out(|raw| unsafe { driver.cuTexObjectGetResourceDesc(raw, self.handle) }))?;
        Ok(Resource::try_from(&raw)?)
    }

    /// The texture descriptor, read back from the driver, which may leave the border colour out.
    #[doc(alias("cuTexObjectGetTextureDesc"))]
    pub fn texture_desc(&self) -> Result<CUDA_TEXTURE_DESC, Error> {
        // SAFETY: the texture is alive, and the call only writes the descriptor.
        self.object
            .context
            .call(|driver| out(|raw| unsafe { driver.cuTexObjectGetTextureDesc(raw, self.handle) }))
    }

    /// The resource view, if there is one, read back from the driver.
    #[doc(alias("cuTexObjectGetResourceViewDesc"))]
    pub fn view_desc(&self) -> Result<Option<CUDA_RESOURCE_VIEW_DESC>, Error> {
        let read = || {
            self.object
                .context
                // SAFETY: the texture is alive, and the call only writes the descriptor.
                .call(|driver| out(|raw| unsafe { driver.cuTexObjectGetResourceViewDesc(raw, self.handle) }))
        };
        self.has_view.then(read).transpose()
    }
}

/// A surface object, through which a kernel reads and writes an array as a `cudaSurfaceObject_t`.
/// It keeps the array alive without borrowing it.
///
/// ```
/// use cuda_params::{ArrayDesc, Context, Format};
///
/// let desc = ArrayDesc::builder(Format::of::<f32>(), (64, 64)).surface().build()?;
/// let array = Context::host()?.create_array(&desc)?;
/// assert_eq!(array.surface(0)?.resource()?, array.as_raw());
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("CUsurfObject", "cudaSurfaceObject_t"))]
pub struct Surface {
    pub(in crate::runtime) object: Arc<Object>,
    pub(in crate::runtime) memory: Backing<'static>,
    handle: CUsurfObject,
}

impl AnyArray {
    /// A texture on the array, with all its levels. It keeps the array alive, and sees later writes.
    ///
    /// # Errors
    /// Those of [`Sampler::build`].
    #[doc(alias("cudaBindTextureToArray"))]
    pub fn texture(&self, sampler: Sampler) -> Result<Texture<'static>, Error> {
        self.context().texture(self.resource_desc(), sampler)?.into_static()
    }

    /// A texture on one level alone.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`](crate::Rule::NoSuchIndex), and those of [`Sampler::build`].
    pub fn level_texture(&self, level: u32, sampler: Sampler) -> Result<Texture<'static>, Error> {
        self.context().texture(self.part_resource(self.level_part(level)?), sampler)?.into_static()
    }

    /// A texture on one plane of a planar video format.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`](crate::Rule::NoSuchIndex), [`Rule::Nv12AddressMode`](crate::Rule::Nv12AddressMode), and
    /// those of [`Sampler::build`].
    pub fn plane_texture(&self, index: usize, sampler: Sampler) -> Result<Texture<'static>, Error> {
        self.context().texture(self.part_resource(self.plane_part(index)?), sampler)?.into_static()
    }

    /// A surface on one level of an array that was built with [`surface`](crate::ArrayBuilder::surface).
    /// An array without mipmaps has only level 0.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`](crate::Rule::NoSuchIndex), and [`Rule::SurfaceFlag`](crate::Rule::SurfaceFlag).
    #[doc(alias("cuSurfObjectCreate", "cuSurfObjectDestroy", "cudaCreateSurfaceObject"))]
    pub fn surface(&self, level: u32) -> Result<Surface, Error> {
        let resource = self.part_resource(self.level_part(level)?);
        let context = self.context();
        (SurfaceArgs { resource: resource.as_raw() }, resource.array.as_ref()).check(context.limits())?;
        let memory = Backing::whole(&self.object);
        // SAFETY: the descriptor is checked, its array is alive, and the call returns a new object.
        let (object, handle) = unsafe {
            Object::create(context, memory.holds(), Handle::Surface, |driver| {
                out(|surface| driver.cuSurfObjectCreate(surface, resource.as_raw()))
            })?
        };
        Ok(Surface { object, memory, handle })
    }
}

impl Surface {
    /// The driver's handle. A launch of your own must finish before the surface is dropped.
    pub const fn as_raw(&self) -> CUsurfObject {
        self.handle
    }

    /// The resource, read back from the driver.
    #[doc(alias("cuSurfObjectGetResourceDesc"))]
    pub fn resource(&self) -> Result<Resource, Error> {
        // SAFETY: the surface is alive, and the call only writes the descriptor.
        let raw = self
            .object
            .context
            .call(|driver| out(|raw| unsafe { driver.cuSurfObjectGetResourceDesc(raw, self.handle) }))?;
        Ok(Resource::try_from(&raw)?)
    }
}

impl fmt::Debug for Texture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texture").field("handle", &self.handle).field("fetch", &self.fetch).finish()
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Surface").field(&self.handle).finish()
    }
}
