//! Where a call comes from. Every copy and launch notes that, so it must be quick; names are found only for a finding.

mod native;
mod python;

use std::ffi::{CStr, OsStr, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use native::Callers;
pub use python::find as find_python;

use crate::message::{Place, PythonFrame};

pub struct Site {
    pub call: &'static str,
    native: Callers,
    python: Vec<Arc<PythonFrame>>,
}

impl Site {
    pub fn here(call: &'static str) -> Self {
        Self { call, native: Callers::here(), python: python::frames() }
    }

    /// From within a fault handler: the instruction that faulted, and its callers.
    pub fn of_fault() -> Self {
        Self { call: "", native: Callers::of_fault(), python: python::frames() }
    }

    pub fn place(&self) -> Place {
        let python = Vec::from_iter(self.python.iter().map(|frame| PythonFrame::clone(frame)));
        let mut place = Place { call: self.call.into(), python, ..Place::default() };
        let mut modules = Vec::<Module>::new();
        for &address in self.native.addresses() {
            let known = modules.iter().position(|module| module.range.contains(&address));
            let Some(index) = known.or_else(|| {
                Module::holding(address).map(|new| modules.push(new)).map(|()| modules.len() - 1)
            }) else {
                continue;
            };
            // The Python frames stand for the interpreter's.
            if !place.python.is_empty() && python::is_interpreter(&modules[index]) {
                break;
            }
            place.frames.push((index, address.wrapping_sub(modules[index].bias) as u64));
        }
        place.files = modules.into_iter().map(|module| module.path.into()).collect();
        place
    }
}

/// A file that is loaded.
#[derive(Default)]
pub struct Module {
    pub path: PathBuf,
    range: Range<usize>,
    /// What the loader has added to the file's own addresses.
    bias: usize,
}

impl Module {
    /// The stand-in.
    pub fn own() -> &'static Self {
        static OWN: LazyLock<Module> =
            LazyLock::new(|| Module::holding(Module::own as *const () as usize).unwrap_or_default());
        &OWN
    }

    /// Unlike `dladdr`, this searches no symbols, and does not wait for a library's initialiser.
    fn holding(address: usize) -> Option<Self> {
        type Search = (usize, Option<Module>);

        unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> i32 {
            // SAFETY: the loader passes a file's record, and the search that it was given.
            let (info, (address, found)) = unsafe { (&*info, &mut *search.cast::<Search>()) };
            // SAFETY: the record leads to so many headers.
            let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            let bias = info.dlpi_addr as usize;
            let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
                let start = bias.wrapping_add(header.p_vaddr as usize);
                start..start.wrapping_add(header.p_memsz as usize)
            });
            let Some(range) =
                segments.reduce(|first, last| first.start..last.end).filter(|all| all.contains(address))
            else {
                return 0;
            };
            // SAFETY: the name is a C string.
            let path = OsStr::from_bytes(unsafe { CStr::from_ptr(info.dlpi_name) }.to_bytes()).into();
            *found = Some(Module { path, range, bias });
            1
        }

        let mut search: Search = (address, None);
        // SAFETY: `visit` takes the pointer for what it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        let module = search.1?;
        // The program itself has no name there.
        let is_program = module.path.as_os_str().is_empty();
        let path = if is_program { std::env::current_exe() } else { std::path::absolute(&module.path) };
        Some(Self { path: path.unwrap_or_default(), ..module })
    }
}
