//! Modules, functions and launches.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

const COUNT_PTX: &str = concat!(include_str!("count.ptx"), "\0");

pub fn load_kernel(scene: &Scene, ptx: &str, name: &CStr) -> (CUmodule, CUfunction) {
    let mut module = blank();
    let mut log = [0_u8; 1024];
    let code = load(&mut module, ptx, &mut log);
    assert_eq!(code, CUDA_SUCCESS, "cuModuleLoadDataEx: {:?}", CStr::from_bytes_until_nul(&log));
    scene.defer(move || call!(cuModuleUnload(module)));
    (module, get!(cuModuleGetFunction(_, module, name.as_ptr().cast())))
}

fn load(module: &mut CUmodule, ptx: &str, log: &mut [u8]) -> CUresult {
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    code!(cuModuleLoadDataEx(module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
}

/// Runs one block to its end.
pub fn launch(scene: &Scene, kernel: CUfunction, threads: usize, arguments: &mut [u64]) {
    let mut pointers: Vec<*mut c_void> =
        arguments.iter_mut().map(|value| std::ptr::from_mut(value).cast()).collect();
    let stream = scene.stream();
    call!(cuLaunchKernel(
        kernel,
        1,
        1,
        1,
        threads as u32,
        1,
        1,
        0,
        stream,
        pointers.as_mut_ptr(),
        null_mut()
    ));
    call!(cuStreamSynchronize(stream));
}

pub fn floats(scene: &Scene, count: usize) -> CUdeviceptr {
    scene.device(&vec![0; count * size_of::<f32>()])
}

pub fn read_floats(memory: CUdeviceptr, count: usize) -> Vec<f32> {
    download(memory, count * size_of::<f32>())
        .chunks(size_of::<f32>())
        .map(bytemuck::pod_read_unaligned)
        .collect()
}

fn count_kernel(scene: &Scene) -> CUfunction {
    load_kernel(scene, COUNT_PTX, c"count_from").1
}

#[track_caller]
fn assert_counts(scene: &Scene, kernel: CUfunction) {
    let out = floats(scene, 4);
    launch(scene, kernel, 3, &mut [out.0, 40]);
    assert_eq!(read_floats(out, 4), [40.0, 41.0, 42.0, 0.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_runs_with_its_arguments() {
    let scene = checks("cuModuleLoadDataEx cuModuleGetFunction cuLaunchKernel");
    assert_counts(&scene, count_kernel(&scene));
}

#[test]
#[ignore = "needs a GPU"]
fn bad_ptx_fills_the_error_log() {
    let _scene = checks("cuModuleLoadDataEx");
    let mut log = [0; 1024];
    let code = load(&mut blank(), &COUNT_PTX.replace("ret;", "no_such_instruction;"), &mut log);
    assert!(
        code == CUDA_ERROR_INVALID_PTX && log[0] != 0,
        "{code:?}: {:?}",
        CStr::from_bytes_until_nul(&log)
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_modules_variable_has_an_address_and_a_size() {
    let scene = checks("cuModuleGetGlobal");
    let (module, _) = load_kernel(&scene, COUNT_PTX, c"count_from");
    let mut bytes = 0;
    let address = get!(cuModuleGetGlobal(_, &mut bytes, module, c"spare".as_ptr().cast()));
    assert_eq!(bytes, 12);
    call!(cuMemsetD32(address, 7, 3));
}

#[test]
#[ignore = "needs a GPU"]
fn an_unknown_kernel_is_not_found() {
    let scene = checks("cuModuleGetFunction");
    let (module, _) = load_kernel(&scene, COUNT_PTX, c"count_from");
    assert_eq!(
        code!(cuModuleGetFunction(&mut blank(), module, c"absent".as_ptr().cast())),
        CUDA_ERROR_NOT_FOUND
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_knows_its_thread_limit() {
    let scene = checks("cuFuncGetAttribute");
    let kernel = count_kernel(&scene);
    assert_eq!(get!(cuFuncGetAttribute(_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel)), 96);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_lists_its_parameters() {
    let scene = checks("cuFuncGetParamInfo");
    let kernel = count_kernel(&scene);
    let mut offset = 0;
    let mut size = 0;
    call!(cuFuncGetParamInfo(kernel, 1, &raw mut offset, &raw mut size));
    assert_eq!((offset, size), (8, 8));
    assert_eq!(
        code!(cuFuncGetParamInfo(kernel, 2, &raw mut offset, &raw mut size)),
        CUDA_ERROR_INVALID_VALUE
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_carveout_reads_back() {
    let scene = checks("cuFuncSetAttribute");
    let kernel = count_kernel(&scene);
    let carveout = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
    let percentages = [0, 50, 100, -1];
    let found = percentages.map(|percentage| {
        call!(cuFuncSetAttribute(kernel, carveout, percentage));
        get!(cuFuncGetAttribute(_, carveout, kernel))
    });
    assert_eq!(found, percentages);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_runs_under_a_cache_hint() {
    let scene = scene();
    let kernel = count_kernel(&scene);
    call!(cuFuncSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_SHARED));
    assert_counts(&scene, kernel);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_runs_under_a_bank_hint() {
    let scene = scene();
    let kernel = count_kernel(&scene);
    call!(cuFuncSetSharedMemConfig(kernel, CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    assert_counts(&scene, kernel);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_node_runs_with_the_arguments_that_it_was_last_given() {
    let scene = checks("cuGraphAddKernelNode cuGraphExecKernelNodeSetParams");
    let out = floats(&scene, 2);
    let stream = scene.stream();
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    let func = count_kernel(&scene);
    let one = CUDA_KERNEL_NODE_PARAMS_v1 {
        gridDimX: 1,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimY: 1,
        blockDimZ: 1,
        ..Default::default()
    };
    let lists = [[&out.0, &40], [&out.0, &7]];
    let [first, second] = lists.each_ref().map(|list| CUDA_KERNEL_NODE_PARAMS_v1 {
        func,
        blockDimX: 2,
        kernelParams: HostPtrList(list.as_ptr().expose_provenance()),
        ..one
    });
    let node = get!(cuGraphAddKernelNode(_, graph, std::ptr::null(), 0, &first));
    let exec = make!(scene, cuGraphInstantiateWithFlags(_, graph, ULongLong(0)), cuGraphExecDestroy);
    for expected in [[40.0, 41.0], [7.0, 8.0]] {
        call!(cuGraphLaunch(exec, stream));
        call!(cuStreamSynchronize(stream));
        assert_eq!(read_floats(out, 2), expected);
        call!(cuGraphExecKernelNodeSetParams(exec, node, &second));
    }
}
