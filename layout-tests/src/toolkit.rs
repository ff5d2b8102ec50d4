//! Finds the CUDA toolkit's headers: the installed ones, or else those in NVIDIA's wheels.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use crate::{Error, Version, locate::locate, wheels};

const RELEASE: &str = "13.0.88";

/// The wheels with the headers, each with its hashes for x86-64 and aarch64.
const REQUIREMENTS: &str = include_str!("toolkit.txt");

pub struct Toolkit {
    pub include: PathBuf,
    pub version: Version,
}

impl Toolkit {
    pub fn find() -> Result<Self, Error> {
        let mut include = locate(&installed()?.map_or_else(fetch, Ok)?)?;
        let text = fs::read(&include).map_err(Error::at(&include))?;
        let text = String::from_utf8_lossy(&text);
        let version =
            text.lines().find_map(|line| line.strip_prefix("#define CUDA_VERSION")?.trim().parse().ok());
        let version = version.map(Version).ok_or_else(|| Error::NotCuda(include.clone()))?;
        include.pop();
        Ok(Self { include, version })
    }
}

/// The root of the toolkit of `NVCC`, `CUDA_PATH`, `CUDA_HOME`, the nvcc in `PATH`, or `/usr/local/cuda`.
fn installed() -> Result<Option<PathBuf>, Error> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let around = |program: &Path| {
        let places = [PathBuf::new()].into_iter().chain(env::split_paths(&path));
        let program = places.map(|folder| folder.join(program)).find(|program| program.is_file())?;
        Some(fs::canonicalize(program).ok()?.ancestors().nth(2)?.to_owned())
    };
    if let Some(chosen) = variable("NVCC") {
        let cause = format!("NVCC names {}, which is no file", chosen.display());
        return around(&chosen).map(Some).ok_or(Error::Toolkit { cause });
    }
    let nvcc = around(Path::new(&format!("nvcc{}", env::consts::EXE_SUFFIX)));
    let roots = [variable("CUDA_PATH"), variable("CUDA_HOME"), nvcc, Some("/usr/local/cuda".into())];
    Ok(roots.into_iter().flatten().find(|root| locate(root).is_ok()))
}

fn fetch() -> Result<PathBuf, Error> {
    // Only saves work: the folder appears by one rename, so a race between processes is harmless.
    static FETCHING: Mutex<()> = Mutex::new(());

    let _alone = FETCHING.lock().unwrap_or_else(PoisonError::into_inner);
    let cache = wheels::cache();
    let folder = cache.join(format!("toolkit-{RELEASE}"));
    if folder.is_dir() {
        return Ok(folder);
    }
    fs::create_dir_all(&cache).map_err(Error::at(&cache))?;
    let scratch = tempfile::tempdir_in(&cache).map_err(Error::at(&cache))?;
    eprintln!("fetching the headers of CUDA {RELEASE} into {}", folder.display());
    let unpacked = wheels::unpack(REQUIREMENTS, "x86_64", scratch.path()).map_err(|cause| {
        Error::Toolkit { cause: format!("none is installed, and pip cannot fetch them: {cause}") }
    })?;
    match fs::rename(unpacked.join("nvidia/cu13/include"), &folder) {
        Err(cause) if !folder.is_dir() => Err(Error::Io { path: folder, cause }),
        _ => Ok(folder),
    }
}
