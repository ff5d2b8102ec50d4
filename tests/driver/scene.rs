//! A current context for one test, and the objects that the test makes in it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_params::driver::Driver;
use cuda_params::host::{self, Probe};
use cuda_params::raw::*;

use crate::calls::{CALLED, DRIVER};

pub const DEVICE: CUdevice = CUdevice(0);

/// Tests take turns, since some reset the primary context or measure free memory. They pass one
/// context on, since a GPU is slow to make one; a test that fails does not pass it on.
static TURN: Mutex<Option<CUcontext>> = Mutex::new(None);

pub fn on_gpu() -> bool {
    std::env::var_os("CUDA_PARAMS_TEST_BACKEND").is_some_and(|name| name == "gpu")
}

/// Starts a test of the effect of these entries, named with spaces between. It fails unless it calls them.
pub fn checks(entries: &'static str) -> Scene {
    let mut turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    DRIVER.set(Some(if on_gpu() { Driver::load().expect("the GPU back end") } else { host::driver() }));
    let context = turn.take().unwrap_or_else(|| floating_context(ContextFlags::empty()));
    Scene::enter(context, entries, Some(turn))
}

/// Starts a test that only looks at entries whose effect cannot be checked.
pub fn scene() -> Scene {
    checks("")
}

/// Starts a test of the host back end itself, whichever back end the other tests use.
pub fn host_scene() -> Scene {
    DRIVER.set(Some(host::driver()));
    Scene::enter(floating_context(ContextFlags::empty()), "", None)
}

fn floating_context(flags: ContextFlags) -> CUcontext {
    let context = get!(cuCtxCreate(_, flags, DEVICE));
    assert_eq!(get!(cuCtxPopCurrent(_)), context, "a new context is current");
    context
}

pub fn within<T>(context: CUcontext, act: impl FnOnce() -> T) -> T {
    call!(cuCtxPushCurrent(context));
    let result = act();
    call!(cuCtxPopCurrent(&mut CUcontext(0)));
    result
}

/// Runs `act` on a new thread, which has this test's table and no context.
pub fn on_another_thread<T: Send>(act: impl FnOnce() -> T + Send) -> T {
    let driver = DRIVER.get();
    let act = || {
        DRIVER.set(driver);
        act()
    };
    std::thread::scope(|threads| threads.spawn(act).join().unwrap())
}

type Cleanup = (CUcontext, Box<dyn FnOnce()>);

pub struct Scene {
    pub context: CUcontext,
    entries: &'static str,
    cleanups: RefCell<Vec<Cleanup>>,
    probe: Probe,
    turn: Option<MutexGuard<'static, Option<CUcontext>>>,
}

impl Scene {
    fn enter(
        context: CUcontext,
        entries: &'static str,
        turn: Option<MutexGuard<'static, Option<CUcontext>>>,
    ) -> Self {
        call!(cuCtxPushCurrent(context));
        CALLED.take();
        Self { context, entries, cleanups: RefCell::default(), probe: Probe::start(), turn }
    }

    /// Runs `cleanup` at the test's end, under the context that is current now.
    pub fn defer(&self, cleanup: impl FnOnce() + 'static) {
        self.cleanups.borrow_mut().push((get!(cuCtxGetCurrent(_)), Box::new(cleanup)));
    }

    /// A second context, which is not current.
    pub fn other_context(&self, flags: ContextFlags) -> CUcontext {
        let context = floating_context(flags);
        self.defer(move || call!(cuCtxDestroy(context)));
        context
    }

    /// It does not order with `download`, so a test that uses it has to wait for it.
    pub fn stream(&self) -> CUstream {
        make!(self, cuStreamCreate(_, StreamFlags::NON_BLOCKING), cuStreamDestroy)
    }

    pub fn event(&self) -> CUevent {
        make!(self, cuEventCreate(_, EventFlags::empty()), cuEventDestroy)
    }

    pub fn device(&self, bytes: &[u8]) -> CUdeviceptr {
        let memory = make!(self, cuMemAlloc(_, bytes.len()), cuMemFree);
        call!(cuMemcpyHtoD(memory, bytes.as_ptr().cast(), bytes.len()));
        call!(cuStreamSynchronize(CU_STREAM_LEGACY));
        memory
    }

    pub fn pinned(&self, bytes: &[u8]) -> Mapped {
        let mut pointer = std::ptr::null_mut();
        call!(cuMemAllocHost(&mut pointer, bytes.len()));
        self.defer(move || call!(cuMemFreeHost(pointer)));
        Mapped::holding(pointer, bytes)
    }

    pub fn array(&self, descriptor: CUDA_ARRAY3D_DESCRIPTOR) -> CUarray {
        make!(self, cuArray3DCreate(_, &descriptor), cuArrayDestroy)
    }

    /// A 1D array of these bytes.
    pub fn row_array(&self, bytes: &[u8]) -> CUarray {
        let array = self.array(descriptor(CU_AD_FORMAT_UNSIGNED_INT8, [bytes.len(), 0, 0]));
        call!(cuMemcpyHtoA(array, 0, bytes.as_ptr().cast(), bytes.len()));
        call!(cuStreamSynchronize(CU_STREAM_LEGACY));
        array
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let called = CALLED.take();
        for entry in self.entries.split_whitespace() {
            assert!(called.contains(&entry), "the test claims {entry} but called only {called:?}");
        }
        call!(cuCtxSynchronize());
        for (context, cleanup) in self.cleanups.take().into_iter().rev() {
            within(context, cleanup);
        }
        assert_eq!(get!(cuCtxPopCurrent(_)), self.context, "the test left another context current");
        let Some(turn) = &mut self.turn else { return call!(cuCtxDestroy(self.context)) };
        assert_eq!((self.probe.live_objects(), self.probe.faults()), (0, vec![]), "leaks and faults");
        **turn = Some(self.context);
    }
}

/// Pinned or managed memory, which both the host and the device can address.
#[derive(Clone, Copy)]
pub struct Mapped {
    pub pointer: *mut c_void,
    len: usize,
}

impl Mapped {
    pub fn holding(pointer: *mut c_void, bytes: &[u8]) -> Self {
        // SAFETY: the tests pass new memory of this length.
        unsafe { pointer.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        Self { pointer, len: bytes.len() }
    }

    pub fn address(self) -> CUdeviceptr {
        CUdeviceptr(self.pointer.expose_provenance() as u64)
    }

    pub fn read(self) -> Vec<u8> {
        // SAFETY: the memory lives as long as the scene, and the tests read it only while no work runs on it.
        unsafe { std::slice::from_raw_parts(self.pointer.cast(), self.len) }.to_vec()
    }
}

pub fn download(memory: CUdeviceptr, len: usize) -> Vec<u8> {
    let mut bytes = vec![0xee; len];
    call!(cuMemcpyDtoH(bytes.as_mut_ptr().cast(), memory, len));
    bytes
}

/// Bytes that are never zero, and whose period is no power of two.
pub fn pattern(len: usize) -> Vec<u8> {
    (1..=251).cycle().take(len).collect()
}

pub fn past(memory: CUdeviceptr, bytes: usize) -> CUdeviceptr {
    CUdeviceptr(memory.0 + bytes as u64)
}

/// One channel, and no flags.
pub fn descriptor(format: CUarray_format, [width, height, depth]: [usize; 3]) -> CUDA_ARRAY3D_DESCRIPTOR {
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format,
        NumChannels: 1,
        ..Default::default()
    }
}

pub fn free_bytes() -> usize {
    get!(cuMemGetInfo(_, &mut 0))
}
