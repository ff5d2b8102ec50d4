//! Encoded tensor maps.

use std::fmt;
use std::marker::PhantomData;

use super::backing::Backing;
use super::buffer::Buffer;
use super::encode::{confine, encode};
use super::kind::Kind;
use crate::block::{
    Direction, Fit, Im2colDesc, Load, Placed, Store, TensorElement, TensorMapDesc, Tiling, move_to,
};
use crate::driver::{Driver, DriverError};
use crate::raw::{CUtensorMap, HostPtr};
use crate::rules::{BoxLayout, Check};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::track::Footprint;
use crate::view::space::{Device, Shared, Unique};
use crate::view::{Form, IntoTensor};

/// A tensor map, which a kernel takes as a `const __grid_constant__ CUtensorMap`. `D` tells whether the
/// kernel may [`Store`] through it or only [`Load`].
///
/// ```
/// use cuda_params::{Bf16, Context, Tiling};
///
/// let weights = Context::host()?.pitched::<Bf16>((511, 64))?;
/// let map = weights.load_map(Tiling::new([64, 32]))?;
/// assert_eq!(map.box_bytes(), 64 * 32 * 2);
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct TensorMap<'a, D> {
    raw: CUtensorMap,
    pub(in crate::runtime) memory: Backing<'a>,
    layout: BoxLayout,
    fit: Fit,
    pub(in crate::runtime) context: Context,
    direction: PhantomData<D>,
}

impl Context {
    /// Encodes a tensor map on any view, such as a part of a buffer or another crate's memory.
    ///
    /// # Errors
    /// [`Rule::NotOnThisDevice`](crate::Rule::NotOnThisDevice) or
    /// [`Rule::TensorStridedBox`](crate::Rule::TensorStridedBox) if the device cannot use it, and
    /// [`Error::WrongContext`].
    #[doc(alias("cuTensorMapEncodeTiled"))]
    pub fn tensor_map<'a, D: Direction>(
        &self,
        desc: TensorMapDesc<'a, D>,
    ) -> Result<TensorMap<'a, D>, Error> {
        self.encoded(&desc.placed)
    }

    /// Encodes an [im2col](crate::Im2col) map.
    ///
    /// # Errors
    /// Those of [`tensor_map`](Self::tensor_map), and [`Rule::Im2colWide`](crate::Rule::Im2colWide).
    #[doc(alias("cuTensorMapEncodeIm2col", "cuTensorMapEncodeIm2colWide"))]
    pub fn im2col_map<'a, D: Direction>(&self, desc: Im2colDesc<'a, D>) -> Result<TensorMap<'a, D>, Error> {
        self.encoded(&desc.placed)
    }

    fn encoded<'a, D: Direction>(&self, placed: &Placed<'a>) -> Result<TensorMap<'a, D>, Error> {
        // SAFETY: a layout's map is checked.
        self.made(placed, |driver| unsafe { encode(driver, placed.layout.map()) })
    }

    fn made<'a, D: Direction>(
        &self,
        &Placed { layout, fit, owner }: &Placed<'a>,
        make: impl FnOnce(&Driver) -> Result<CUtensorMap, DriverError>,
    ) -> Result<TensorMap<'a, D>, Error> {
        let map = layout.map();
        let limits = self.limits();
        let reach_bytes = map.reach_bytes(D::STORES)?;
        let memory =
            Backing::new(self, owner, Footprint::range(map.args.globalAddress.0 as usize, reach_bytes))?;
        map.check(limits)?;
        let raw = self.call(|driver| {
            let mut raw = make(driver)?;
            confine(driver, limits, reach_bytes, &mut raw).map(|()| raw)
        })?;
        Ok(TensorMap { raw, memory, layout, fit, context: self.clone(), direction: PhantomData })
    }
}

