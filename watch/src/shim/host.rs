//! The host back end as a driver's symbols, for `host_library.rs`.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, PoisonError};

use cuda_params::driver::{Driver, DriverError, SIGNATURES, Signature};
use cuda_params::host;
use cuda_params::raw::*;

use super::arguments::Given;
use super::symbol::Symbol;
use super::{IS_INSIDE, driver, send, unnoticed};
use crate::message::Message;

/// The back end refuses the functions that start so. They are left out, so that they are named.
const FOR_KERNELS: [&str; 5] = ["cuModule", "cuFunc", "cuLaunch", "cuGraphAddKernel", "cuGraphExecKernel"];

pub fn is_on() -> bool {
    send::shared().is_host.load(Relaxed) != 0
}

/// The symbol that has this signature.
fn symbol(signature: &Signature) -> Option<&'static str> {
    Symbol::find(signature.name(), signature.version.cast_signed(), 0).map(|symbol| symbol.text)
}

/// The function behind a symbol, or null. The back end has one default stream, which the per-thread forms use too.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuda_params_watch_host_function(name: *const c_char) -> *const c_void {
    static SYMBOLS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        host::stage_pageable_copies();
        let is_served =
            |signature: &&Signature| !FOR_KERNELS.iter().any(|start| signature.method.starts_with(start));
        SIGNATURES
            .iter()
            .filter(is_served)
            .filter_map(|signature| Some((symbol(signature)?, signature.method)))
            .collect()
    });
    // SAFETY: the host library passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    match name.trim_end_matches("_ptds").trim_end_matches("_ptsz") {
        "cuGetProcAddress" => look_up as _,
        "cuGetProcAddress_v2" => look_up_with_status as _,
        "cuGetErrorName" | "cuGetErrorString" => error_name as _,
        "cuCtxCreate_v3" => create_context_with_affinity as _,
        "cuCtxCreate_v4" => create_context_with_parameters as _,
        "cuCtxSynchronize_v2" => synchronize_context as _,
        "cuCtxGetDevice_v2" => device_of_context as _,
        "cuStreamGetCaptureInfo_v3" => capture_info_with_edges as _,
        "cuEventElapsedTime_v2" => host::driver().address("cuEventElapsedTime").unwrap_or(null()),
        name => {
            let method = SYMBOLS.iter().find(|(symbol, _)| *symbol == name);
            // As in a real driver, a form that was replaced is still exported.
            let drivers = [host::driver(), host::driver_of_version(12090)];
            method
                .and_then(|(_, method)| drivers.iter().find_map(|driver| driver.address(method)))
                .unwrap_or(null())
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuda_params_watch_unsupported(name: *const c_char) -> CUresult {
    static NAMED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    // The watcher's own questions are not the program's.
    const ASKED: [&CStr; 5] = [
        c"cuFuncGetParamInfo",
        c"cuKernelGetParamInfo",
        c"cuFuncGetAttribute",
        c"cuKernelGetAttribute",
        c"cuStreamGetCtx_v2",
    ];
    // SAFETY: the host library passes a C string.
    let text = unsafe { CStr::from_ptr(name) };
    if !(IS_INSIDE.get() && ASKED.contains(&text))
        && NAMED.lock().unwrap_or_else(PoisonError::into_inner).insert(name.addr())
    {
        unnoticed(|| send::message(&Message::Unsupported(text.to_string_lossy().into())));
    }
    CUDA_ERROR_NOT_SUPPORTED
}

/// `cuGetProcAddress`. A function that the back end lacks is found too, and is not supported when called.
unsafe extern "C" fn look_up(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
) -> CUresult {
    if name.is_null() || found.is_null() {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // SAFETY: the program passes a C string.
    let symbol = Symbol::find(&unsafe { CStr::from_ptr(name) }.to_string_lossy(), version, flags);
    let symbol = symbol.and_then(|symbol| CString::new(symbol.text).ok());
    let function = symbol.map_or(null(), |symbol| driver::address(&symbol).cast_const());
    // SAFETY: the program passes a place for the address.
    unsafe { found.write(function) };
    if function.is_null() { CUDA_ERROR_NOT_FOUND } else { CUDA_SUCCESS }
}

/// `cuGetProcAddress_v2`, which tells of a missing function by its status.
unsafe extern "C" fn look_up_with_status(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
    status: *mut u32,
) -> CUresult {
    // SAFETY: the program passes the same as for `look_up`, and null or a place for the status.
    unsafe {
        let result = look_up(name, found, version, flags);
        status.as_mut().into_iter().for_each(|status| *status = (result != CUDA_SUCCESS).into());
        if result == CUDA_ERROR_NOT_FOUND { CUDA_SUCCESS } else { result }
    }
}

unsafe extern "C" fn error_name(code: CUresult, text: *mut *const c_char) -> CUresult {
    static NAMES: LazyLock<Vec<(u32, CString)>> = LazyLock::new(|| {
        CUresult::CONSTANTS
            .iter()
            .map(|constant| (constant.value, CString::new(constant.name).unwrap_or_default()))
            .collect()
    });
    let name = NAMES.iter().find(|(value, _)| *value == code.0).map(|(_, name)| name.as_ptr());
    // SAFETY: the program passes null or a place for the text.
    let Some(text) = (unsafe { text.as_mut() }) else { return CUDA_ERROR_INVALID_VALUE };
    *text = name.unwrap_or(null());
    name.map_or(CUDA_ERROR_INVALID_VALUE, |_| CUDA_SUCCESS)
}

// The newer forms of functions that the crate's table has in an older one. The program vouches for their arguments.

fn code(result: Result<(), DriverError>) -> CUresult {
    result.map_or_else(|error| error.code().unwrap_or(CUDA_ERROR_NOT_SUPPORTED), |()| CUDA_SUCCESS)
}

unsafe extern "C" fn create_context_with_affinity(
    made: *mut CUcontext,
    _affinities: *const c_void,
    count: i32,
    flags: ContextFlags,
    device: CUdevice,
) -> CUresult {
    if count != 0 {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    // SAFETY: `made` is null or writable.
    code(unsafe { host::driver().cuCtxCreate(made, flags, device) })
}

/// The parameters start with a list of affinities and its length, and then lead to those of a graphics context.
unsafe extern "C" fn create_context_with_parameters(
    made: *mut CUcontext,
    parameters: Given<[usize; 3]>,
    flags: ContextFlags,
    device: CUdevice,
) -> CUresult {
    let [affinities, _, graphics] = parameters.get().unwrap_or_default();
    // SAFETY: `made` is null or writable.
    unsafe { create_context_with_affinity(made, null(), (affinities | graphics != 0).into(), flags, device) }
}

/// Null stands for the current context.
fn within(context: CUcontext, call: impl FnOnce(&Driver) -> Result<(), DriverError>) -> CUresult {
    let driver = host::driver();
    if context.0 == 0 {
        return code(call(driver));
    }
    // SAFETY: the back end looks the handle up, and the pop undoes the push.
    code(unsafe {
        driver
            .cuCtxPushCurrent(context)
            .and_then(|()| call(driver).and(driver.cuCtxPopCurrent(&mut CUcontext(0))))
    })
}

extern "C" fn synchronize_context(context: CUcontext) -> CUresult {
    // SAFETY: the call has no arguments.
    within(context, |driver| unsafe { driver.cuCtxSynchronize() })
}

unsafe extern "C" fn device_of_context(device: *mut CUdevice, context: CUcontext) -> CUresult {
    // SAFETY: `device` is null or writable.
    within(context, |driver| unsafe { driver.cuCtxGetDevice(device) })
}

unsafe extern "C" fn capture_info_with_edges(
    stream: CUstream,
    status: *mut CUstreamCaptureStatus,
    id: *mut u64,
    graph: *mut CUgraph,
    nodes: *mut *const CUgraphNode,
    edges: *mut c_void,
    count: *mut usize,
) -> CUresult {
    if !edges.is_null() {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    // SAFETY: each output is null or writable.
    code(unsafe { host::driver().cuStreamGetCaptureInfo(stream, status, id, graph, nodes, count) })
}

#[test]
fn each_signature_has_a_symbol_of_its_version() {
    for signature in SIGNATURES {
        let symbol = Symbol::find(signature.name(), signature.version.cast_signed(), 0);
        assert_eq!(
            symbol.map(|symbol| symbol.version.cast_unsigned()),
            Some(signature.version),
            "{}",
            signature.method
        );
    }
}
