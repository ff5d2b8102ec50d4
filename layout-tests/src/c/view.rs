//! One reading of a file: in one dialect, and for the host or for one kind of device.
//!
//! nvcc lays out device code by the host's rules, so only macros set the two apart.

use std::{ffi::OsString, path::Path};

use super::{
    compiler::{Compiler, Options, PROBE_FILE, gpu_architecture},
    index::Index,
    outline::Outline,
};
use crate::{Error, toolkit::Toolkit, types::Types};

/// What nvcc defines in every file, as far as declarations need it.
const CUDA_KEYWORDS: &[&str] = &[
    "__host__=",
    "__device__=__attribute__((device))",
    "__global__=__attribute__((global))",
    "__constant__=",
    "__shared__=",
    "__managed__=",
    "__grid_constant__=",
    "__launch_bounds__(...)=",
    "__forceinline__=inline",
    "__align__(n)=__attribute__((aligned(n)))",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    /// As in `sm_90`, or `sm_90a` if it `is_specific`.
    Device {
        number: u32,
        is_specific: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    C,
    CPlusPlus,
    /// C that includes the toolkit's headers.
    CWithToolkit,
    /// C++ with all that nvcc declares.
    Cuda,
}

pub enum Stage {
    Preprocessing,
    Compiling,
}

impl Side {
    pub fn word(self) -> &'static str {
        if self == Self::Host { "host" } else { "device" }
    }
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::C, Self::CPlusPlus, Self::CWithToolkit, Self::Cuda];

    pub fn has_toolkit(self) -> bool {
        self >= Self::CWithToolkit
    }

    pub fn is_cplusplus(self) -> bool {
        matches!(self, Self::CPlusPlus | Self::Cuda)
    }

    /// The preprocessor's arguments. Only nvcc compiles a file that `is_cuda`, but host code may include any other without it.
    pub fn arguments(self, side: Side, is_cuda: bool, options: &Options) -> Result<Vec<OsString>, Error> {
        // The toolkit's runtime would need another target's C library. Its vector types do not.
        let has_runtime = self == Self::Cuda && options.target.is_none();
        let mut defines =
            Vec::from_iter(CUDA_KEYWORDS.iter().filter(|_| !has_runtime).map(ToString::to_string));
        if is_cuda || has_runtime || side != Side::Host {
            defines.extend(["__CUDACC__", "__NVCC__"].map(String::from));
        }
        if let Side::Device { number, is_specific } = side {
            defines.extend(["__CUDA_ARCH__", "__CUDA_ARCH_LIST__"].map(|name| format!("{name}={number}0")));
            let specific =
                [format!("__CUDA_ARCH_SPECIFIC__={number}0"), format!("__CUDA_ARCH_FEAT_SM{number}_ALL")];
            defines.extend(specific.into_iter().filter(|_| is_specific));
        }
        let mut arguments = Vec::<OsString>::new();
        if self.has_toolkit() {
            let Toolkit { include, version } = Toolkit::find()?;
            defines.extend([
                format!("__CUDACC_VER_MAJOR__={}", version.0 / 1000),
                format!("__CUDACC_VER_MINOR__={}", version.0 % 1000 / 10),
                "__CUDACC_VER_BUILD__=0".into(),
                "__NV_NO_HOST_COMPILER_CHECK".into(),
                // Its test for libc++ includes <ctype.h>, which another target lacks.
                "_ALLOW_UNSUPPORTED_LIBCPP".into(),
            ]);
            for folder in [include.join("cccl"), include] {
                arguments.extend(["-isystem".into(), folder.into()]);
            }
        }
        if self == Self::Cuda {
            arguments.extend(
                ["-include", if has_runtime { "cuda_runtime.h" } else { "vector_types.h" }]
                    .map(OsString::from),
            );
        }
        let is_of_this_language = |argument: &&OsString| {
            let text = argument.to_string_lossy();
            !text.starts_with("-std=") || text.contains("++") == self.is_cplusplus()
        };
        let users = options.arguments.iter().filter(|argument| gpu_architecture(argument).is_none());
        let defines = defines.into_iter().map(|define| format!("-D{define}").into());
        Ok(defines.chain(users.filter(is_of_this_language).cloned()).chain(arguments).collect())
    }
}

pub struct View {
    pub side: Side,
    pub cplusplus: bool,
    pub outline: Outline,
    /// Without alignments, which have to be [asked](Self::ask) for.
    pub types: Types,
    pub index: Index,
    pub(super) compiler: Compiler,
}

impl View {
    pub fn outline(path: &Path, options: &Options) -> Result<Outline, Error> {
        Ok(Outline::read(&Compiler::new(path, options)?.preprocess_with_lines()?))
    }

    pub fn compile(path: &Path, options: &Options, side: Side, mut outline: Outline) -> Result<Self, Error> {
        // The text is preprocessed, so the user's arguments must not include files or define macros again.
        let bears_on_layouts = |argument: &&OsString| {
            ["-std=", "-f", "-m"].iter().any(|start| argument.to_string_lossy().starts_with(start))
        };
        let lenient = ["-fpermissive", "-fno-access-control"].map(OsString::from);
        let arguments = options.arguments.iter().filter(bears_on_layouts).cloned();
        let arguments = arguments.chain(lenient.into_iter().filter(|_| options.cplusplus)).collect();
        let compiler = Compiler::for_parts_of(path, &Options { arguments, ..options.clone() })?;
        let types = loop {
            match compiler.types(&after(&outline, "")) {
                Err(Error::Compile { output, .. }) if outline.drop_refused(&output) => {}
                result => break result?,
            }
        };
        Ok(Self { side, cplusplus: options.cplusplus, index: Index::new(&types), outline, types, compiler })
    }
}

/// The file's text, and then `probes`, whose lines count from 1.
pub(super) fn after(outline: &Outline, probes: &str) -> String {
    // One type at least, or the compiler writes no debug information for an empty header.
    format!("{}\n#line 1 \"{PROBE_FILE}\"\n{probes}\nint layout_probe;\n", outline.text)
}
