//! A value for each thread, which goes with it.
//!
//! A `thread_local!` that has a destructor takes the loader's lock at each thread's first use. A library's own destructor may
//! hold that lock while it waits for this thread.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::OnceLock;

pub struct PerThread<T> {
    key: OnceLock<Option<libc::pthread_key_t>>,
    value: PhantomData<fn() -> T>,
}

impl<T: Default> PerThread<T> {
    pub const fn new() -> Self {
        Self { key: OnceLock::new(), value: PhantomData }
    }

    /// It gives `None` if the value is in use, as under a signal handler, or if the process has no key left.
    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        unsafe extern "C" fn free<T>(value: *mut c_void) {
            // SAFETY: the key holds only such boxes, and this thread is done with its own.
            drop(unsafe { Box::from_raw(value.cast::<RefCell<T>>()) });
        }

        let key = (*self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the call only writes the key, and this library is never unloaded.
            (unsafe { libc::pthread_key_create(&mut key, Some(free::<T>)) } == 0).then_some(key)
        }))?;
        // SAFETY: the key is never deleted. Its value is null or a box of this thread's, which lasts until the thread ends.
        let value = unsafe {
            let mut value = libc::pthread_getspecific(key);
            if value.is_null() {
                value = Box::into_raw(Box::<RefCell<T>>::default()).cast();
                if libc::pthread_setspecific(key, value) != 0 {
                    free::<T>(value);
                    return None;
                }
            }
            &*value.cast::<RefCell<T>>()
        };
        Some(work(&mut *value.try_borrow_mut().ok()?))
    }
}
