//! The Python frames of this thread.
//!
//! Frameworks call the driver without the interpreter's lock, and taking it could deadlock. But a thread's frames stand
//! still while it is in a call. So they are read from CPython's structs, as `faulthandler` and profilers do.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Module;
use crate::message::PythonFrame;
use crate::shim::driver::program_symbol;
use crate::shim::per_thread::PerThread;

const MOST_FRAMES: usize = 16;
/// A thread that knows so many lines starts afresh.
const MOST_LINES: usize = 1 << 13;
const MOST_CHARS: usize = 1024;

/// Offsets in the structs of one release, from its headers.
struct Layout {
    version: &'static str,
    /// The pointers that lead from a thread's state to its innermost frame.
    to_frame: &'static [usize],
    /// In a frame.
    previous: usize,
    code: usize,
    instruction: usize,
    /// In a code object. The function's name follows the file's. With no bytecode there, a frame has an index into it.
    file: usize,
    bytecode: Option<usize>,
    /// Where the letters start in a string of ASCII, and in any other.
    letters: [usize; 2],
}

#[rustfmt::skip]
const LAYOUTS: [Layout; 5] = [
    Layout { version: "3.10.", to_frame: &[24], previous: 24, code: 32, instruction: 96, file: 104, bytecode: None, letters: [48, 72] },
    Layout { version: "3.11.", to_frame: &[56, 8], previous: 48, code: 32, instruction: 56, file: 112, bytecode: Some(184), letters: [48, 72] },
    Layout { version: "3.12.", to_frame: &[56, 0], previous: 8, code: 0, instruction: 56, file: 112, bytecode: Some(192), letters: [40, 56] },
    Layout { version: "3.13.", to_frame: &[72], previous: 8, code: 0, instruction: 56, file: 112, bytecode: Some(200), letters: [40, 56] },
    Layout { version: "3.14.", to_frame: &[72], previous: 8, code: 0, instruction: 56, file: 112, bytecode: Some(208), letters: [40, 56] },
];

/// These are the same in each of those releases.
const OBJECT_TYPE: usize = 8;
const STRING_LENGTH: usize = 16;
const STRING_STATE: usize = 32;
/// A frame's pointer to its code may have tags in its low bits.
const TAGS: usize = 3;
/// The file of the frames that stand for a call from C, in 3.12.
const ENTRY_FILE: &str = "<shim>";

/// None of these functions needs the interpreter's lock.
struct Python {
    layout: &'static Layout,
    is_running: extern "C" fn() -> i32,
    thread_state: extern "C" fn() -> usize,
    line_of: unsafe extern "C" fn(usize, i32) -> i32,
    code_type: usize,
    string_type: usize,
}

/// # Safety
/// A `T` lies at that address.
unsafe fn field<T: Copy>(object: usize, offset: usize) -> T {
    // SAFETY: the address is readable.
    unsafe { std::ptr::with_exposed_provenance::<T>(object + offset).read_unaligned() }
}

fn python() -> Option<&'static Python> {
    static PYTHON: OnceLock<Option<Python>> = OnceLock::new();
    // The search needs the loader's lock, so no thread may wait here for another's.
    if PYTHON.get().is_none() {
        let _ = PYTHON.set(Python::find());
    }
    PYTHON.get()?.as_ref()
}

/// Looks for the interpreter now, so that no later call has to.
pub fn find() {
    python();
}

pub fn is_interpreter(module: &Module) -> bool {
    python().is_some_and(|python| module.range.contains(&(python.thread_state as usize)))
}

