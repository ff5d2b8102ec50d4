//! The host back end as a driver's symbols, for `host_library.rs`.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;
use std::sync::{LazyLock, Mutex, PoisonError};

use cuda_params::driver::{Driver, Signature};
use cuda_params::host;
use cuda_params::raw::*;

use super::{driver, send, unnoticed};
use crate::message::{HOST, Message};

/// The functions whose signature in the table is exported with `_v2`.
const SECOND_FORMS: &str = "cuDeviceTotalMem cuDevicePrimaryCtxRelease cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxReset
    cuCtxCreate cuCtxDestroy cuCtxPushCurrent cuCtxPopCurrent cuMemGetInfo cuMemAlloc cuMemAllocPitch cuMemFree
    cuMemAllocHost cuMemGetAddressRange cuMemcpyHtoD cuMemcpyHtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyDtoD
    cuMemcpyDtoDAsync cuMemcpyHtoA cuMemcpyHtoAAsync cuMemcpyAtoH cuMemcpyAtoHAsync cuMemcpyDtoA cuMemcpyAtoD cuMemcpyAtoA
    cuMemcpy2D cuMemcpy2DUnaligned cuMemcpy2DAsync cuMemcpy3D cuMemcpy3DAsync cuMemsetD8 cuMemsetD16 cuMemsetD32
    cuMemsetD2D8 cuMemsetD2D16 cuMemsetD2D32 cuArrayCreate cuArray3DCreate cuArrayGetDescriptor cuArray3DGetDescriptor
    cuStreamDestroy cuStreamWaitValue32 cuStreamWriteValue32 cuStreamBeginCapture cuEventDestroy cuDeviceGetUuid
    cuMemHostRegister cuStreamGetCaptureInfo";

/// The back end refuses the functions that start so. They are left out, so that they are named.
const FOR_KERNELS: [&str; 5] = ["cuModule", "cuFunc", "cuLaunch", "cuGraphAddKernel", "cuGraphExecKernel"];

pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os(HOST).is_some());
    *IS_ON
}

fn symbol(signature: &Signature) -> String {
    let is_second = SECOND_FORMS.split_whitespace().any(|name| name == signature.method);
    format!("{}{}", signature.method, if is_second { "_v2" } else { "" })
}

/// The function behind a symbol, or null. The back end has one default stream, which the per-thread forms use too.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuda_params_watch_host_function(name: *const c_char) -> *const c_void {
    static SYMBOLS: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
        host::stage_pageable_copies();
        let is_served =
            |signature: &&Signature| !FOR_KERNELS.iter().any(|start| signature.method.starts_with(start));
        Driver::SIGNATURES
            .iter()
            .filter(is_served)
            .map(|signature| (symbol(signature), signature.method))
            .collect()
    });
    // SAFETY: the host library passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    match name.trim_end_matches("_ptds").trim_end_matches("_ptsz") {
        "cuGetProcAddress" => look_up as _,
        "cuGetProcAddress_v2" => look_up_with_status as _,
        "cuGetErrorName" | "cuGetErrorString" => error_name as _,
        name => {
            let method = SYMBOLS.iter().find(|(symbol, _)| symbol == name);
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
    if NAMED.lock().unwrap_or_else(PoisonError::into_inner).insert(name.addr()) {
        // SAFETY: the host library passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into();
        unnoticed(|| send::message(&Message::Unsupported(name)));
    }
    CUDA_ERROR_NOT_SUPPORTED
}

/// `cuGetProcAddress`. A function that the table lacks is found by its bare name, and is not supported when called.
unsafe extern "C" fn look_up(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    _flags: u64,
) -> CUresult {
    if name.is_null() || found.is_null() {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // SAFETY: the program passes a C string.
    let (name, version) = (unsafe { CStr::from_ptr(name) }.to_string_lossy(), version.cast_unsigned());
    let mut known = Driver::SIGNATURES.iter().filter(|signature| signature.name() == name).peekable();
    let symbol = match known.peek() {
        None if name == "cuGetProcAddress" && version >= 12000 => Some(format!("{name}_v2")),
        None => Some(name.to_string()),
        Some(_) => known
            .find(|known| (known.version..known.replaced.unwrap_or(u32::MAX)).contains(&version))
            .map(symbol),
    };
    let symbol = symbol.and_then(|symbol| CString::new(symbol).ok());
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

#[test]
fn each_symbol_is_one_of_the_host_librarys() {
    let all = BTreeSet::from_iter(include_str!("../symbols.txt").split_whitespace());
    assert!(Driver::SIGNATURES.iter().all(|signature| all.contains(&*symbol(signature))));
    assert!(super::calls::FORMS.iter().all(|form| all.contains(form.symbol)));
}