impl<T: TensorElement, K: Kind<Space = Device>> Buffer<T, K> {
    /// A map for loads, which keeps the buffer alive without borrowing it.
    ///
    /// # Errors
    /// Those of [`Tiling::for_load`] and of [`Context::tensor_map`].
    pub fn load_map<const RANK: usize>(
        &self,
        tiling: Tiling<RANK>,
    ) -> Result<TensorMap<'static, Load>, Error> {
        self.context().tensor_map(tiling.for_load(self)?)?.into_static()
    }

    /// A map for stores, which keeps the buffer alive without borrowing it. The rows of a
    /// [pitched](Context::pitched) buffer may have any width, since their padding is its own.
    ///
    /// # Errors
    /// Those of [`Tiling::for_store`] and of [`Context::tensor_map`].
    pub fn store_map<const RANK: usize>(
        &mut self,
        tiling: Tiling<RANK>,
    ) -> Result<TensorMap<'static, Store>, Error> {
        // Of the crate's own allocations, only a pitched one has gaps, and it pads its last row too.
        let owns_padding = self.object.is_own_allocation() && self.pitch_bytes() > self.layout().row_bytes();
        self.context()
            .tensor_map(tiling.build::<T, Store>(Form::Box(self.view().region()), owns_padding)?)?
            .into_static()
    }
}

impl<D: Direction> TensorMap<'_, D> {
    /// The encoded map. A launch of your own must finish before this one is dropped.
    pub const fn as_raw(&self) -> &CUtensorMap {
        &self.raw
    }

    /// The bytes that a kernel's barrier must expect for one box: [`BoxLayout::barrier_bytes`]. The box may need
    /// [more room](BoxLayout::shared_bytes) in shared memory.
    pub const fn box_bytes(&self) -> usize {
        self.layout.barrier_bytes()
    }

    /// What a kernel moves through the map.
    pub const fn box_layout(&self) -> &BoxLayout {
        &self.layout
    }

    fn moved_to<'b>(&self, view: Form<'b>) -> Result<TensorMap<'b, D>, Error> {
        let placed = move_to::<D>(*self.layout.map(), self.fit, &view)?;
        let mut raw = self.raw;
        // SAFETY: the call only changes the map.
        self.context.made(&placed, |driver| unsafe {
            driver.cuTensorMapReplaceAddress(&mut raw, HostPtr(view.tensor().base).as_ptr()).map(|()| raw)
        })
    }

    /// Ends the borrow of a buffer, which the map keeps alive anyway.
    ///
    /// # Errors
    /// [`Error::NotOwned`] for a view of cudarc's memory or of a bare address. Every buffer works, those of
    /// [`from_raw`](crate::Buffer::from_raw) too.
    pub fn into_static(self) -> Result<TensorMap<'static, D>, Error> {
        Ok(TensorMap {
            raw: self.raw,
            memory: self.memory.into_static()?,
            layout: self.layout,
            fit: self.fit,
            context: self.context,
            direction: PhantomData,
        })
    }
}

impl TensorMap<'_, Load> {
    /// The same map on other memory: a view of the same layout, or flat memory that is large enough.
    ///
    /// ```
    /// use cuda_params::{Context, Tiling};
    ///
    /// let ctx = Context::host()?;
    /// let (first, second) = (ctx.pitched::<f32>((100, 50))?, ctx.pitched::<f32>((100, 50))?);
    /// let map = first.load_map(Tiling::new([32, 8]))?.with_address(&second)?;
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the map would reach outside `tensor`, or its address is not aligned.
    #[doc(alias("cuTensorMapReplaceAddress"))]
    pub fn with_address<'b>(
        &self,
        tensor: impl IntoTensor<'b, Shared, Space = Device>,
    ) -> Result<TensorMap<'b, Load>, Error> {
        self.moved_to(tensor.into_tensor().0)
    }
}

impl TensorMap<'_, Store> {
    /// The same map on other memory: a view of the same layout, or flat memory that is large enough.
    ///
    /// # Errors
    /// If the map would reach outside `tensor`, as it does in the padding after rows that are no multiple of 16 B, or
    /// its address is not aligned.
    pub fn with_address<'b>(
        &self,
        tensor: impl IntoTensor<'b, Unique, Space = Device>,
    ) -> Result<TensorMap<'b, Store>, Error> {
        self.moved_to(tensor.into_tensor().0)
    }
}

impl<D: Direction> fmt::Debug for TensorMap<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorMap").field("stores", &D::STORES).field("box_bytes", &self.box_bytes()).finish()
    }
}
