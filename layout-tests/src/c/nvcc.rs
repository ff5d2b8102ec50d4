//! Reads a header as nvcc does: once for the host and once for the device.

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{self, Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{
    compiler::{Compiler, Options, PROBE_FILE, gpu_architecture},
    probe,
};
use crate::{
    Error, make_rule,
    process::compile,
    toolkit,
    types::{Type, Types, dwarf},
};

const HEADER_LINK: &str = "layout-header.h";

/// The host's types, the device's types, and the files that they came from.
pub fn read(header: &Path, options: &Options) -> Result<(Types, Types, Vec<PathBuf>), Error> {
    // What nvcc writes for the host is preprocessed, so the user's arguments must not include files again.
    let layout_flags =
        |argument: &&OsString| ["-std=", "-f", "-m"].iter().any(|start| starts_with(argument, start));
    let arguments = options.arguments.iter().filter(layout_flags).cloned().chain(["-undef".into()]).collect();
    let mut compiler =
        Compiler::for_parts_of(header, &Options { cplusplus: true, arguments, ..Options::default() })?;
    let nvcc = Nvcc::new(header, options, compiler.program())?;

    let rule = nvcc.scratch.path().join("layout-probe.d");
    let host_source = nvcc.run("", "host.ii", nvcc.command().args(["-cuda", "-MMD", "-MF"]).arg(&rule))?;
    compiler.include(&host_source)?;
    let host = probe::lay_out(&compiler, "int layout_probe;\n")?;

    let mut device = probe::ask(&host, true, |probes| {
        let source = format!("{probes}__device__ int layout_probe;\n");
        let cubin = nvcc.run(&source, "device.cubin", nvcc.command().arg("-cubin"))?;
        dwarf::read(&fs::read(&cubin).map_err(Error::at(&cubin))?)
            .map_err(|cause| Error::DebugInfo { compiler: "nvcc".into(), cause: cause.to_string() })
    })?;

    // nvcc gives a size of 0, which no C++ struct has, to those that it has not laid out.
    for found in device.by_id.values_mut() {
        if let Type::Record { name, size: 0, .. } = found {
            *found = Type::Incomplete { name: name.clone() };
        }
    }

    let files = make_rule::prerequisites(&rule)?.into_iter().filter_map(|file| fs::canonicalize(file).ok());
    let scratch = fs::canonicalize(nvcc.scratch.path()).map_err(Error::at(nvcc.scratch.path()))?;
    Ok((host, device, files.filter(|file| !file.starts_with(&scratch)).collect()))
}

/// nvcc hands its arguments to a shell. So the user's header reaches it through links, and the user's
/// arguments reach the preprocessor through a file.
struct Nvcc {
    program: PathBuf,
    arguments: Vec<OsString>,
    header: PathBuf,
    scratch: TempDir,
}

impl Nvcc {
    fn new(header: &Path, options: &Options, host_compiler: &OsString) -> Result<Self, Error> {
        let program = toolkit::nvcc()?;
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let header = path::absolute(header).map_err(Error::at(header))?;
        let [header_link, folder_link, list] =
            [HEADER_LINK, "layout-folder", "layout-arguments"].map(|name| scratch.path().join(name));
        link(&header, &header_link).map_err(Error::at(&header_link))?;
        link(header.parent().unwrap_or(&header), &folder_link).map_err(Error::at(&folder_link))?;

        let (own, passed_on): (Vec<_>, Vec<_>) = options.arguments.iter().cloned().partition(is_for_nvcc);
        let quoted = |argument: &OsString| {
            format!("\"{}\"\n", argument.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
        };
        let passed_on = ["-iquote".into(), folder_link.into()].into_iter().chain(passed_on);
        fs::write(&list, passed_on.map(|argument| quoted(&argument)).collect::<String>())
            .map_err(Error::at(&list))?;

        // These options only widen what compiles.
        let lenient = [
            "-w",
            "-rdc=true",
            "--expt-relaxed-constexpr",
            "--extended-lambda",
            "-allow-unsupported-compiler",
        ];
        let mut arguments: Vec<OsString> =
            lenient.into_iter().chain(["-x", "cu"]).map(OsString::from).collect();
        if !own.iter().any(|argument| starts_with(argument, "-std=")) {
            arguments.push("-std=c++17".into());
        }
        // Besides describing types, -G turns off the optimiser, which is most of nvcc's time.
        arguments.extend(own.into_iter().chain(["-G".into()]));
        // A launcher such as ccache is no compiler to nvcc, which then finds its own.
        if host_compiler.to_string_lossy().contains("++") {
            arguments.extend(["-ccbin".into(), host_compiler.clone()]);
        }
        arguments.extend(["-Xcompiler".into(), format!("@{}", list.display()).into()]);
        arguments.extend(["-include".into(), header_link.into()]);
        Ok(Self { program, arguments, header, scratch })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// Compiles `source` after the header, and gives the path of the product.
    fn run(&self, source: &str, product: &str, command: &mut Command) -> Result<PathBuf, Error> {
        let [input, product, link] =
            [PROBE_FILE, product, HEADER_LINK].map(|name| self.scratch.path().join(name));
        fs::write(&input, source).map_err(Error::at(&input))?;
        match compile(command.arg(input).arg("-o").arg(&product), &self.header) {
            Err(Error::Compile { compiler, path, output }) => {
                let output = output.replace(&*link.to_string_lossy(), &self.header.to_string_lossy());
                Err(Error::Compile { compiler, path, output })
            }
            result => result.map(|_| product),
        }
    }
}

fn starts_with(argument: &OsString, start: &str) -> bool {
    argument.as_encoded_bytes().starts_with(start.as_bytes())
}

fn is_for_nvcc(argument: &OsString) -> bool {
    let standard = argument.to_str().and_then(|argument| argument.strip_prefix("-std=c++"));
    gpu_architecture(argument).is_some() || standard.is_some_and(|year| year.parse::<u8>().is_ok())
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "a header that needs nvcc can be read only on Linux"))
}
