//! The check of all that `cuda-params` declares against one `cuda.h`.

mod constants;
mod exact;
mod functions;
mod measured;
mod show;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use cuda_params::raw::layout;
use exact::Comparison;

use crate::{
    Error, Report, Version,
    c::{self, Compiler, Options},
    locate::locate,
    types::Types,
};

/// A `cuda.h`, as the C compiler sees it.
#[derive(Debug)]
pub struct CudaHeader {
    path: PathBuf,
    version: Version,
    /// Whether `cudaTypedefs.h`, which gives functions their versions, lies beside it.
    has_typedefs: bool,
    types: Types,
    /// The values of the macros that the crate has, or might want, a constant for.
    macros: BTreeMap<String, i64>,
}

impl CudaHeader {
    /// Compiles the header at `path`: a `cuda.h`, an include folder or a toolkit root.
    ///
    /// With no `target` the compiler is `CC` or the system's; with a triple it is `CLANG` or `clang`.
    pub fn open(path: impl AsRef<Path>, target: Option<&str>) -> Result<Self, Error> {
        let path = locate(path.as_ref())?;
        let text = fs::read(&path).map_err(Error::at(&path))?;
        if !String::from_utf8_lossy(&text).contains("CUDA_VERSION") {
            return Err(Error::NotCuda(path));
        }

        let options = Options { target: target.map(str::to_owned), freestanding: true, ..Options::default() };
        let mut compiler = Compiler::new(&path, &options)?;
        let typedefs = path.with_file_name("cudaTypedefs.h");
        let has_typedefs = typedefs.is_file();
        if has_typedefs {
            // It includes <cuda.h>, which must not bring in another toolkit's.
            compiler.provide("cuda.h", "")?;
            compiler.include(&typedefs)?;
        }

        let preprocessed = compiler.preprocess(&functions::symbol_probe())?;
        let names: Vec<_> = constants::macros_of_interest(&preprocessed).chain(["CUDA_VERSION"]).collect();
        let values = compiler.evaluate(names.iter().map(|name| (Some(*name), name.to_string())))?;
        let macros: BTreeMap<_, _> =
            names.iter().zip(values).filter_map(|(name, value)| Some((name.to_string(), value?))).collect();
        let Some(version) =
            macros.get("CUDA_VERSION").and_then(|version| u32::try_from(*version).ok()).map(Version)
        else {
            return Err(Error::NotCuda(path));
        };

        let types = c::lay_out(&compiler, &functions::prototype_probes(&preprocessed))?;
        if types.named("CUresult").is_none() {
            return Err(Error::NotCuda(path));
        } else if version < Version::OLDEST {
            return Err(Error::TooOld { path, version });
        }
        Ok(Self { path, version, has_typedefs, types, macros })
    }

    /// Compares every mirror, constant and function with the header, and the header with them.
    pub fn check(&self) -> Report {
        let mut report =
            Report { header: self.path.clone(), version: Some(self.version), ..Report::default() };
        for mirror in layout::mirrors() {
            if self.types.record(mirror.layout.name).is_some() {
                report.found(mirror.layout.name, mirror.since);
            } else if !report.expects(mirror.since) {
                continue;
            }
            self.comparison().block(&mirror.layout, &mut report);
        }
        self.check_constants(&mut report);
        self.check_functions(&mut report);
        report
    }

    fn comparison(&self) -> Comparison<'_> {
        Comparison { types: &self.types }
    }

    fn unknown_block(&self, name: &str) -> Error {
        let known: Vec<_> = layout::mirrors()
            .map(|mirror| mirror.layout.name)
            .filter(|name| self.types.record(name).is_some())
            .collect();
        Error::UnknownBlock { path: self.path.clone(), name: name.into(), known: known.join(", ") }
    }
}
