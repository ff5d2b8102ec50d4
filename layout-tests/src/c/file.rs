//! Reads a user's header or source file as the host sees it, and as each kind of device does.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    answers::{Answers, Wanted},
    compiler::{Options, gpu_architecture},
    outline::Declared,
    view::{Dialect, Side, Stage, View},
};
use crate::{
    Error, names,
    types::{Id, Types},
};

/// The macros by which a file can tell that nvcc reads it.
const NVCC_MACROS: [&str; 3] = ["__CUDACC__", "__NVCC__", "__CUDA_ARCH"];
/// Those that only a toolkit defines.
const VERSION_MACROS: [&str; 3] = ["__CUDACC_VER", "CUDART_VERSION", "CUDA_VERSION"];
/// Those that are read if the user names none.
const ARCHITECTURES: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];

pub struct File {
    pub path: PathBuf,
    pub is_library: bool,
    /// The host's comes first, and no two declare the same. There is at least one.
    pub views: Vec<View>,
    /// Why a device's layouts are unknown, if they are.
    pub unread: Option<String>,
    pub notes: Vec<String>,
}

impl File {
    pub fn read(path: &Path, options: &Options) -> Result<Self, Error> {
        fs::read(path).map_err(Error::at(path))?;
        let has_ending =
            |endings: &[&str]| path.extension().is_some_and(|end| endings.iter().any(|one| end == *one));
        let is_cuda = has_ending(&["cu", "cuh"]);
        let cplusplus =
            options.cplusplus || is_cuda || has_ending(&["cpp", "cc", "cxx", "hpp", "hh", "hxx", "hip"]);
        let mut reader = Reader {
            file: Self {
                path: path.into(),
                is_library: options.is_library,
                views: Vec::new(),
                unread: None,
                notes: Vec::new(),
            },
            options,
            is_cuda,
            first: if cplusplus { Dialect::CPlusPlus } else { Dialect::C },
            cplusplus,
        };
        let host = reader.add(Side::Host);
        let own_files =
            reader.file.views.first().map_or(vec![path.into()], |host| host.outline.files.clone());
        let differs_on_devices = !options.is_library && mentions(&own_files, &NVCC_MACROS);
        match host {
            Ok(()) if !differs_on_devices => {}
            Ok(()) => {
                reader.file.unread = reader.add_devices(&own_files).err().map(|error| error.to_string())
            }
            Err(error) if !differs_on_devices && !is_cuda || lacks_a_file(&error) => return Err(error),
            Err(error) => {
                reader.add_devices(&own_files).map_err(|_| error)?;
                reader.file.notes.push(format!("{} compiles only for the device", path.display()));
            }
        }
        Ok(reader.file)
    }

    pub fn ask(&self, wanted: &Wanted) -> Result<Vec<Answers>, Error> {
        self.views.iter().map(|view| view.ask(wanted)).collect()
    }

    /// The qualified name of the type that `name` stands for, and a view that has it.
    pub fn find_type(&self, name: &str) -> Result<Option<(&str, &Types)>, Error> {
        let mut found = self
            .views
            .iter()
            .map(|view| Ok(view.index.find(name, &view.types)?.map(|name| (name, &view.types))));
        found.find(|found| !matches!(found, Ok(None))).unwrap_or(Ok(None))
    }

    /// Refuses the name of several functions, unless one of them has C linkage.
    pub fn check_unambiguous(&self, name: &str) -> Result<(), Error> {
        let all = self.views[0].declarations(name);
        let describe = |found: &&Declared| {
            let count = found.function.as_ref().map_or(0, |function| function.parameters.len());
            format!("{}{} with {count} arguments", found.scope, name.rsplit("::").next().unwrap_or_default())
        };
        let kinds = BTreeSet::from_iter(all.iter().map(describe));
        if kinds.len() < 2 || name.contains('<') {
            return Ok(());
        }
        Err(Error::Ambiguous { name: name.into(), candidates: Vec::from_iter(kinds).join(", ") })
    }

    /// The names of the types that it and its own headers define.
    pub fn own_types(&self) -> impl Iterator<Item = &str> {
        let types = &self.views[0].types;
        types.by_name.iter().filter(|(_, id)| self.declares(types, **id)).map(|(name, _)| name.as_str())
    }

    /// Whether it, or one of its own headers, declares a type of one of its views.
    pub fn declares(&self, types: &Types, id: Id) -> bool {
        let location = types.declarations.get(&id).and_then(|found| found.location.as_ref());
        location.is_some_and(|at| self.own_files().any(|file| *at.file == *file))
    }

    /// It and what it includes, but for the system's headers.
    pub fn own_files(&self) -> impl Iterator<Item = &Path> {
        self.views.iter().flat_map(|view| &view.outline.files).map(|file| &**file)
    }
}

struct Reader<'a> {
    file: File,
    options: &'a Options,
    is_cuda: bool,
    cplusplus: bool,
    /// The dialects before it have failed already.
    first: Dialect,
}

