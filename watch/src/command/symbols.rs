//! From return addresses to functions and source lines.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fmt;

use addr2line::Loader;
use cuda_params_watch::message::{Place, PythonFrame};
use memmap2::Mmap;
use object::{Object, ObjectSymbol};
use serde::Serialize;

/// The debug information of so many files stays open.
const MOST_OPEN_FILES: usize = 32;
/// A longer name, as C++ templates have them, is cut.
const MOST_NAME_CHARS: usize = 300;
/// A file with one of these in its path is not the user's.
const LIBRARY_PATHS: [&str; 6] =
    ["/site-packages/", "/dist-packages/", "/lib/python3", "/cuda_runtime.h", ".cudafe1.stub.c", "/sysdeps/"];
/// What nvcc makes to launch a kernel. A function with the kernel's own name and line calls it.
const LAUNCH_STUB: &str = "__device_stub_";

#[derive(Serialize, Clone)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    line: Option<u32>,
    /// A Python frame has neither.
    pub module: Option<String>,
    offset: Option<u64>,
}

struct File {
    path: OsString,
    lines: Option<Loader>,
    bytes: Option<Mmap>,
}

#[derive(Default)]
pub struct Symbols(VecDeque<File>);

impl File {
    fn open(path: &OsStr) -> Self {
        // SAFETY: a process runs this file's code, so whoever changes it breaks more than this command.
        let bytes = std::fs::File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).ok();
        Self { path: path.into(), lines: Loader::new(path).ok(), bytes }
    }

    /// The symbol that holds an address. In a stripped file, the nearest one before it is some other function's.
    fn symbol(&self, address: u64) -> Option<String> {
        let file = object::File::parse(self.bytes.as_deref()?).ok()?;
        let mut symbols = file.symbols().chain(file.dynamic_symbols());
        let symbol = symbols.find(|symbol| {
            address.wrapping_sub(symbol.address()) < symbol.size()
                && symbol.kind() == object::SymbolKind::Text
        })?;
        Some(short(&addr2line::demangle_auto(symbol.name().ok()?.into(), None)))
    }
}

impl Symbols {
    /// The callers, innermost first, with those that were inlined.
    pub fn resolve(&mut self, place: &Place) -> Vec<Frame> {
        let mut frames = Vec::new();
        for (path, offset) in
            place.frames.iter().filter_map(|&(file, offset)| Some((place.files.get(file)?, offset)))
        {
            // A return address is that of the instruction after the call.
            let file = self.open(path);
            let call = offset.saturating_sub(1);
            let module = Some(path.to_string_lossy().into());
            let plain =
                Frame { function: file.symbol(call), file: None, line: None, module, offset: Some(offset) };
            let count = frames.len();
            let mut inlined = file.lines.as_ref().and_then(|loader| loader.find_frames(call).ok());
            while let Some(frame) = inlined.as_mut().and_then(|inlined| inlined.next().ok()?) {
                let function = frame.function.and_then(|name| Some(short(&name.demangle().ok()?)));
                let (file, line) =
                    frame.location.map_or((None, None), |at| (at.file.map(String::from), at.line));
                frames.push(Frame {
                    function: function.or(plain.function.clone()),
                    file,
                    line,
                    ..plain.clone()
                });
            }
            if frames.len() == count {
                frames.push(plain);
            }
        }
        frames.extend(place.python.iter().cloned().map(|PythonFrame { function, file, line }| Frame {
            function: Some(function),
            file: Some(file),
            line: Some(line),
            module: None,
            offset: None,
        }));
        frames
    }

    fn open(&mut self, path: &OsStr) -> &File {
        let index = self.0.iter().position(|file| file.path == path).unwrap_or_else(|| {
            self.0.truncate(MOST_OPEN_FILES - 1);
            self.0.push_front(File::open(path));
            0
        });
        &self.0[index]
    }
}

/// The frame that the user most likely wrote.
pub fn own_frame(stack: &[Frame]) -> Option<&Frame> {
    let is_stub = |frame: &Frame| frame.function.as_deref().is_some_and(|name| name.contains(LAUNCH_STUB));
    let callers = stack.iter().rposition(is_stub).and_then(|stub| stack.get(stub + 2..)).unwrap_or(stack);
    let mut with_lines = callers.iter().filter(|frame| frame.line.is_some());
    let is_own = |frame: &&Frame| {
        !frame.file.as_deref().is_some_and(|file| LIBRARY_PATHS.iter().any(|part| file.contains(part)))
    };
    let python = with_lines.clone().filter(|frame| frame.module.is_none()).find(is_own);
    python.or(with_lines.clone().find(is_own)).or(with_lines.next()).or(stack.first())
}

fn short(name: &str) -> String {
    name.chars().take(MOST_NAME_CHARS).collect()
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.as_deref().unwrap_or("?"))?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({file}:{line})"),
            _ => write!(
                f,
                " ({}+{:#x})",
                self.module.as_deref().unwrap_or_default(),
                self.offset.unwrap_or_default()
            ),
        }
    }
}
