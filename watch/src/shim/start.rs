//! `cuInit`, after which the stand-in looks up all that it will need.
//!
//! A look-up takes the loader's lock, as the driver's own start does. A later call may come from a thread for which a
//! library's destructor waits, and that holds the lock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cuda_params::raw::{CUDA_SUCCESS, CUresult};

use super::notice::Notices;
use super::{Watched, driver, sanitizer, site};

pub struct Start;

impl Watched for Start {
    fn after(&mut self, result: CUresult, _: &mut Notices) {
        static HAS_STARTED: AtomicBool = AtomicBool::new(false);
        if result == CUDA_SUCCESS && !HAS_STARTED.swap(true, Relaxed) {
            driver::look_up_all();
            sanitizer::sanitizer();
            site::find_python();
        }
    }
}
