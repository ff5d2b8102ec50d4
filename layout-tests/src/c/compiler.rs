//! Runs the C compiler on a header. Nothing is linked or run, so the target may be any.

use std::{
    collections::HashMap,
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Types, dwarf};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A triple for clang; the host's compiler and target if `None`.
    pub target: Option<String>,
    pub cplusplus: bool,
    /// Do without the C library's headers. Another target always does.
    pub freestanding: bool,
    pub arguments: Vec<OsString>,
}

/// A compiler that is set up to read one header.
#[derive(Debug)]
pub struct Compiler {
    program: OsString,
    arguments: Vec<OsString>,
    header: PathBuf,
    scratch: TempDir,
}

impl Compiler {
    pub fn new(header: &Path, options: &Options) -> Result<Self, Error> {
        let (program, mut arguments) = find(options)?;
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let language = if options.cplusplus { ["-xc++", "-std=gnu++17"] } else { ["-xc", "-std=gnu11"] };
        arguments.extend(language.into_iter().chain(["-w"]).map(OsString::from));
        if let Some(target) = &options.target {
            arguments.extend([format!("--target={target}").into(), "-nostdlibinc".into()]);
        }
        arguments.extend(["-I".into(), scratch.path().into()]);
        arguments.extend(options.arguments.iter().cloned());

        let mut compiler = Self { program, arguments, header: header.to_owned(), scratch };
        if options.freestanding || options.target.is_some() {
            compiler.arguments.push("-ffreestanding".into());
            compiler.provide("stdlib.h", "#include <stddef.h>\n")?;
        }
        compiler.include(header)?;
        Ok(compiler)
    }

    /// Reads another header after the first.
    pub fn include(&mut self, header: &Path) -> Result<(), Error> {
        let header = std::path::absolute(header).map_err(Error::at(header))?;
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

    /// Every type in the header and in `source`.
    pub fn types(&self, source: &str) -> Result<Types, Error> {
        self.debug_info(source, "-fno-eliminate-unused-debug-types")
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

        let types = self.debug_info(&source, "-feliminate-unused-debug-types")?;
        let halves: HashMap<_, _> = types.enumerators().map(|(name, value)| (name, *value as u32)).collect();
        let half = |name: String| halves.get(&name).copied().map(i64::from);
        Ok((0..count)
            .map(|n| Some(half(format!("layout_high{n}"))? << 32 | half(format!("layout_low{n}"))?))
            .collect())
    }

    /// The alignment of each of `names` that the header defines as a struct or a union.
    pub fn alignments<'a>(
        &self,
        types: &Types,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<HashMap<&'a str, usize>, Error> {
        let records: Vec<_> = names.filter_map(|name| Some((name, types.record_spelling(name)?))).collect();
        let values =
            self.evaluate(records.iter().map(|(_, spelling)| (None, format!("__alignof__({spelling})"))))?;
        Ok(records
            .iter()
            .zip(values)
            .filter_map(|((name, _), align)| Some((*name, align? as usize)))
            .collect())
    }

    fn debug_info(&self, source: &str, which_types: &str) -> Result<Types, Error> {
        let mut mode = vec!["-c", "-g", "-gdwarf-4", "-fno-lto", which_types];
        // Some Linux assemblers compress by default. Elsewhere gcc may refuse the option.
        mode.extend(cfg!(target_os = "linux").then_some("-gz=none"));
        let object = self.run(source, &mode)?;
        dwarf::read(&object)
            .map_err(|cause| Error::DebugInfo { compiler: self.name(), cause: cause.to_string() })
    }

    fn run(&self, source: &str, mode: &[&str]) -> Result<Vec<u8>, Error> {
        let input = self.provide("layout-probe.c", source)?;
        let product = self.scratch.path().join("layout-probe.out");
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(mode).arg(input).arg("-o").arg(&product);
        let output = command.output().map_err(Error::at(Path::new(&self.program)))?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let mut lines: Vec<_> = messages.lines().take(12).map(str::to_owned).collect();
            if lines.is_empty() {
                lines.push(output.status.to_string());
            }
            return Err(Error::Compile {
                compiler: self.name(),
                path: self.header.clone(),
                output: lines.join("\n"),
            });
        }
        fs::read(&product)
            .map_err(|_| Error::DebugInfo { compiler: self.name(), cause: "it wrote no file".into() })
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

/// The first compiler that starts, and the arguments that came with its name, as in `CC="ccache gcc"`.
fn find(options: &Options) -> Result<(OsString, Vec<OsString>), Error> {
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
        match starts(&program) {
            Ok(()) => return Ok((program, words)),
            Err(cause) => tried.push(format!("{}: {}", program.display(), cause.kind())),
        }
    }
    Err(Error::NoCompiler { tried: tried.join("; "), variable })
}

fn starts(program: &OsString) -> io::Result<()> {
    Command::new(program).arg("--version").stdin(Stdio::null()).output().map(drop)
}