/// Innermost first.
pub fn frames() -> Vec<Arc<PythonFrame>> {
    // At the interpreter's end, the states of threads that still run are freed.
    let Some(python) = python().filter(|python| (python.is_running)() != 0) else { return Vec::new() };
    let layout = python.layout;
    // SAFETY: the layout is this release's, and each pointer is null or leads to a struct that this thread keeps alive.
    let next =
        |object: usize, offset| Some(unsafe { field(object, offset) }).filter(|&next: &usize| next != 0);
    let state = Some((python.thread_state)()).filter(|&state| state != 0);
    let first = layout.to_frame.iter().fold(state, |object, &offset| next(object?, offset));
    let mut found = Vec::with_capacity(if first.is_some() { MOST_FRAMES } else { 0 });
    let frames = std::iter::successors(first, |&frame| next(frame, layout.previous));
    // SAFETY: each is a frame of this thread.
    found.extend(frames.filter_map(|frame| unsafe { python.describe(frame) }).take(MOST_FRAMES));
    found
}

impl Python {
    fn find() -> Option<Self> {
        // SAFETY: these are the functions' signatures, and the version is a C string.
        unsafe {
            let version = program_symbol::<extern "C" fn() -> *const c_char>(c"Py_GetVersion")?;
            let version = CStr::from_ptr(version()).to_string_lossy();
            // These two builds have other layouts.
            if version.contains("free-threading") || program_symbol::<usize>(c"_Py_RefTotal").is_some() {
                return None;
            }
            Some(Self {
                layout: LAYOUTS.iter().find(|layout| version.starts_with(layout.version))?,
                is_running: program_symbol(c"Py_IsInitialized")?,
                thread_state: program_symbol(c"PyGILState_GetThisThreadState")?,
                line_of: program_symbol(c"PyCode_Addr2Line")?,
                code_type: program_symbol(c"PyCode_Type")?,
                string_type: program_symbol(c"PyUnicode_Type")?,
            })
        }
    }

    /// # Safety
    /// `frame` is one of this thread's.
    unsafe fn describe(&self, frame: usize) -> Option<Arc<PythonFrame>> {
        /// The code, its two names, and the offset in it. The names tell it from later code at the same address.
        type Key = (usize, [usize; 2], i32);
        static LINES: PerThread<FxHashMap<Key, Option<Arc<PythonFrame>>>> = PerThread::new();
        let layout = self.layout;
        // SAFETY: the frame keeps its code alive, and that its names. Only a code object is read as one.
        unsafe {
            let code = field::<usize>(frame, layout.code) & !TAGS;
            if code == 0 || field::<usize>(code, OBJECT_TYPE) != self.code_type {
                return None;
            }
            let offset = match layout.bytecode {
                Some(bytecode) => {
                    field::<usize>(frame, layout.instruction).wrapping_sub(code + bytecode) as i32
                }
                None => field::<i32>(frame, layout.instruction).wrapping_mul(2),
            };
            let names @ [file, function] = field(code, layout.file);
            let read = || {
                let file = self.text(file).filter(|file| file != ENTRY_FILE)?;
                let line = (self.line_of)(code, offset).max(0).cast_unsigned();
                Some(Arc::new(PythonFrame { function: self.text(function)?, file, line }))
            };
            let known = LINES.with(|lines| {
                if lines.len() > MOST_LINES {
                    lines.clear();
                }
                lines.entry((code, names, offset)).or_insert_with(read).clone()
            });
            known.unwrap_or_else(read)
        }
    }

    /// # Safety
    /// `string` is a live object.
    unsafe fn text(&self, string: usize) -> Option<String> {
        // SAFETY: only a compact string is read as one. Its state gives the width of its letters, which follow it.
        unsafe {
            if field::<usize>(string, OBJECT_TYPE) != self.string_type {
                return None;
            }
            let state = field::<u8>(string, STRING_STATE);
            let width = state >> 2 & 7;
            let is_compact = state & 1 << 5 != 0;
            let is_ascii = state & 1 << 6 != 0;
            let letters = string + self.layout.letters[usize::from(!is_ascii)];
            let letter = |index| match width {
                1 => field::<u8>(letters, index).into(),
                2 => field::<u16>(letters, 2 * index).into(),
                _ => field::<u32>(letters, 4 * index),
            };
            let letters = (0..field::<usize>(string, STRING_LENGTH).min(MOST_CHARS)).map(letter);
            is_compact.then(|| {
                letters.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            })
        }
    }
}
