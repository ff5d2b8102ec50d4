//! The folder that goes first on the program's library path.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cuda_params_watch::names::{DRIVER, WATCHED};
use tempfile::TempDir;

use super::{Failure, failed};

/// The name that some programs try first.
const UNVERSIONED: &str = "libcuda.so";

/// Holds the stand-in, and what it stands in for.
pub fn make(is_host: bool) -> Result<TempDir, Failure> {
    let driver = (!is_host).then(installed_driver).transpose();
    let driver = driver.map_err(failed("no CUDA driver (--host needs none)"))?;
    let fill = || {
        let folder = tempfile::Builder::new().prefix("cuda-params-watch-").tempdir()?;
        check_usable(folder.path())?;
        let path = |name| folder.path().join(name);
        fs::write(path(DRIVER), include_bytes!(env!("STAND_IN")))?;
        symlink(DRIVER, path(UNVERSIONED))?;
        match driver {
            Some(driver) => symlink(driver, path(WATCHED)),
            None => fs::write(path(WATCHED), include_bytes!(env!("HOST_LIBRARY"))),
        }
        .map(|()| folder)
    };
    fill().map_err(failed(format!(
        "cannot use {}, so set TMPDIR to another folder",
        std::env::temp_dir().display()
    )))
}

fn check_usable(folder: &Path) -> std::io::Result<()> {
    let name = CString::new(folder.as_os_str().as_bytes())?;
    let mut info = std::mem::MaybeUninit::<libc::statvfs>::zeroed();
    // SAFETY: the name is a C string, and zeros are a value of the struct that the call fills.
    let flags = unsafe {
        libc::statvfs(name.as_ptr(), info.as_mut_ptr());
        info.assume_init().f_flag
    };
    if flags & libc::ST_NOEXEC != 0 {
        Err(std::io::Error::other("it is mounted with noexec"))
    } else if name.as_bytes().iter().any(|byte| b":;$".contains(byte)) {
        Err(std::io::Error::other("a library path cannot hold `:`, `;` or `$`"))
    } else {
        Ok(())
    }
}

/// The file that the loader would give the program.
fn installed_driver() -> Result<PathBuf, String> {
    let name = CString::new(DRIVER).unwrap_or_default();
    let mut folder = [0 as c_char; libc::PATH_MAX as usize + 1];
    // SAFETY: the driver's initialisers have no preconditions. The loader writes a C string of at most a path's length,
    // and has an error's text after a failure.
    let folder = unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() || libc::dlinfo(library, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) != 0 {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        CStr::from_ptr(folder.as_ptr())
    };
    Path::new(OsStr::from_bytes(folder.to_bytes()))
        .join(DRIVER)
        .canonicalize()
        .map_err(|error| error.to_string())
}
