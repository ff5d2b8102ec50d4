//! The library that the stand-in stands in for, and what it asks of it.
//!
//! No thread waits for another here. The other may need the loader's lock, which a library's initialiser holds.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{OnceLock, RwLock};

use cuda_params::driver::Driver;
use cuda_params::raw::*;
use cuda_params::{Context, CopyOptions};
use rustc_hash::FxHashMap;

use super::allocations::{Memory, Pinning};
use super::symbol::Symbol;
use super::unnoticed;
use crate::names::WATCHED;
use crate::order::{Stream, StreamKind};

/// The limits of so many contexts are remembered. Those of any other are read for each call.
const MOST_CONTEXTS: usize = 256;

/// One of its functions, looked up at the first use.
pub struct Function<F> {
    symbol: &'static CStr,
    found: AtomicPtr<c_void>,
    signature: PhantomData<F>,
}

impl<F: Copy> Function<F> {
    /// # Safety
    /// `F` is the type of a pointer to that function. `symbol` ends with its only NUL.
    pub const unsafe fn named(symbol: &'static str) -> Self {
        Self {
            // SAFETY: `symbol` ends with its only NUL.
            symbol: unsafe { CStr::from_bytes_with_nul_unchecked(symbol.as_bytes()) },
            found: AtomicPtr::new(std::ptr::null_mut()),
            signature: PhantomData,
        }
    }

    #[inline]
    pub fn get(&self) -> Option<F> {
        let mut found = self.found.load(Acquire);
        if found.is_null() {
            found = unnoticed(|| address(self.symbol));
            self.found.store(found, Release);
        }
        // SAFETY: `named`'s caller vouches for the type, and null becomes `None`.
        unsafe { std::mem::transmute_copy(&found) }
    }
}

/// The address of each symbol, or 0, once they have been [looked up](look_up_all).
static ADDRESSES: OnceLock<FxHashMap<CString, usize>> = OnceLock::new();

/// Looks up the driver's functions, for the stand-in and for the crate.
pub fn look_up_all() {
    let symbols = Symbol::all().filter_map(|symbol| CString::new(symbol.text).ok());
    let _ =
        ADDRESSES.set(symbols.map(|symbol| (symbol.clone(), address(&symbol).expose_provenance())).collect());
    // SAFETY: it has no preconditions. A symbol that is missing leaves no error for the program to find.
    unsafe { libc::dlerror() };
    load_crate();
}

/// Loads the crate's function table once, and says whether it is there. Meanwhile other threads check without it.
fn load_crate() -> bool {
    static IS_LOADING: AtomicBool = AtomicBool::new(false);
    static IS_LOADED: AtomicBool = AtomicBool::new(false);
    if !IS_LOADING.swap(true, AcqRel) {
        IS_LOADED.store(Driver::load().is_ok(), Release);
    }
    IS_LOADED.load(Acquire)
}

pub fn address(symbol: &CStr) -> *mut c_void {
    if let Some(&known) = ADDRESSES.get().and_then(|all| all.get(symbol)) {
        return std::ptr::with_exposed_provenance_mut(known);
    }
    // SAFETY: both names are C strings. The library is the stand-in's dependency, so this loads nothing.
    unsafe {
        let name = CString::new(WATCHED).unwrap_or_default();
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() { library } else { libc::dlsym(library, symbol.as_ptr()) }
    }
}

/// A symbol of the program, or of a library that it has loaded for all to see.
///
/// # Safety
/// `F` is the type of its address.
pub unsafe fn program_symbol<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the address is an `F`. A failure leaves no error for the program to find.
    unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        libc::dlerror();
        (!found.is_null()).then(|| std::mem::transmute_copy(&found))
    }
}

/// Calls a function that only answers through its arguments, and gives `Some(())` if it succeeds.
macro_rules! ask {
    ($symbol:literal($($argument:expr => $type:ty),*)) => {{
        static FUNCTION: Function<extern "C" fn($($type),*) -> CUresult> =
            // SAFETY: this is its signature. Any handle is one that the program has just given the driver itself.
            unsafe { Function::named(concat!($symbol, "\0")) };
        FUNCTION.get().filter(|function| function($($argument),*) == CUDA_SUCCESS).map(drop)
    }};
}

/// This thread's context, if it has one. Asking initialises nothing.
pub fn current() -> Option<CUcontext> {
    let mut context = CUcontext::default();
    ask!("cuCtxGetCurrent"(&mut context => &mut CUcontext))?;
    (context.0 != 0).then_some(context)
}

fn current_device() -> Option<CUdevice> {
    let mut device = CUdevice::default();
    ask!("cuCtxGetDevice"(&mut device => &mut CUdevice)).map(|()| device)
}

/// Whether the current context has blocking copies and fills wait until they are done.
pub fn syncs_memory_operations() -> bool {
    const SYNC_MEMOPS: u32 = 0x80;
    let mut flags = 0;
    ask!("cuCtxGetFlags"(&mut flags => &mut u32));
    flags & SYNC_MEMOPS != 0
}

pub fn is_primary_active(device: CUdevice) -> bool {
    let mut flags = 0;
    let mut is_active = 0;
    ask!("cuDevicePrimaryCtxGetState"(device => CUdevice, &mut flags => &mut u32, &mut is_active => &mut i32));
    is_active != 0
}

