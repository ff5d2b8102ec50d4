//! The table's entries, one file for each group of functions.
#![allow(non_snake_case)]

mod arrays;
mod batches;
mod contexts;
mod copies;
mod device;
mod events;
mod external;
mod fills;
mod graphs;
mod kernels;
mod memory;
mod no_pools;
mod streams;
mod tensor_maps;
mod textures;

use super::boundary::{Argument, Out};
use crate::driver::Driver;
use crate::raw::{CUDA_SUCCESS, CUresult};

pub(super) fn table<const VERSION: u32>() -> Driver {
    unsafe extern "system" fn get_version<const VERSION: u32>(version: *mut i32) -> CUresult {
        // SAFETY: the entry's caller passes null or a writable `int`.
        unsafe { Out::from_raw(version) }.set(VERSION.cast_signed()).err().unwrap_or(CUDA_SUCCESS)
    }
    Driver { cuDriverGetVersion: Some(get_version::<VERSION>), ..common_entries(VERSION) }
}

fn common_entries(version: u32) -> Driver {
    let mut driver = Driver { gate: Some(super::probe::gate), ..Driver::EMPTY };
    for install in [
        arrays::install,
        batches::install,
        contexts::install,
        copies::install,
        device::install,
        events::install,
        external::install,
        fills::install,
        graphs::install,
        kernels::install,
        memory::install,
        streams::install,
        tensor_maps::install,
        textures::install,
    ] {
        install(&mut driver, version);
    }
    if version < 12000 {
        no_pools::install(&mut driver, version);
    }
    if driver.cuMemcpy3DBatchAsync_v2.is_some() {
        driver.cuMemcpy3DBatchAsync = None;
    }
    driver
}
