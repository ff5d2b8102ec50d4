//! Chooses the compilers that a user's header needs, and runs them.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use super::{
    compiler::{Compiler, Options, gpu_architecture},
    index::Index,
    nvcc, probe,
};
use crate::{Error, names, toolkit, types::Types};

/// What `nvcc` defines in every file, as far as a header of structs and declarations needs it.
const CUDA_KEYWORDS: &[&str] = &[
    "__host__=",
    "__device__=",
    "__global__=",
    "__constant__=",
    "__grid_constant__=",
    "__launch_bounds__(...)=",
    "__forceinline__=inline",
    "__align__(n)=__attribute__((aligned(n)))",
];

/// The macros by which a header can tell that nvcc reads it.
const NVCC_MACROS: [&str; 3] = ["__CUDACC__", "__NVCC__", "__CUDA_ARCH__"];

/// nvcc's default in CUDA 13.
const DEFAULT_ARCHITECTURE: u32 = 75;

/// A user's header, laid out.
pub struct Source {
    pub host: Types,
    /// `None` if device code sees what the host sees.
    pub device: Option<Types>,
    pub index: Index,
    /// Why the device's layout is unknown, if it is.
    pub note: Option<String>,
    /// The header and what it includes, but for the system's headers.
    pub files: Vec<PathBuf>,
}

impl Source {
    /// The C compiler is tried first, so that only a header that needs nvcc waits for it.
    pub fn read(header: &Path, options: &Options) -> Result<Self, Error> {
        fs::read(header).map_err(Error::at(header))?;
        let is_cuda = header.extension().is_some_and(|end| end == "cu" || end == "cuh");
        let mut reader = Reader { header, options: options.clone() };
        let (host, files) = match reader.in_either_language() {
            Ok(plain) => plain,
            Err(Error::Compile { compiler, path, output }) if is_cuda || names::mentions_cuda(&output) => {
                return reader.with_toolkit().map_err(|error| match error {
                    Error::Toolkit { .. } => {
                        Error::Compile { compiler, path, output: format!("{error}\n{output}") }
                    }
                    other => other,
                });
            }
            Err(error) => return Err(error),
        };
        if !files.iter().any(|file| tests_for_nvcc(file)) {
            return Ok(Self::new(host, None, files));
        }
        // Only nvcc compiles a CUDA file, but host code may include any other header without it.
        let host_macros = if is_cuda { &NVCC_MACROS[..2] } else { &[] };
        match reader.imitating(host_macros, &[]).or_else(|_| reader.with_toolkit()) {
            Ok(both) if is_cuda => Ok(both),
            Ok(both) => {
                Ok(Self { note: both.note, ..Self::new(host, both.device, [files, both.files].concat()) })
            }
            Err(error) => Ok(Self::new(host, None, files).without_device(&error)),
        }
    }

    fn new(host: Types, device: Option<Types>, files: Vec<PathBuf>) -> Self {
        Self { index: Index::new(&host), host, device, note: None, files }
    }

    fn without_device(self, cause: &Error) -> Self {
        Self { note: Some(format!("the device's layout was not compared: {cause}")), ..self }
    }
}

struct Reader<'a> {
    header: &'a Path,
    options: Options,
}

impl Reader<'_> {
    /// Many a `.h` is C++. If it compiles as neither, the language with fewer errors is taken to be its own.
    fn in_either_language(&mut self) -> Result<(Types, Vec<PathBuf>), Error> {
        let errors = |result: &Result<_, Error>| match result {
            Ok(_) => Some(0),
            Err(Error::Compile { output, .. }) => Some(output.matches("error").count()),
            Err(_) => None,
        };
        let first = self.plain(&[]);
        if self.options.cplusplus || errors(&first).is_none_or(|count| count == 0) {
            return first;
        }
        self.options.cplusplus = true;
        let second = self.plain(&[]);
        self.options.cplusplus = errors(&second).is_some() && errors(&second) < errors(&first);
        if self.options.cplusplus { second } else { first }
    }

    /// The types, and the files that they came from, by the C compiler alone.
    fn plain(&self, extra: &[OsString]) -> Result<(Types, Vec<PathBuf>), Error> {
        let keywords = CUDA_KEYWORDS.iter().map(|keyword| format!("-D{keyword}").into());
        let arguments = keywords.chain(extra.iter().chain(&self.options.arguments).cloned()).collect();
        let compiler = Compiler::new(self.header, &Options { arguments, ..self.options.clone() })?;
        // One type at least, or the compiler writes no debug information for an empty header.
        Ok((probe::lay_out(&compiler, "int layout_probe;\n")?, compiler.files()?))
    }

    /// Both layouts by the C compiler, with nvcc's macros defined. nvcc lays out device code by the host's rules.
    fn imitating(&self, host_macros: &[&str], extra: &[OsString]) -> Result<Source, Error> {
        let architecture =
            self.options.arguments.iter().rev().find_map(|argument| gpu_architecture(argument));
        let value = architecture.unwrap_or(DEFAULT_ARCHITECTURE).saturating_mul(10);
        let with = |macros: &[&str]| {
            let defines = macros.iter().map(|name| OsString::from(format!("-D{name}={value}")));
            self.plain(&defines.chain(extra.iter().cloned()).collect::<Vec<_>>())
        };
        let ((device, device_files), (host, files)) = (with(&NVCC_MACROS)?, with(host_macros)?);
        Ok(Source::new(host, Some(device), [files, device_files].concat()))
    }

    fn with_toolkit(&self) -> Result<Source, Error> {
        if self.options.target.is_none() {
            let (host, device, files) = nvcc::read(self.header, &self.options)?;
            return Ok(Source::new(host, Some(device), files));
        }
        // nvcc would need the other target's C library. Its vector types do not.
        let include = toolkit::include_folder()?;
        let extra = ["-isystem".into(), include.into(), "-include".into(), "vector_types.h".into()];
        let (host, files) = self.plain(&extra)?;
        if !files.iter().any(|file| tests_for_nvcc(file)) {
            return Ok(Source::new(host, None, files));
        }
        self.imitating(&[], &extra).or_else(|error| Ok(Source::new(host, None, files).without_device(&error)))
    }
}

/// A file that cannot be read might.
fn tests_for_nvcc(file: &Path) -> bool {
    fs::read(file).ok().is_none_or(|bytes| {
        let text = String::from_utf8_lossy(&bytes);
        NVCC_MACROS.iter().any(|name| text.contains(name))
    })
}
