//! Runs the C compiler on a header. Nothing is linked or run, so the target may be any.

use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{
    Error,
    process::compile,
    types::{Types, dwarf},
};

/// The name of the file that is compiled after the header.
pub const PROBE_FILE: &str = "layout-probe.c";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// A triple for clang; the host's compiler and target if `None`.
    pub target: Option<String>,
    pub cplusplus: bool,
    /// Do without the C library's headers. Another target always does.
    pub freestanding: bool,
    /// The file is a library's interface to the host, so no device's view of it is read.
    pub is_library: bool,
    pub arguments: Vec<OsString>,
}

/// A compiler that is set up to read one header.
#[derive(Debug)]
pub struct Compiler {
    program: OsString,
    arguments: Vec<OsString>,
    clang: bool,
    header: PathBuf,
    scratch: TempDir,
}

impl Compiler {
    pub fn new(header: &Path, options: &Options) -> Result<Self, Error> {
        let mut compiler = Self::for_parts_of(header, options)?;
        compiler.include(header)?;
        Ok(compiler)
    }

    /// A compiler that reads nothing yet, and whose errors name `header`.
    pub fn for_parts_of(header: &Path, options: &Options) -> Result<Self, Error> {
        let (program, mut arguments, clang) = find(options)?;
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let language = if options.cplusplus { ["-xc++", "-std=gnu++17"] } else { ["-xc", "-std=gnu11"] };
        arguments.extend(language.into_iter().chain(["-w"]).map(OsString::from));
        if let Some(target) = &options.target {
            arguments.extend([format!("--target={target}").into(), "-nostdlibinc".into()]);
        }
        arguments.extend(["-I".into(), scratch.path().into()]);
        arguments.extend(options.arguments.iter().cloned());
        if clang {
            arguments.push("-ferror-limit=0".into());
        }

        let mut compiler = Self { program, arguments, clang, header: header.to_owned(), scratch };
        if options.freestanding || options.target.is_some() {
            compiler.arguments.push("-ffreestanding".into());
            compiler.provide("stdlib.h", "#include <stddef.h>\n")?;
        }
        Ok(compiler)
    }

    /// Reads another header after the first.
    pub fn include(&mut self, header: &Path) -> Result<(), Error> {
        let header = std::path::absolute(header).map_err(Error::at(header))?;
        // clang pastes the path into an `#include` line, and no compiler's list of files can hold a line break.
        if header.to_string_lossy().contains(|c| matches!(c, '\n' | '\r') || self.clang && c == '"') {
            let cause =
                "the compiler cannot take a path with a line break or a quotation mark; rename it".into();
            return Err(Error::Input { path: header, cause });
        }
        self.arguments.extend(["-include".into(), header.into()]);
        Ok(())
    }

