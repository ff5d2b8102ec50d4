//! The library that the stand-in stands in for.
//!
//! No thread waits for another here. The other may need the loader's lock, which a library's initialiser holds.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::sync::RwLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use cuda_params::raw::{CUDA_SUCCESS, CUcontext, CUdevice, CUresult};
use cuda_params::{Context, CopyOptions};

use super::unnoticed;
use crate::names::WATCHED;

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
            // SAFETY: the caller's promise.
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

pub fn address(symbol: &CStr) -> *mut c_void {
    // SAFETY: both names are C strings. The library is the stand-in's dependency, so this loads nothing.
    unsafe {
        let name = CString::new(WATCHED).unwrap_or_default();
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() { library } else { libc::dlsym(library, symbol.as_ptr()) }
    }
}

/// This thread's context, if it has one. Asking initialises nothing.
pub fn current_context() -> Option<Context> {
    type Getter<T> = Function<unsafe extern "C" fn(*mut T) -> CUresult>;
    static GETTERS: (Getter<CUcontext>, Getter<CUdevice>) =
        // SAFETY: these are their signatures.
        unsafe { (Function::named("cuCtxGetCurrent\0"), Function::named("cuCtxGetDevice\0")) };
    // A destroyed context's handle may come back, which does no harm on the same device. None is evicted, since
    // dropping one that is not current would make it so.
    static KNOWN: RwLock<Vec<(CUdevice, Context)>> = RwLock::new(Vec::new());
    // The first context loads the crate's function table. Meanwhile other threads check without one.
    static IS_LOADING: AtomicBool = AtomicBool::new(false);
    static IS_LOADED: AtomicBool = AtomicBool::new(false);

    let (mut handle, mut device) = (CUcontext::default(), CUdevice::default());
    // SAFETY: each call only writes its output.
    let is_current = unsafe {
        GETTERS.0.get()?(&mut handle) == CUDA_SUCCESS
            && handle.0 != 0
            && GETTERS.1.get()?(&mut device) == CUDA_SUCCESS
    };
    if !is_current {
        return None;
    }
    let is_it = |known: &&(CUdevice, Context)| (known.0, known.1.as_raw()) == (device, handle);
    if let Some((_, context)) = KNOWN.try_read().ok().and_then(|known| known.iter().find(is_it).cloned()) {
        return Some(context);
    }
    if !IS_LOADED.load(Acquire) && IS_LOADING.swap(true, AcqRel) {
        return None;
    }
    // SAFETY: it is used only while that handle is some thread's current context.
    let context = unsafe { Context::from_raw_with_options(handle, (), CopyOptions::new().kernels(false)) };
    IS_LOADED.store(true, Release);
    let context = context.ok()?;
    if let Some(mut known) = KNOWN.try_write().ok().filter(|known| known.len() < MOST_CONTEXTS) {
        known.push((device, context.clone()));
    }
    Some(context)
}
