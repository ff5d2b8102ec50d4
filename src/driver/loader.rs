//! Finds the installed driver and fills the table from it.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::error::DriverError;
use super::functions::Driver;
use crate::raw::{CUDA_ERROR_NOT_FOUND, CUDA_SUCCESS, CUresult};

// The unversioned `libcuda.so` is left out: toolkits ship a stub under that name.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// `cuGetProcAddress` as exported under its bare name since CUDA 11.3.
type GetProcAddress = unsafe extern "system" fn(*const c_char, *mut *mut c_void, i32, u64) -> CUresult;
/// Asks for the functions in which stream 0 is the legacy default stream.
const LEGACY_STREAM: u64 = 1;

impl Driver {
    /// The installed GPU driver, loaded and initialised on first use.
    ///
    /// # Errors
    /// [`DriverError::MissingLibrary`] if there is no driver, and the code of `cuInit` if there is no GPU.
    #[doc(alias("cuInit"))]
    pub fn load() -> Result<&'static Self, DriverError> {
        static DRIVER: OnceLock<Result<Driver, DriverError>> = OnceLock::new();
        DRIVER.get_or_init(open).as_ref().map_err(|error| *error)
    }
}

fn open() -> Result<Driver, DriverError> {
    // SAFETY: the driver's initialisers have no preconditions.
    let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        DriverError::MissingLibrary { reason: format!("cannot load {LIBRARY} ({cause})").leak() }
    })?;
    // Leaked so that the function pointers stay valid for the life of the process.
    let library: &Library = Box::leak(Box::new(library));
    // SAFETY: this is the symbol's signature in every driver that exports it.
    let get = *unsafe { library.get::<GetProcAddress>(c"cuGetProcAddress") }
        .map_err(|_| DriverError::MissingFunction { function: "cuGetProcAddress", since: 11030 })?;

    let find = |name: &str, version: u32| {
        let name = CString::new(name).unwrap_or_default();
        let mut address = ptr::null_mut();
        // SAFETY: `name` is a C string and `address` is writable.
        let code = unsafe { get(name.as_ptr(), &mut address, version.cast_signed(), LEGACY_STREAM) };
        if code == CUDA_SUCCESS { address } else { ptr::null_mut() }
    };
    let mut newest = 0;
    // SAFETY: this is the function's only signature, and it only writes the version.
    unsafe {
        let get_version =
            library.get::<unsafe extern "system" fn(*mut i32) -> CUresult>(c"cuDriverGetVersion");
        DriverError::check(
            "cuDriverGetVersion",
            get_version.map_or(CUDA_ERROR_NOT_FOUND, |call| call(&mut newest)),
        )?;
    }
    // A driver that is asked for a version beyond its own may answer with an older signature.
    let find =
        |name, version| if version <= newest.cast_unsigned() { find(name, version) } else { ptr::null_mut() };
    // SAFETY: the driver returns the signature of the version asked for, and `layout-tests` holds
    // each signature in the table against that version's typedef.
    let driver = unsafe { Driver::resolve(find) };
    // SAFETY: zero is the only valid argument.
    unsafe { driver.cuInit(0)? };
    Ok(driver)
}
