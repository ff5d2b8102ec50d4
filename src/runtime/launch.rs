//! A minimal kernel launch whose arguments take part in the ordering of streams.

use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;

use super::buffer::kind::Kind;
use super::pending::{Usage, Use};
use super::{Buffer, Error, Kernel, Stream, Surface, TensorMap, Texture};
use crate::block::Direction;
use crate::driver::Driver;
use crate::geometry::{Axis, Extent};
use crate::raw::CUstream;
use crate::view::space::{Linear, Owned};
use crate::view::{Region, View, ViewMut};
use crate::violation::{Rule, Violation};

/// The blocks and threads of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    blocks: Extent,
    threads: Extent,
    shared_bytes: usize,
}

impl Grid {
    /// So many blocks of so many threads.
    pub fn new(blocks: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        Self { blocks: blocks.into(), threads: threads.into(), shared_bytes: 0 }
    }

    /// Enough blocks of `threads` for one thread for each element of `extent`, and perhaps a few more.
    pub fn covering(extent: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        let (extent, threads) = (extent.into(), threads.into());
        let blocks = |axis| extent.along(axis).div_ceil(threads.along(axis).max(1));
        Self::new((blocks(Axis::X), blocks(Axis::Y), blocks(Axis::Z)), threads)
    }

    /// Dynamic shared memory for each block.
    #[must_use]
    pub const fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

fn narrow(field: &'static str, value: usize) -> Result<u32, Violation> {
    u32::try_from(value).map_err(|_| Rule::TooLarge.with(field, value, u32::MAX))
}

/// The arguments of one launch: their bytes, and the memory that they use.
#[derive(Default)]
pub struct Parameters<'a> {
    pub(crate) words: Vec<u64>,
    starts: Vec<usize>,
    pub(crate) uses: Vec<Use<'a>>,
}

impl<'a> Parameters<'a> {
    fn value(&mut self, value: &impl Pod) {
        let (bytes, start) = (bytemuck::bytes_of(value), self.words.len());
        self.starts.push(start);
        self.words.resize(start + bytes.len().div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    fn pointer(&mut self, region: Region<'a>, usage: Usage) {
        self.value(&region.device_ptr());
        self.uses.push(Use { owner: region.owner, usage });
    }
}

/// One argument of a kernel.
///
/// | Argument | The kernel takes | It may |
/// |---|---|---|
/// | any `Pod` value | that value | |
/// | `&buffer`, a [`View`] | `const T *` | read |
/// | `&mut buffer`, a [`ViewMut`] | `T *` | read and write |
/// | `&texture` | `cudaTextureObject_t` | read |
/// | `&mut surface` | `cudaSurfaceObject_t` | read and write |
/// | `&tensor_map` | `const __grid_constant__ CUtensorMap` | as its direction says |
///
/// It cannot be implemented outside this crate.
pub trait KernelArg<'a> {
    #[doc(hidden)]
    fn push(self, parameters: &mut Parameters<'a>);
}

impl<'a, T: Pod> KernelArg<'a> for T {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self);
    }
}

impl<'a, 'v: 'a, T: Pod, S: Linear + Owned> KernelArg<'a> for View<'v, T, S> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.pointer(self.region(), Usage::Read);
    }
}

impl<'a, 'v: 'a, T: Pod, S: Linear + Owned> KernelArg<'a> for ViewMut<'v, T, S> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.pointer(self.region(), Usage::Write);
    }
}

impl<'a, 'v: 'a, T: Pod, K: Kind> KernelArg<'a> for &'v Buffer<T, K> {
    fn push(self, parameters: &mut Parameters<'a>) {
        self.view().push(parameters);
    }
}

impl<'a, 'v: 'a, T: Pod, K: Kind> KernelArg<'a> for &'v mut Buffer<T, K> {
    fn push(self, parameters: &mut Parameters<'a>) {
        self.view_mut().push(parameters);
    }
}

impl<'a, 'v: 'a> KernelArg<'a> for &'v Texture<'_> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self.as_raw());
        parameters.uses.extend([
            Use::of(&self.object, Usage::Read),
            Use { owner: self.memory.owner(), usage: Usage::Read },
        ]);
    }
}

impl<'a, 'v: 'a> KernelArg<'a> for &'v mut Surface {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self.as_raw());
        parameters.uses.extend([
            Use::of(&self.object, Usage::Read),
            Use { owner: self.memory.owner(), usage: Usage::Write },
        ]);
    }
}

impl<'a, 'v: 'a, D: Direction> KernelArg<'a> for &'v TensorMap<'_, D> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(self.as_raw());
        parameters.uses.push(Use {
            owner: self.memory.owner(),
            usage: if D::STORES { Usage::Write } else { Usage::Read },
        });
    }
}

/// A tuple of up to 16 [`KernelArg`]s. It cannot be implemented outside this crate.
pub trait KernelArgs<'a> {
    #[doc(hidden)]
    fn collect(self) -> Parameters<'a>;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a $(, $first: KernelArg<'a> $(, $rest: KernelArg<'a>)*)?> KernelArgs<'a> for ($($first, $($rest,)*)?) {
            #[allow(non_snake_case, unused_mut)]
            fn collect(self) -> Parameters<'a> {
                let mut parameters = Parameters::default();
                $(
                    let ($first, $($rest,)*) = self;
                    $first.push(&mut parameters);
                    $($rest.push(&mut parameters);)*
                )?
                parameters
            }
        }

        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L M N O P);

impl Stream {
    /// Queues a kernel. Its buffers, textures and tensor maps are ordered and kept alive as for a copy.
    /// An empty grid does nothing.
    ///
    /// # Safety
    /// The arguments are those that the kernel declares. It stays inside their views, and uses each only
    /// as [`KernelArg`] allows. No slice of a managed buffer is alive while a kernel reaches that buffer
    /// through a texture or a tensor map.
    pub unsafe fn launch<'a>(
        &self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        self.context().check_same(&kernel.module.context, "kernel")?;
        if grid.blocks.is_empty() {
            return Ok(());
        }
        let Parameters { mut words, starts, mut uses } = args.collect();
        uses.push(Use::of(&kernel.module, Usage::Read));
        let first = words.as_mut_ptr();
        let mut pointers: Vec<_> = starts.iter().map(|&start| first.wrapping_add(start).cast()).collect();
        // SAFETY: the caller's promise, and `enqueue` makes each owner wait for the kernel.
        self.queue
            .enqueue(&uses, |driver, stream| unsafe { kernel.issue(driver, stream, grid, &mut pointers) })
    }
}

impl Kernel {
    /// # Safety
    /// The kernel's context is current, `arguments` point to what it declares, and the kernel and the
    /// memory that it touches stay alive until it has finished.
    pub(crate) unsafe fn issue(
        &self,
        driver: &Driver,
        stream: CUstream,
        grid: Grid,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let axes = |field, extent: Extent| {
            Ok::<_, Violation>([
                narrow(field, extent.width)?,
                narrow(field, extent.height)?,
                narrow(field, extent.depth)?,
            ])
        };
        let ([gx, gy, gz], [bx, by, bz]) =
            (axes("block count", grid.blocks)?, axes("thread count", grid.threads)?);
        let (shared, arguments) = (narrow("shared memory", grid.shared_bytes)?, arguments.as_mut_ptr());
        // SAFETY: the caller's promise; the driver copies the arguments before it returns.
        Ok(unsafe {
            driver.cuLaunchKernel(
                self.as_raw(),
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared,
                stream,
                arguments,
                ptr::null_mut(),
            )
        }?)
    }
}
