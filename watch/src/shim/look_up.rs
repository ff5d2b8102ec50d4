//! `cuGetProcAddress`, through which the CUDA runtime and most libraries get the driver's functions.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use cuda_params::raw::{CUDA_ERROR_NOT_FOUND, CUDA_SUCCESS, CUresult};

use super::calls::EXPORTS;
use super::driver::Function;
use super::symbol::Symbol;
use super::{catching_panics, turn_off};

/// The newest release that `symbols.txt` covers.
const NEWEST_KNOWN: i32 = 13050;
/// The release that brought the per-thread forms. A driver may give them for an older version too.
const PER_THREAD_SINCE: i32 = 7000;

type LookUp = unsafe extern "C" fn(*const c_char, *mut *const c_void, i32, u64) -> CUresult;

// SAFETY: this is its signature.
static LOOK_UP: Function<LookUp> = unsafe { Function::named("cuGetProcAddress\0") };

fn export(symbol: &str) -> Option<*const c_void> {
    match symbol {
        "cuGetProcAddress" => Some(cuGetProcAddress as _),
        "cuGetProcAddress_v2" => Some(cuGetProcAddress_v2 as _),
        _ => EXPORTS.iter().copied().flatten().find(|export| export.0 == symbol).map(|export| export.1),
    }
}

/// The stand-in's form of a function that the driver has given: the one for which the driver gives the same function.
fn substitute(name: &CStr, found: *const c_void, version: i32) -> Option<*const c_void> {
    let look_up = LOOK_UP.get()?;
    let text = name.to_str().ok()?;
    let forms = Symbol::named(text).iter().filter(|form| form.version <= version.max(PER_THREAD_SINCE));
    let mut exports = forms.filter_map(|form| Some((form, export(form.text)?))).peekable();
    exports.peek()?;
    let same = exports.find(|(form, _)| {
        let mut theirs = null();
        // SAFETY: the name is a C string, and the call writes only the address.
        unsafe {
            look_up(name.as_ptr(), &mut theirs, form.version, form.flags()) == CUDA_SUCCESS && theirs == found
        }
    });
    // A wait that went unseen would make right programs look wrong.
    if same.is_none() && version > NEWEST_KNOWN {
        turn_off(format!("it uses a form of {text} that is newer than this watcher"));
    }
    same.map(|(_, export)| export)
}

/// # Safety
/// The driver has just answered these arguments with `result`.
unsafe fn answer(result: CUresult, name: *const c_char, found: *mut *const c_void, version: i32) -> CUresult {
    // SAFETY: on success, the driver has taken the name for a C string, and has written to `found`.
    unsafe {
        if result == CUDA_SUCCESS && !name.is_null() && !found.is_null() && !found.read().is_null() {
            *found = catching_panics(|| substitute(CStr::from_ptr(name), *found, version))
                .flatten()
                .unwrap_or(*found);
        }
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetProcAddress(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
) -> CUresult {
    let Some(function) = LOOK_UP.get() else { return CUDA_ERROR_NOT_FOUND };
    // SAFETY: the program vouches for its arguments.
    unsafe { answer(function(name, found, version, flags), name, found, version) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetProcAddress_v2(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
    status: *mut c_void,
) -> CUresult {
    type WithStatus =
        unsafe extern "C" fn(*const c_char, *mut *const c_void, i32, u64, *mut c_void) -> CUresult;
    // SAFETY: this is its signature.
    static DRIVERS: Function<WithStatus> = unsafe { Function::named("cuGetProcAddress_v2\0") };
    let Some(function) = DRIVERS.get() else { return CUDA_ERROR_NOT_FOUND };
    // SAFETY: the program vouches for its arguments.
    unsafe { answer(function(name, found, version, flags, status), name, found, version) }
}

#[test]
fn a_watched_function_is_watched_in_every_form_but_those_of_the_old_abi() {
    use super::symbol::name_of;

    for (symbol, _) in EXPORTS.iter().copied().flatten() {
        let forms = Symbol::named(name_of(symbol));
        // That one is not in `cuda.h`.
        assert!(forms.iter().any(|form| form.text == *symbol) || symbol.ends_with("EglFrame"), "{symbol}");
        let has_new_abi = forms.iter().any(|form| form.version >= 3020 && form.text.ends_with("_v2"));
        for form in forms.iter().filter(|form| form.version >= 3020 || !has_new_abi) {
            assert!(export(form.text).is_some(), "{}", form.text);
        }
    }
}
