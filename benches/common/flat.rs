//! The yardstick: a raw copy without gaps, with pinned memory for a host end.

use cuda_params::Stream;
use cuda_params::driver::Driver;
use cuda_params::raw::{CUdeviceptr, CUstream, HostPtr};

use super::Outcome;
use super::memory::Memory;

#[derive(Clone, Copy)]
pub struct Flat {
    pub driver: &'static Driver,
    src: CUdeviceptr,
    dst: CUdeviceptr,
    bytes: usize,
    from_host: bool,
    to_host: bool,
}

impl Flat {
    /// The name of the `route`, such as `d2pin`, says which end is on the host.
    pub fn new(memory: &Memory, route: &str, bytes: usize) -> Self {
        let from_host = !route.starts_with('d');
        let to_host = route.ends_with("2pin") || route.ends_with("2h");
        let src = if from_host { memory.pinned_src.device_ptr() } else { memory.device_src.device_ptr() };
        let dst = if to_host { memory.pinned_dst.device_ptr() } else { memory.device_dst.device_ptr() };
        Self { driver: memory.context.driver(), src, dst, bytes, from_host, to_host }
    }

    /// Copies and waits.
    pub fn run(self) -> Outcome {
        let Self { driver, src, dst, bytes, .. } = self;
        let host = |address: CUdeviceptr| HostPtr(address.0 as usize).as_ptr();
        // SAFETY: every buffer of `Memory` holds that many bytes, and is idle between contenders.
        unsafe {
            match (self.from_host, self.to_host) {
                (true, _) => driver.cuMemcpyHtoD(dst, host(src), bytes)?,
                (_, true) => driver.cuMemcpyDtoH(host(dst), src, bytes)?,
                _ => driver.cuMemcpyDtoD(dst, src, bytes)?,
            }
        }
        self.finish()
    }

    /// Queues a copy within the device. The caller waits for the stream before the next contender.
    #[allow(dead_code, reason = "only the strided benchmark queues copies")]
    pub fn queue(self, stream: &Stream) -> Outcome {
        // SAFETY: as in `run`.
        Ok(unsafe { self.driver.cuMemcpyDtoDAsync(self.dst, self.src, self.bytes, stream.as_raw()) }?)
    }

    /// The driver's synchronous copies have finished on return only if they end on the host.
    pub fn finish(self) -> Outcome {
        if !self.to_host {
            // SAFETY: the legacy stream always exists.
            unsafe { self.driver.cuStreamSynchronize(CUstream::default())? };
        }
        Ok(())
    }
}
