//! The headers that the crate is checked against. Their licence forbids passing them on, so pip fetches them.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use crate::{Error, locate::locate, wheels};

/// One of NVIDIA's wheels that hold `cuda.h`. It is always the x86-64 Linux wheel, whatever the host.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pinned {
    /// The package's name.
    pub package: &'static str,
    /// The package's version, such as `12.8.90`.
    pub release: &'static str,
    /// The wheel's hash.
    pub sha256: &'static str,
}

/// The pinned headers, oldest first.
pub const PINNED: &[Pinned] = &[
    Pinned {
        package: "nvidia-cuda-runtime-cu11",
        release: "11.8.89",
        sha256: "92d04069a987e1fbc9213f8376d265df0f7bb42617d44f5eda1f496acea7f2d1",
    },
    Pinned {
        package: "nvidia-cuda-runtime-cu12",
        release: "12.0.146",
        sha256: "18c038592af387684812fa712642aa9a26c12da80acb488b6709f7cced147f71",
    },
    Pinned {
        package: "nvidia-cuda-runtime-cu12",
        release: "12.4.127",
        sha256: "64403288fa2136ee8e467cdc9c9427e0434110899d07c779f25b5c068934faa5",
    },
    Pinned {
        package: "nvidia-cuda-runtime-cu12",
        release: "12.8.90",
        sha256: "adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90",
    },
    Pinned {
        package: "nvidia-cuda-runtime-cu12",
        release: "12.9.79",
        sha256: "25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3",
    },
    Pinned {
        package: "nvidia-cuda-runtime",
        release: "13.0.96",
        sha256: "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
    },
    Pinned {
        package: "nvidia-cuda-runtime",
        release: "13.2.86",
        sha256: "3498247680dfddce31bad102af7e3e26fc795342a3cac64722bb0fa95e7f60f0",
    },
    Pinned {
        package: "nvidia-cuda-runtime",
        release: "13.5.76",
        sha256: "9b23c3a1cfd00e47ab730c5f74c5ae75521feb803bf4e65b7870e8b6bbff5f13",
    },
];

const FILES: [&str; 2] = ["cuda.h", "cudaTypedefs.h"];

impl Pinned {
    /// The last of [`PINNED`].
    pub const NEWEST: Self = PINNED[PINNED.len() - 1];

    /// The path of this release's `cuda.h`, which is fetched unless it is in the cache.
    ///
    /// The cache is `LAYOUT_TESTS_CACHE`, or else in Cargo's target folder if the program runs from there,
    /// or else in the user's cache folder. Threads and processes may share it.
    pub fn fetch(&self) -> Result<PathBuf, Error> {
        // Only saves work: each file appears by one rename, so a race between processes is harmless.
        static FETCHING: Mutex<()> = Mutex::new(());

        let cache = wheels::cache();
        let folder = cache.join(self.release);
        let complete = || FILES.iter().all(|file| folder.join(file).is_file());
        if !complete() {
            let _alone = FETCHING.lock().unwrap_or_else(PoisonError::into_inner);
            if !complete() {
                self.download(&cache, &folder)?;
            }
        }
        Ok(folder.join("cuda.h"))
    }

    fn download(&self, cache: &Path, folder: &Path) -> Result<(), Error> {
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        let scratch = tempfile::tempdir_in(cache).map_err(Error::at(cache))?;
        let requirement = format!("{}=={}", self.package, self.release);
        let list = format!("{requirement} --hash=sha256:{}\n", self.sha256);
        eprintln!("fetching {requirement} into {}", folder.display());
        let unpacked = wheels::unpack(&list, "x86_64", scratch.path()).map_err(|cause| Error::Fetch {
            requirement,
            cause,
            folder: folder.to_owned(),
        })?;

        let header = locate(&unpacked)?;
        for file in FILES {
            let path = folder.join(file);
            fs::rename(header.with_file_name(file), &path).map_err(Error::at(&path))?;
        }
        Ok(())
    }
}
