//! The shapes, and the memory that every case shares.

use cuda_params::{Context, DeviceBuffer, PinnedBuffer, Pitched};

use crate::Outcome;

const PAGE_BYTES: usize = 4096;

/// The strided end of a case, in bytes.
#[derive(Clone)]
pub struct Shape {
    pub name: String,
    pub layout: Pitched,
    pub offset: usize,
}

impl Shape {
    /// The shapes of a table like shapes.csv.
    pub fn parse(table: &str) -> Outcome<Vec<Self>> {
        let shape = |line: &str| {
            let (name, numbers) = line.split_once(',').unwrap_or((line, ""));
            let numbers: Result<Vec<usize>, _> = numbers.split(',').map(str::parse).collect();
            let Ok(&[width, rows, slices, pitch, slice_height, offset]) = numbers.as_deref() else {
                return Err(format!("the shape {line:?} needs a name and six whole numbers").into());
            };
            let layout = Pitched::new(1, (width, rows, slices), pitch, slice_height)?;
            if layout.is_empty() {
                return Err(format!("the shape {name} is empty").into());
            }
            Ok(Self { name: name.into(), layout, offset })
        };
        table.lines().skip(1).map(shape).collect()
    }

    pub fn bytes(&self) -> usize {
        let extent = self.layout.extent();
        extent.width * extent.height * extent.depth
    }

    pub fn end(&self) -> usize {
        self.offset + self.layout.span_bytes()
    }

    /// The bytes of each row.
    pub fn rows(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let (layout, extent) = (self.layout, self.layout.extent());
        let rows = (0..extent.depth)
            .flat_map(move |z| (0..extent.height).map(move |y| z * layout.slice_height() + y));
        rows.map(move |row| self.offset + row * layout.pitch_bytes())
            .map(move |start| start..start + extent.width)
    }
}

/// Pageable memory that starts on a page, and whose pages all exist.
pub struct Pages(Vec<u8>);

impl Pages {
    fn random(bytes: usize) -> Self {
        let mut all = vec![0; bytes + PAGE_BYTES];
        fastrand::fill(&mut all);
        Self(all)
    }

    fn start(&self) -> usize {
        self.0.as_ptr().align_offset(PAGE_BYTES)
    }

    pub fn get(&self) -> &[u8] {
        &self.0[self.start()..][..self.0.len() - PAGE_BYTES]
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        let (start, bytes) = (self.start(), self.0.len() - PAGE_BYTES);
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
        let host_src = Pages::random(strided_bytes.max(packed_bytes));
        let mut pinned_src = context.pinned(packed_bytes)?;
        pinned_src.as_mut_slice()?.copy_from_slice(&host_src.get()[..packed_bytes]);
        Ok(Self {
            context: context.clone(),
            host_dst: Pages::random(host_src.get().len()),
            device_src: context.upload(host_src.get())?,
            device_dst: context.buffer(host_src.get().len())?,
            pinned_dst: context.pinned(packed_bytes)?,
            pinned_src,
            host_src,
        })
    }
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
