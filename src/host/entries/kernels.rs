//! Modules and kernels, of which the back end runs only those that have been defined for it.

use std::ffi::c_void;
use std::sync::Arc;

use super::graphs::{add_node, set_work};
use crate::driver::Driver;
use crate::host::boundary::{Argument, In, Out, serve};
use crate::host::kernel::{Definition, Launch, has_kernels};
use crate::host::state::State;
use crate::host::work::Work;
use crate::host::{Answer, require};
use crate::raw::*;

/// Every image is this one module, which has all the kernels that are defined.
const MODULE: CUmodule = CUmodule(1);

fn supported(state: &mut State) -> Answer {
    state.current_if_any()?;
    if has_kernels() { Ok(()) } else { Err(CUDA_ERROR_NOT_SUPPORTED) }
}

fn launch(state: &mut State, block: &CUDA_KERNEL_NODE_PARAMS_v1) -> Answer<Work> {
    let kernel = Definition::behind(block.func)?;
    // SAFETY: the entry's caller vouches for the list, and for an argument of the kernel's size at each address in it.
    let argument = |(index, &bytes)| unsafe {
        let address = In::<usize>::from_raw(HostPtr(block.kernelParams.0).as_ptr()).at(index)?;
        Ok(std::slice::from_raw_parts(HostPtr(address).as_ptr::<u8>(), bytes).to_vec())
    };
    let launch = Launch {
        grid: [block.gridDimX, block.gridDimY, block.gridDimZ],
        block: [block.blockDimX, block.blockDimY, block.blockDimZ],
        shared_bytes: block.sharedMemBytes,
        arguments: kernel.argument_bytes.iter().enumerate().map(argument).collect::<Answer<_>>()?,
        blocks: state.allocations.live.values().map(|each| Arc::downgrade(&each.value.block)).collect(),
        kernel,
    };
    require(!launch.grid.contains(&0) && !launch.block.contains(&0))?;
    Ok(Work::Launch(Arc::new(launch)))
}

mod defined {
    use super::*;

    entries! {
        fn cuModuleLoadDataEx(
            state,
            module: Out<CUmodule>,
            _image: In<c_void>,
            _count: u32,
            _options: Out<CUjit_option>,
            _values: Out<*mut c_void>
        ) {
            supported(state).and_then(|()| module.set(MODULE))
        }

        fn cuModuleGetFunction(state, function: Out<CUfunction>, module: CUmodule, name: In<Char>) {
            supported(state).and(require(module == MODULE))?;
            let letters = (0..).map(|index| name.at(index).map(bytemuck::cast)).take_while(|letter| *letter != Ok(0));
            function.set(Definition::handle_of(&letters.collect::<Answer<Vec<u8>>>()?).ok_or(CUDA_ERROR_NOT_FOUND)?)
        }

        fn cuLaunchKernel(
            state,
            func: CUfunction,
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            stream: CUstream,
            arguments: Out<*mut c_void>,
            _extra: Out<*mut c_void>
        ) {
            state.current_if_any()?;
            let block = CUDA_KERNEL_NODE_PARAMS_v1 {
                func, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
                kernelParams: HostPtrList(arguments.address()),
                ..Default::default()
            };
            let work = launch(state, &block)?;
            state.submit(stream, work)
        }

        fn cuGraphAddKernelNode(
            state,
            node: Out<CUgraphNode>,
            graph: CUgraph,
            after: In<CUgraphNode>,
            count: usize,
            block: In<CUDA_KERNEL_NODE_PARAMS_v1>
        ) {
            state.current_if_any()?;
            let work = launch(state, &block.get()?)?;
            node.make(|| add_node(state, graph, &after, count, work))
        }

        fn cuGraphExecKernelNodeSetParams(state, exec: CUgraphExec, node: CUgraphNode, block: In<CUDA_KERNEL_NODE_PARAMS_v1>) {
            state.current_if_any()?;
            let work = launch(state, &block.get()?)?;
            set_work(state, exec, node, work)
        }
    }
}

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
    defined::install(driver, version);
    driver.cuModuleUnload = Some(unload);
    driver.cuModuleGetGlobal = unsupported!(A B C D);
    driver.cuFuncGetAttribute = unsupported!(A B C);
    if version >= 12040 {
        driver.cuFuncGetParamInfo = unsupported!(A B C D);
    }
    driver.cuFuncSetAttribute = unsupported!(A B C);
    driver.cuFuncSetCacheConfig = unsupported!(A B);
    driver.cuFuncSetSharedMemConfig = unsupported!(A B);
}
