//! Encoded tensor maps.

use std::fmt;
use std::marker::PhantomData;

use super::backing::Backing;
use super::buffer::Buffer;
use super::kind::Kind;
use crate::block::{Direction, Load, Store, TensorElement, TensorMapDesc, Tiling};
use crate::raw::{CUtensorMap, HostPtr};
use crate::rules::Check;
use crate::runtime::context::{Context, Handle};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::track::Footprint;
use crate::view::space::Device;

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
    box_bytes: usize,
    direction: PhantomData<D>,
}

impl Context {
    /// Encodes a tensor map on any view, such as a part of a buffer or another crate's memory.
    pub fn tensor_map<'a, D: Direction>(
        &self,
        desc: TensorMapDesc<'a, D>,
    ) -> Result<TensorMap<'a, D>, Error> {
        let args = desc.as_raw();
        let memory = Backing::new(
            self,
            desc.owner,
            Footprint::range(args.globalAddress.0 as usize, args.span_bytes()?),
        )?;
        args.check(self.limits())?;
        let raw = self.call(|driver| {
            // SAFETY: the rank is checked, so the call reads within the arrays, and it only writes the map.
            out(|map| unsafe {
                driver.cuTensorMapEncodeTiled(
                    map,
                    args.tensorDataType,
                    args.tensorRank,
                    HostPtr(args.globalAddress.0 as usize).as_ptr(),
                    args.globalDim.as_ptr(),
                    args.globalStrides.as_ptr(),
                    args.boxDim.as_ptr(),
                    args.elementStrides.as_ptr(),
                    args.interleave,
                    args.swizzle,
                    args.l2Promotion,
                    args.oobFill,
                )
            })
        })?;
        Ok(TensorMap { raw, memory, box_bytes: desc.box_bytes(), direction: PhantomData })
    }
}

impl<T: TensorElement, K: Kind<Space = Device>> Buffer<T, K> {
    /// A map for loads, which keeps the buffer alive without borrowing it.
    pub fn load_map<const RANK: usize>(
        &self,
        tiling: Tiling<RANK>,
    ) -> Result<TensorMap<'static, Load>, Error> {
        self.context().tensor_map(tiling.for_load(self)?)?.into_static()
    }

    /// A map for stores, which keeps the buffer alive without borrowing it. The rows of a
    /// [pitched](Context::pitched) buffer may have any width, since their padding is its own.
    pub fn store_map<const RANK: usize>(
        &mut self,
        tiling: Tiling<RANK>,
    ) -> Result<TensorMap<'static, Store>, Error> {
        // Of the crate's own allocations, only a pitched one has gaps, and it pads its last row too.
        let owns_padding =
            matches!(self.object.handle, Handle::Device(_)) && self.pitch_bytes() > self.layout().row_bytes();
        self.context()
            .tensor_map(tiling.build::<T, Store>(self.view().region(), owns_padding)?)?
            .into_static()
    }
}

impl<D: Direction> TensorMap<'_, D> {
    /// The encoded map. A launch of your own must finish before this one is dropped.
    pub const fn as_raw(&self) -> &CUtensorMap {
        &self.raw
    }

    /// The bytes of one box in shared memory, which is what a kernel's barrier must expect.
    pub const fn box_bytes(&self) -> usize {
        self.box_bytes
    }

    /// Ends the borrow of a buffer, which the map keeps alive anyway. It fails for memory that has no
    /// owner here.
    pub fn into_static(self) -> Result<TensorMap<'static, D>, Error> {
        Ok(TensorMap {
            raw: self.raw,
            memory: self.memory.into_static()?,
            box_bytes: self.box_bytes,
            direction: PhantomData,
        })
    }
}

impl<D: Direction> fmt::Debug for TensorMap<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorMap").field("stores", &D::STORES).field("box_bytes", &self.box_bytes).finish()
    }
}