/// Threads count from 1, in the order in which they first use their default streams.
fn thread_number() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    thread_local! {
        static OWN: Cell<u32> = const { Cell::new(0) };
    }
    if OWN.get() == 0 {
        OWN.set(COUNT.fetch_add(1, Relaxed).wrapping_add(1));
    }
    OWN.get()
}

/// The stream behind a handle, unless it is capturing. Work that is captured does not run now.
pub fn stream(handle: CUstream) -> Option<Stream> {
    if handle <= CU_STREAM_LEGACY {
        return Some(Stream { context: current()?.0, kind: StreamKind::Legacy });
    }
    let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
    ask!("cuStreamIsCapturing"(handle => CUstream, &mut status => &mut CUstreamCaptureStatus))?;
    if status != CU_STREAM_CAPTURE_STATUS_NONE {
        return None;
    }
    if handle == CU_STREAM_PER_THREAD {
        return Some(Stream { context: current()?.0, kind: StreamKind::PerThread(thread_number()) });
    }
    let mut context = CUcontext::default();
    let mut flags = StreamFlags::empty();
    // Before CUDA 13, only the second form takes a green context's stream.
    ask!("cuStreamGetCtx"(handle => CUstream, &mut context => &mut CUcontext)).or_else(|| {
        ask!("cuStreamGetCtx_v2"(handle => CUstream, &mut context => &mut CUcontext, &mut 0 => &mut usize))
    })?;
    ask!("cuStreamGetFlags"(handle => CUstream, &mut flags => &mut StreamFlags))?;
    let kind = if flags.contains(StreamFlags::NON_BLOCKING) {
        StreamKind::NonBlocking
    } else {
        StreamKind::Blocking
    };
    Some(Stream { context: context.0, kind: kind(handle.0) })
}

/// An address that the driver does not know is taken for pageable.
pub fn memory_at(address: u64) -> Memory {
    let mut kind = 0_u32;
    let mut is_managed = 0_u32;
    let which = [CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED];
    ask!("cuPointerGetAttributes"(
        2 => u32, &which => &[CUpointer_attribute; 2], &mut [&mut kind, &mut is_managed] => &mut [&mut u32; 2], address => u64
    ));
    match CUmemorytype(kind) {
        _ if is_managed != 0 => Memory::Managed,
        CU_MEMORYTYPE_HOST => Memory::Pinned(Pinning::Other),
        CU_MEMORYTYPE_DEVICE => Memory::Device,
        _ => Memory::Pageable,
    }
}

/// Whether device memory belongs to another context than the `current` one, or to another device. A pool's has no context.
pub fn is_elsewhere(address: u64, current: usize) -> bool {
    let mut context = 0_usize;
    let mut device = -1_i32;
    let which = [CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL];
    ask!("cuPointerGetAttributes"(
        2 => u32, &which => &[CUpointer_attribute; 2],
        &mut [(&raw mut context).cast(), (&raw mut device).cast()] => &mut [*mut c_void; 2], address => u64
    ));
    if context != 0 { context != current } else { device >= 0 && current_device() != Some(CUdevice(device)) }
}

/// A launch takes a `CUfunction` or a `CUkernel`. The functions for one refuse the other.
#[derive(Clone, Copy)]
pub enum Kernel {
    InModule(CUfunction),
    InLibrary(CUfunction),
}

impl Kernel {
    /// Where it lies in a buffer of all arguments.
    pub fn parameter(self, index: usize) -> Option<Range<usize>> {
        let mut offset = 0;
        let mut bytes = 0;
        match self {
            Self::InModule(handle) => ask!("cuFuncGetParamInfo"(
                handle => CUfunction, index => usize, &mut offset => &mut usize, &mut bytes => &mut usize
            )),
            Self::InLibrary(handle) => ask!("cuKernelGetParamInfo"(
                handle => CUfunction, index => usize, &mut offset => &mut usize, &mut bytes => &mut usize
            )),
        }
        .map(|()| offset..offset + bytes)
    }

    pub fn attribute(self, which: CUfunction_attribute) -> Option<usize> {
        let mut value = 0;
        match self {
            Self::InModule(handle) => {
                ask!("cuFuncGetAttribute"(&mut value => &mut i32, which => CUfunction_attribute, handle => CUfunction))
            }
            Self::InLibrary(handle) => {
                let device = current_device()?;
                ask!("cuKernelGetAttribute"(
                    &mut value => &mut i32, which => CUfunction_attribute, handle => CUfunction, device => CUdevice
                ))
            }
        }?;
        value.try_into().ok()
    }
}

/// The crate's view of this thread's context.
pub fn current_context() -> Option<Context> {
    // A destroyed context's handle may come back, which does no harm on the same device. None is evicted, since
    // dropping one that is not current would make it so.
    static KNOWN: RwLock<Vec<(CUdevice, Context)>> = RwLock::new(Vec::new());

    let handle = current()?;
    let device = current_device()?;
    let is_it = |known: &&(CUdevice, Context)| (known.0, known.1.as_raw()) == (device, handle);
    if let Some((_, context)) = KNOWN.try_read().ok().and_then(|known| known.iter().find(is_it).cloned()) {
        return Some(context);
    }
    if !load_crate() {
        return None;
    }
    // SAFETY: it is used only while that handle is some thread's current context.
    let context =
        unsafe { Context::from_raw_with_options(handle, (), CopyOptions::new().kernels(false)) }.ok()?;
    if let Some(mut known) = KNOWN.try_write().ok().filter(|known| known.len() < MOST_CONTEXTS) {
        known.push((device, context.clone()));
    }
    Some(context)
}
