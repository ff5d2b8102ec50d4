//! Loading PTX, and the settings of its kernels.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::Arc;
use std::{fmt, ptr};

use super::parameter_list::ParameterList;
use crate::raw::{self, CUfunc_cache, CUfunction, CUfunction_attribute, CUmodule, CUsharedconfig};
use crate::runtime::context::{Context, DeviceWait, Handle, Holds, Object, text};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::violation::Rule;

/// Loaded PTX. It is unloaded once it and its kernels are gone, and their launches have finished.
///
/// ```no_run
/// use cuda_params::{Context, Grid};
///
/// let ctx = Context::new(0)?;
/// let mut values = ctx.upload(&[1.0_f32, 2.0, 3.0])?;
/// # let ptx = "";
/// // SAFETY: the PTX is ours, and `square(float *values, unsigned count)` stays inside its buffer.
/// unsafe {
///     let square = ctx.load_ptx(ptx)?.kernel("square")?;
///     ctx.stream()?.launch(&square, Grid::covering(3, 256), (&mut values, 3_u32))?;
/// }
/// assert_eq!(ctx.download(&values)?, [1.0, 4.0, 9.0]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct Module {
    object: Arc<Object>,
    handle: CUmodule,
    parameter_lists: HashMap<String, ParameterList>,
}

/// A kernel, which [`Stream::launch`](crate::Stream::launch) runs. [`Module`] has an example.
#[derive(Clone)]
pub struct Kernel {
    pub(super) module: Arc<Object>,
    handle: CUfunction,
    pub(super) parameters: ParameterList,
    /// The most threads in a block, which depends on the registers that each needs.
    pub(super) most_threads: usize,
    pub(super) static_shared_bytes: usize,
}

/// How much of a multiprocessor's on-chip memory a kernel would like as shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Carveout {
    /// The driver decides.
    #[default]
    Default,
    /// As little as possible, which leaves most for the L1 cache.
    MostL1,
    /// As much as possible.
    MostShared,
    /// This share of the most, from 0 to 100.
    Percent(u8),
}

impl Context {
    /// Compiles and loads PTX text. A refusal carries the compiler's messages. It first waits for all the work
    /// in the context.
    ///
    /// # Errors
    /// [`Error::Module`] with the compiler's messages, [`Error::Stalled`], and [`Error::NoKernels`] on the host back end.
    ///
    /// # Safety
    /// The driver trusts the text as it trusts any program: it comes from a CUDA compiler, or is as sound.
    #[doc(alias("cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleUnload"))]
    pub unsafe fn load_ptx(&self, ptx: &str) -> Result<Module, Error> {
        if self.device().is_host() {
            return Err(Error::NoKernels);
        }
        let image = [ptx.as_bytes(), &[0]].concat();
        let mut log = vec![0_u8; 8192];
        let mut options = [raw::CU_JIT_ERROR_LOG_BUFFER, raw::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let _right = DeviceWait::after_stalls(self)?;
        // SAFETY: the image ends in a NUL, the log has the given size, and the call returns a new object.
        let loaded = unsafe {
            Object::create(self, Holds::Nothing, Handle::Module, |driver| {
                out(|module| {
                    driver.cuModuleLoadDataEx(
                        module,
                        image.as_ptr().cast(),
                        2,
                        options.as_mut_ptr(),
                        values.as_mut_ptr(),
                    )
                })
            })
        };
        match loaded {
            Err(Error::Driver(cause)) if log[0] != 0 => Err(Error::Module { cause, log: text(&log) }),
            other => other.map(|(object, handle)| Module {
                object,
                handle,
                parameter_lists: ParameterList::of_kernels(ptx),
            }),
        }
    }
}

impl Module {
    /// The driver's handle.
    pub const fn as_raw(&self) -> CUmodule {
        self.handle
    }

    /// The kernel with this name.
    ///
    /// # Errors
    /// [`Error::NoKernel`], and [`Error::UnreadableParameters`].
    #[doc(alias("cuModuleGetFunction"))]
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let missing = || Error::NoKernel(name.into());
        let c_name = CString::new(name).map_err(|_| missing())?;
        let found = self.object.context.call(|driver| {
            // SAFETY: the module is alive, the name is a C string, and the call only writes the handle.
            out(|kernel| unsafe { driver.cuModuleGetFunction(kernel, self.handle, c_name.as_ptr().cast()) })
        });
        let handle = match found {
            Err(Error::Driver(error)) if error.code() == Some(raw::CUDA_ERROR_NOT_FOUND) => Err(missing()),
            other => other,
        }?;
        let parameters =
            self.parameter_lists.get(name).ok_or_else(|| Error::UnreadableParameters(name.into()))?.clone();
        let mut kernel = Kernel {
            module: self.object.clone(),
            handle,
            parameters,
            most_threads: 0,
            static_shared_bytes: 0,
        };
        kernel.most_threads =
            kernel.attribute(raw::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?.unsigned_abs() as usize;
        kernel.static_shared_bytes =
            kernel.attribute(raw::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?.unsigned_abs() as usize;
        Ok(kernel)
    }
}

impl Kernel {
    /// The driver's handle.
    pub const fn as_raw(&self) -> CUfunction {
        self.handle
    }

    /// One of the kernel's attributes.
    #[doc(alias("cuFuncGetAttribute", "cudaFuncGetAttributes"))]
    pub fn attribute(&self, attribute: CUfunction_attribute) -> Result<i32, Error> {
        // SAFETY: the kernel is alive, and the call only writes the value.
        self.module
            .context
            .call(|driver| out(|value| unsafe { driver.cuFuncGetAttribute(value, attribute, self.handle) }))
    }

    /// Sets one of the kernel's attributes.
    #[doc(alias("cuFuncSetAttribute", "cudaFuncSetAttribute"))]
    pub fn set_attribute(&self, attribute: CUfunction_attribute, value: i32) -> Result<(), Error> {
        // SAFETY: the kernel is alive, and attributes bear only on launches, which are unsafe.
        self.module.context.call(|driver| unsafe { driver.cuFuncSetAttribute(self.handle, attribute, value) })
    }

    /// Sets the preferred share of shared memory.
    ///
    /// # Errors
    /// [`Rule::OutOfRange`] for a share above 100.
    pub fn set_carveout(&self, carveout: Carveout) -> Result<(), Error> {
        let percent = match carveout {
            Carveout::Default => -1,
            Carveout::MostL1 => 0,
            Carveout::MostShared => 100,
            Carveout::Percent(percent) => {
                Rule::OutOfRange.at_most("carveout percentage", u32::from(percent), 100_u32)?;
                percent.into()
            }
        };
        self.set_attribute(raw::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent)
    }

    /// Sets the preferred split between L1 cache and shared memory.
    #[doc(alias("cuFuncSetCacheConfig"))]
    pub fn set_cache_config(&self, config: CUfunc_cache) -> Result<(), Error> {
        // SAFETY: the kernel is alive, and it is only a preference.
        self.module.context.call(|driver| unsafe { driver.cuFuncSetCacheConfig(self.handle, config) })
    }

    /// Asks for a width of shared-memory banks. Devices whose width is fixed succeed and change nothing.
    #[doc(alias("cuFuncSetSharedMemConfig"))]
    pub fn set_bank_config(&self, config: CUsharedconfig) -> Result<(), Error> {
        // SAFETY: the kernel is alive, and it is only a preference.
        self.module.context.call(|driver| unsafe { driver.cuFuncSetSharedMemConfig(self.handle, config) })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.handle).finish()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.handle).finish()
    }
}
