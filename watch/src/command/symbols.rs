//! From return addresses to functions and source lines.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fmt;

use addr2line::Loader;
use cuda_params_watch::message::Stack;
use serde::Serialize;

/// The debug information of so many files stays open.
const MOST_OPEN_FILES: usize = 32;
/// A longer name, as C++ templates have them, is cut.
const MOST_NAME_CHARS: usize = 300;

#[derive(Serialize, Clone)]
pub struct Frame {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    module: String,
    offset: u64,
}

#[derive(Default)]
pub struct Symbols(VecDeque<(OsString, Option<Loader>)>);

impl Symbols {
    /// The callers, innermost first, with those that were inlined.
    pub fn resolve(&mut self, stack: &Stack) -> Vec<Frame> {
        let mut frames = Vec::new();
        for (path, offset) in
            stack.frames.iter().filter_map(|&(file, offset)| Some((stack.files.get(file)?, offset)))
        {
            // A return address is that of the instruction after the call.
            let (loader, call, module) =
                (self.open(path), offset.saturating_sub(1), path.to_string_lossy().into());
            let symbol = loader.and_then(|loader| loader.find_symbol(call));
            let function = symbol.map(|name| short(&addr2line::demangle_auto(name.into(), None)));
            let (plain, count) = (Frame { function, file: None, line: None, module, offset }, frames.len());
            let mut inlined = loader.and_then(|loader| loader.find_frames(call).ok());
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
        frames
    }

    fn open(&mut self, path: &OsStr) -> Option<&Loader> {
        if self.0.iter().all(|(open, _)| open != path) {
            self.0.truncate(MOST_OPEN_FILES - 1);
            self.0.push_front((path.into(), Loader::new(path).ok()));
        }
        self.0.iter().find(|(open, _)| open == path)?.1.as_ref()
    }
}

impl Frame {
    pub const fn has_line(&self) -> bool {
        self.line.is_some()
    }
}

fn short(name: &str) -> String {
    name.chars().take(MOST_NAME_CHARS).collect()
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.as_deref().unwrap_or("?"))?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({file}:{line})"),
            _ => write!(f, " ({}+{:#x})", self.module, self.offset),
        }
    }
}
