//! Short ways to call the table, which also note what each test has called.

use std::cell::{Cell, RefCell};

use cuda_params::driver::{Driver, DriverError};
use cuda_params::raw::{CUDA_SUCCESS, CUresult};

thread_local! {
    /// The table that this thread's test talks to.
    pub static DRIVER: Cell<Option<&'static Driver>> = const { Cell::new(None) };
    pub static CALLED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

pub fn driver() -> &'static Driver {
    DRIVER.get().expect("a test starts by making a scene")
}

#[track_caller]
pub fn code_of(function: &'static str, result: Result<(), DriverError>) -> CUresult {
    CALLED.with_borrow_mut(|called| called.push(function));
    match result {
        Ok(()) => CUDA_SUCCESS,
        Err(DriverError::Call { code, .. }) => code,
        Err(error) => panic!("{error}"),
    }
}

/// An output before the call. Numbers start as junk, so that a zero which comes back was written.
pub fn blank<T: bytemuck::Pod>() -> T {
    let mut value = T::zeroed();
    if size_of::<T>() <= size_of::<u64>() {
        bytemuck::bytes_of_mut(&mut value).fill(0xa5);
    }
    value
}

/// The call's result code.
macro_rules! code {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: each test passes arguments that are valid, or that the back end is known to refuse.
        $crate::calls::code_of(stringify!($function), unsafe {
            $crate::calls::driver().$function($($argument),*)
        })
    };
}

/// A call that must succeed.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        assert_eq!(code!($function $arguments), cuda_params::raw::CUDA_SUCCESS, stringify!($function))
    };
}

/// The output that a call stores through the argument written `_`, which is its first or second.
macro_rules! get {
    ($function:ident(_ $(, $rest:expr)* $(,)?)) => {{
        let mut output = $crate::calls::blank();
        call!($function(&raw mut output $(, $rest)*));
        output
    }};
    ($function:ident($first:expr, _ $(, $rest:expr)*)) => {{
        let mut output = $crate::calls::blank();
        call!($function($first, &raw mut output $(, $rest)*));
        output
    }};
}

/// Like `get!`, for an object that the scene frees with `$free` when the test ends.
macro_rules! make {
    ($scene:expr, $function:ident $arguments:tt, $free:ident) => {{
        let object = get!($function $arguments);
        $scene.defer(move || call!($free(object)));
        object
    }};
}
