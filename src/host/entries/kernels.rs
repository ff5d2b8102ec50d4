//! Modules and kernels, which the back end says that it cannot run.

use crate::driver::Driver;
use crate::host::boundary::serve;
use crate::raw::{CUDA_ERROR_NOT_SUPPORTED, CUmodule, CUresult};

/// Each letter stands for the type of one argument.
macro_rules! unsupported {
    ($($argument:ident)*) => {{
        extern "system" fn refuse<$($argument),*>($(_: $argument),*) -> CUresult {
            serve(|state| state.current_if_any().and(Err(CUDA_ERROR_NOT_SUPPORTED)))
        }
        Some(refuse)
    }};
}

extern "system" fn unload(_: CUmodule) -> CUresult {
    serve(|state| state.refuse_if_restricted(state.current_if_any()?).and(Err(CUDA_ERROR_NOT_SUPPORTED)))
}

pub(super) fn install(driver: &mut Driver, version: u32) {
    driver.cuModuleLoadDataEx = unsupported!(A B C D E);
    driver.cuModuleUnload = Some(unload);
    driver.cuModuleGetFunction = unsupported!(A B C);
    driver.cuModuleGetGlobal = unsupported!(A B C D);
    driver.cuFuncGetAttribute = unsupported!(A B C);
    if version >= 12040 {
        driver.cuFuncGetParamInfo = unsupported!(A B C D);
    }
    driver.cuFuncSetAttribute = unsupported!(A B C);
    driver.cuFuncSetCacheConfig = unsupported!(A B);
    driver.cuFuncSetSharedMemConfig = unsupported!(A B);
    driver.cuGraphAddKernelNode = unsupported!(A B C D E);
    driver.cuGraphExecKernelNodeSetParams = unsupported!(A B C);
    driver.cuLaunchKernel = unsupported!(A B C D E F G H I J K);
}