impl Reader<'_> {
    /// A file need not compile for every device. But where it lacks a file, it may compile for the user.
    fn add_devices(&mut self, own_files: &[Arc<Path>]) -> Result<(), Error> {
        let mut sides =
            Vec::from_iter(self.options.arguments.iter().filter_map(|argument| gpu_architecture(argument)));
        if sides.is_empty() {
            sides.extend(ARCHITECTURES.map(|number| (number, false)));
        }
        let mut refused = Vec::new();
        let mut is_read = false;
        for (number, is_specific) in sides {
            match self.add(Side::Device { number, is_specific }) {
                Ok(()) => is_read = true,
                Err(error) if lacks_a_file(&error) => return Err(error),
                Err(error) => refused.push((format!("sm_{number}"), error)),
            }
            let device_files = self.file.views.iter().flat_map(|view| view.outline.files.clone());
            if !mentions(&Vec::from_iter(device_files.chain(own_files.to_vec())), &NVCC_MACROS[2..]) {
                break;
            }
        }
        let is_chosen = self.options.arguments.iter().any(|argument| gpu_architecture(argument).is_some());
        if !refused.is_empty() && (is_chosen || !is_read) {
            return Err(refused.remove(0).1);
        } else if !refused.is_empty() {
            let names = Vec::from_iter(refused.into_iter().map(|(name, _)| name)).join(", ");
            self.file.notes.push(format!("{} does not compile for {names}", self.file.path.display()));
        }
        Ok(())
    }

    /// Tries one dialect after the other, so that only a file that needs the toolkit waits for it.
    fn add(&mut self, side: Side) -> Result<(), Error> {
        let mut failures = Vec::new();
        let mut needs_toolkit = self.is_cuda || self.first.has_toolkit();
        let first = self.first;
        for dialect in Dialect::ALL.into_iter().filter(|&dialect| dialect >= first) {
            // The toolkit's headers define `__global__` as nothing for a C compiler.
            let is_c = || !self.cplusplus && !mentions(&[self.file.path.as_path().into()], &["__global__"]);
            if dialect.has_toolkit() && !needs_toolkit || dialect == Dialect::CWithToolkit && !is_c() {
                continue;
            }
            let arguments = match dialect.arguments(side, self.is_cuda, self.options) {
                Ok(arguments) => arguments,
                Err(missing) => {
                    return Err(
                        furthest(failures).map_or(missing.to_string(), |cause| format!("{missing}\n{cause}"))
                    )
                    .map_err(|cause| Error::Input { path: self.file.path.clone(), cause });
                }
            };
            match self.try_in(dialect, side, arguments) {
                Ok(true) => {
                    self.first = dialect;
                    return Ok(());
                }
                Ok(false) => {}
                Err((stage, error @ Error::Compile { .. })) => {
                    needs_toolkit |=
                        matches!(&error, Error::Compile { output, .. } if names::mentions_cuda(output));
                    failures.push((stage, error));
                }
                // Only C++ may lack its compiler, and C has failed then.
                Err((_, error)) => return Err(furthest(failures).unwrap_or(error)),
            }
        }
        Err(furthest(failures).expect("a CUDA file is tried with the toolkit"))
    }

    /// Gives false if the file would mean something else with the toolkit's macros.
    fn try_in(
        &mut self,
        dialect: Dialect,
        side: Side,
        arguments: Vec<OsString>,
    ) -> Result<bool, (Stage, Error)> {
        let options = Options { arguments, cplusplus: dialect.is_cplusplus(), ..self.options.clone() };
        let outline =
            View::outline(&self.file.path, &options).map_err(|error| (Stage::Preprocessing, error))?;
        if self.is_cuda && !dialect.has_toolkit() && mentions(&outline.files, &VERSION_MACROS) {
            return Ok(false);
        }
        if self.file.views.iter().all(|view| view.outline.fingerprint != outline.fingerprint) {
            let view = View::compile(&self.file.path, &options, side, outline);
            self.file.views.push(view.map_err(|error| (Stage::Compiling, error))?);
        }
        Ok(true)
    }
}

/// The error of the dialect that came furthest, which is likely the file's own. Each finds the headers of those before it.
fn furthest(failures: Vec<(Stage, Error)>) -> Option<Error> {
    let progress = |(number, (stage, error)): &(isize, (Stage, Error))| match (stage, error) {
        (Stage::Compiling, Error::Compile { output, .. }) => {
            (1, -(output.matches("error:").count() as isize), -number)
        }
        _ => (0, 0, *number),
    };
    (0..).zip(failures).max_by_key(progress).map(|(_, (_, error))| error)
}

fn lacks_a_file(error: &Error) -> bool {
    match error {
        Error::Compile { output, .. } => output.contains("fatal error:"),
        _ => true,
    }
}

fn mentions(files: &[Arc<Path>], words: &[&str]) -> bool {
    let mut texts = files.iter().filter_map(|file| fs::read(file).ok());
    texts.any(|bytes| words.iter().any(|word| String::from_utf8_lossy(&bytes).contains(word)))
}
