//! The copy kernels in one context.

use super::handle::Context;
use crate::kernels::{Kernel, PTX, WITNESS};
use crate::raw::*;
use crate::runtime::error::Error;
use crate::runtime::out;

/// Unloading a module waits for the whole device, so this one stays until its context is destroyed.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    functions: [CUfunction; Kernel::NAMES.len()],
    pub multiprocessors: usize,
    /// A variable of the module, and the number that the driver has given to its memory and will give to no other.
    witness: (CUdeviceptr, Option<u64>),
}

impl Kernels {
    /// Waits for all the work in the context.
    pub(super) fn load(context: &Context) -> Result<Self, Error> {
        let device = context.device();
        let is_host = device.is_host();
        #[cfg(feature = "host")]
        if is_host && !crate::host::has_kernels() {
            return Err(Error::NoKernels);
        }
        let multiprocessors = if is_host {
            1
        } else {
            device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize
        };
        // SAFETY: clang made the text from copy.cu, each name is a C string, and the calls only write their handles.
        let (functions, witness) = context.call(|driver| unsafe {
            let options = std::ptr::null_mut();
            let values = std::ptr::null_mut();
            let module =
                out(|module| driver.cuModuleLoadDataEx(module, PTX.as_ptr().cast(), 0, options, values))?;
            let mut functions = [CUfunction::default(); Kernel::NAMES.len()];
            for (function, name) in functions.iter_mut().zip(Kernel::NAMES) {
                driver.cuModuleGetFunction(function, module, name.as_ptr().cast())?;
            }
            let witness =
                out(|address| driver.cuModuleGetGlobal(address, &mut 0, module, WITNESS.as_ptr().cast()));
            Ok((functions, witness.unwrap_or_default()))
        })?;
        Ok(Self { functions, multiprocessors, witness: (witness, context.buffer_id(witness)) })
    }

    /// Only single launches of `copy_runs`, for a host back end that has not been given the kernels.
    #[cfg(feature = "host")]
    pub(super) fn on_host() -> &'static Self {
        use std::sync::LazyLock;

        use crate::host;
        use crate::kernels::{RUNS_ARGUMENT_BYTES, copy_runs_on_host};

        static KERNELS: LazyLock<Kernels> = LazyLock::new(|| {
            let mut functions = [CUfunction::default(); Kernel::NAMES.len()];
            // SAFETY: on this back end the host reaches all that a kernel would.
            functions[Kernel::Runs as usize] = unsafe {
                host::define_own_kernel(&RUNS_ARGUMENT_BYTES, |call| copy_runs_on_host(call.arguments))
            };
            functions[Kernel::Units as usize] = functions[Kernel::Runs as usize];
            Kernels { functions, multiprocessors: 1, witness: Default::default() }
        });
        &KERNELS
    }

    /// False once the context has been destroyed or reset, though it may have the same handle again.
    pub(super) fn are_loaded_in(&self, context: &Context) -> bool {
        self.witness.1.is_some() && context.buffer_id(self.witness.0) == self.witness.1
    }

    pub const fn function(&self, kernel: Kernel) -> CUfunction {
        self.functions[kernel as usize]
    }
}
