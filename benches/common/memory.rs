//! The memory that every case shares.

use cuda_params::{Context, DeviceBuffer, PinnedBuffer};

use super::{Outcome, cores};

const PAGE_BYTES: usize = 4096;

/// Pageable memory that starts on a page, and whose pages all exist.
pub struct Pages(Vec<u8>);

impl Pages {
    fn random(bytes: usize) -> Self {
        let mut all = vec![0; bytes + PAGE_BYTES];
        let share = all.len().div_ceil(cores());
        std::thread::scope(|scope| {
            all.chunks_mut(share).for_each(|part| _ = scope.spawn(|| fastrand::fill(part)));
        });
        Self(all)
    }

    fn start(&self) -> usize {
        self.0.as_ptr().align_offset(PAGE_BYTES)
    }

    pub fn get(&self) -> &[u8] {
        &self.0[self.start()..][..self.0.len() - PAGE_BYTES]
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        let start = self.start();
        let bytes = self.0.len() - PAGE_BYTES;
        &mut self.0[start..][..bytes]
    }
}

/// Each source holds the same random bytes, as far as it goes.
pub struct Memory {
    pub context: Context,
    pub host_src: Pages,
    pub host_dst: Pages,
    pub device_src: DeviceBuffer<u8>,
    pub device_dst: DeviceBuffer<u8>,
    pub pinned_src: PinnedBuffer<u8>,
    pub pinned_dst: PinnedBuffer<u8>,
}

impl Memory {
    pub fn new(context: &Context, strided_bytes: usize, packed_bytes: usize) -> Outcome<Self> {
        // It comes first since too large a size is an error on the device, but an abort on the host.
        let device_dst = context.buffer(strided_bytes.max(packed_bytes))?;
        let host_src = Pages::random(strided_bytes.max(packed_bytes));
        let mut pinned_src = context.pinned(packed_bytes)?;
        pinned_src.as_mut_slice()?.copy_from_slice(&host_src.get()[..packed_bytes]);
        Ok(Self {
            context: context.clone(),
            host_dst: Pages::random(host_src.get().len()),
            device_src: context.upload(host_src.get())?,
            device_dst,
            pinned_dst: context.pinned(packed_bytes)?,
            pinned_src,
            host_src,
        })
    }
}

/// The device's free memory and the process's resident memory, in KiB.
pub fn footprint(context: &Context) -> Outcome<String> {
    let free = context.memory_info()?.free_bytes;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown");
    Ok(format!("device free {} kB, host resident {}", free >> 10, resident.trim()))
}

/// Gives this process 4 KiB pages, whatever the system's policy, as frameworks.py does.
pub fn refuse_huge_pages() -> Outcome {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            fn prctl(option: i32, ...) -> i32;
        }
        const PR_SET_THP_DISABLE: i32 = 41;
        // SAFETY: the option takes four numbers, and changes only how pages are backed.
        if unsafe { prctl(PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize) } != 0 {
            return Err(std::io::Error::last_os_error().into());
        }
    }
    Ok(())
}
