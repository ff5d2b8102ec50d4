//! Finds nvcc: the installed one, or else the one in NVIDIA's wheels.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use crate::{Error, locate::locate, wheels};

const RELEASE: &str = "13.0.88";

/// nvcc and what it needs, each with the hashes of its wheels for x86-64 and aarch64.
const REQUIREMENTS: &str = include_str!("toolkit.txt");

/// `NVCC`, or the nvcc of `CUDA_PATH`, `CUDA_HOME`, `PATH` or `/usr/local/cuda`, or else a fetched one.
pub fn nvcc() -> Result<PathBuf, Error> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let path = variable("PATH").unwrap_or_default();
    if let Some(chosen) = variable("NVCC").map(PathBuf::from) {
        let mut places = [PathBuf::new()].into_iter().chain(env::split_paths(&path));
        let found = places.find_map(|folder| Some(folder.join(&chosen)).filter(|program| program.is_file()));
        return found.ok_or_else(|| Error::Toolkit {
            cause: format!("NVCC names {}, which is no file", chosen.display()),
        });
    }
    let roots =
        ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(variable).map(|root| Path::new(&root).join("bin"));
    let folders = roots.chain(env::split_paths(&path)).chain(["/usr/local/cuda/bin".into()]);
    let name = format!("nvcc{}", env::consts::EXE_SUFFIX);
    folders.map(|folder| folder.join(&name)).find(|program| program.is_file()).map_or_else(fetch, Ok)
}

/// The folder of the headers that come with [`nvcc`].
pub fn include_folder() -> Result<PathBuf, Error> {
    let program = nvcc()?;
    let program = fs::canonicalize(&program).map_err(Error::at(&program))?;
    let mut header = locate(program.ancestors().nth(2).unwrap_or(&program))?;
    header.pop();
    Ok(header)
}

fn fetch() -> Result<PathBuf, Error> {
    // Only saves work: the folder appears by one rename, so a race between processes is harmless.
    static FETCHING: Mutex<()> = Mutex::new(());

    let _alone = FETCHING.lock().unwrap_or_else(PoisonError::into_inner);
    let cache = wheels::cache();
    let folder = cache.join(format!("nvcc-{RELEASE}"));
    let program = folder.join("bin/nvcc");
    if program.is_file() {
        return Ok(program);
    } else if !cfg!(target_os = "linux") {
        return Err(Error::Toolkit {
            cause: "none is installed, and its wheels are fetched only on Linux".into(),
        });
    }
    fs::create_dir_all(&cache).map_err(Error::at(&cache))?;
    let scratch = tempfile::tempdir_in(&cache).map_err(Error::at(&cache))?;
    eprintln!("fetching nvcc {RELEASE} into {}", folder.display());
    let unpacked = wheels::unpack(REQUIREMENTS, env::consts::ARCH, scratch.path()).map_err(|cause| {
        Error::Toolkit { cause: format!("none is installed, and pip cannot fetch it: {cause}") }
    })?;
    match fs::rename(unpacked.join("nvidia/cu13"), &folder) {
        Err(cause) if !program.is_file() => Err(Error::Io { path: folder, cause }),
        _ => Ok(program),
    }
}