    /// Makes `#include <name>` read `text`.
    pub fn provide(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text).map_err(Error::at(&path))?;
        Ok(path)
    }

    /// The header and then `source`, preprocessed, with the `#define` lines kept.
    pub fn preprocess(&self, source: &str) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run(source, &["-E", "-dD", "-P"])?).into_owned())
    }

    /// The same for the header alone, with marks that say where each line came from.
    pub fn preprocess_with_lines(&self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run("", &["-E", "-dD"])?).into_owned())
    }

    /// Every type in the header and in `source`.
    pub fn types(&self, source: &str) -> Result<Types, Error> {
        self.types_in(&self.object(source)?)
    }

    /// The object file that describes them.
    pub fn object(&self, source: &str) -> Result<Vec<u8>, Error> {
        self.with_debug_info(source, "-fno-eliminate-unused-debug-types")
    }

    pub fn types_in(&self, object: &[u8]) -> Result<Types, Error> {
        dwarf::read(object).map_err(|cause| self.unreadable(cause))
    }

    pub fn unreadable(&self, cause: impl ToString) -> Error {
        Error::DebugInfo { compiler: self.program.to_string_lossy().into_owned(), cause: cause.to_string() }
    }

    /// The value of each constant expression. One that is paired with a macro's name is left out unless
    /// that macro is defined.
    pub fn evaluate<'a>(
        &self,
        expressions: impl IntoIterator<Item = (Option<&'a str>, String)>,
    ) -> Result<Vec<Option<i64>>, Error> {
        // An enumerator is the one constant that debug information always holds, but it may be only an `int`.
        let mut source = String::from("enum layout_probes {\n");
        let mut count = 0;
        for (name, expression) in expressions {
            let wide = format!("(unsigned long long)({expression})");
            let halves =
                format!("layout_low{count} = (int){wide}, layout_high{count} = (int)({wide} >> 32),\n");
            source += &match name {
                Some(name) => format!("#ifdef {name}\n{halves}#endif\n"),
                None => halves,
            };
            count += 1;
        }
        source += "layout_end } layout_probe;\n";

        let types = self.types_in(&self.with_debug_info(&source, "-feliminate-unused-debug-types")?)?;
        let halves: HashMap<_, _> = types.enumerators().map(|(name, value)| (name, *value as u32)).collect();
        let half = |name: String| halves.get(&name).copied().map(i64::from);
        Ok((0..count)
            .map(|n| Some(half(format!("layout_high{n}"))? << 32 | half(format!("layout_low{n}"))?))
            .collect())
    }

    fn with_debug_info(&self, source: &str, which_types: &str) -> Result<Vec<u8>, Error> {
        let mut mode = vec!["-c", "-g", "-gdwarf-4", "-fno-lto", which_types];
        // Some Linux assemblers compress by default. Elsewhere gcc may refuse the option.
        mode.extend(cfg!(target_os = "linux").then_some("-gz=none"));
        // Or else a class with virtual functions or a constructor is described only where those are defined.
        mode.push(if self.clang { "-fstandalone-debug" } else { "-femit-class-debug-always" });
        self.run(source, &mode)
    }

    fn run(&self, source: &str, mode: &[&str]) -> Result<Vec<u8>, Error> {
        // Threads may share a compiler.
        let folder = tempfile::tempdir_in(&self.scratch).map_err(Error::at(self.scratch.path()))?;
        let [input, product] = [PROBE_FILE, "layout-probe.out"].map(|name| folder.path().join(name));
        fs::write(&input, source).map_err(Error::at(&input))?;
        let mut command = Command::new(&self.program);
        compile(command.args(&self.arguments).args(mode).arg(input).arg("-o").arg(&product), &self.header)?;
        fs::read(&product).map_err(|_| self.unreadable("it wrote no file"))
    }
}

/// The number in nvcc's `-arch=sm_90a`, which no other compiler takes, and whether it has the `a`.
pub fn gpu_architecture(argument: &OsStr) -> Option<(u32, bool)> {
    let name = argument.to_str()?.strip_prefix("-arch=")?;
    let number = name.strip_prefix("sm_").or(name.strip_prefix("compute_"))?;
    Some((number.trim_end_matches(['a', 'f']).parse().ok()?, number.ends_with('a')))
}

/// The first compiler that starts, the arguments that came with its name, as in `CC="ccache gcc"`, and whether
/// it is clang.
fn find(options: &Options) -> Result<(OsString, Vec<OsString>, bool), Error> {
    let (variable, usual): (_, &[_]) = match options {
        Options { target: Some(_), .. } => ("CLANG", &["clang"]),
        Options { cplusplus: true, .. } => ("CXX", &["c++", "g++", "clang++"]),
        _ => ("CC", &["cc", "gcc", "clang"]),
    };
    let candidates: Vec<Vec<OsString>> = match env::var_os(variable) {
        Some(chosen) if Path::new(&chosen).is_file() => vec![vec![chosen]],
        Some(chosen) if !chosen.to_string_lossy().trim().is_empty() => {
            vec![chosen.to_string_lossy().split_whitespace().map(OsString::from).collect()]
        }
        _ => usual.iter().map(|name| vec![name.into()]).collect(),
    };
    let mut tried = Vec::new();
    for mut words in candidates {
        let program = words.remove(0);
        match Command::new(&program).args(&words).arg("--version").stdin(Stdio::null()).output() {
            Ok(version) => {
                return Ok((program, words, String::from_utf8_lossy(&version.stdout).contains("clang")));
            }
            Err(cause) => tried.push(format!("{}: {}", program.display(), cause.kind())),
        }
    }
    Err(Error::NoCompiler { tried: tried.join("; "), variable })
}
