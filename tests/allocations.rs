//! Views, checks and blocks never allocate.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use cuda_params::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the layout is not empty.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `System` gave this pointer, for this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn building_and_refusing_allocate_nothing() -> Result<(), Error> {
    let ctx = Context::host()?;
    let host = vec![0.0_f32; 64 * 64 * 4];
    let mut device = ctx.pitched((32, 32))?;
    let mut array = ctx.array((64, 64, 4))?;
    let before = ALLOCATIONS.get();
    assert!(before > 0, "the counter sees allocations");

    let volume = View::packed(&host, (64, 64, 4))?;
    Memcpy2D::builder(volume, &mut device)
        .src_origin((3, 4, 1))
        .extent((32, 32))
        .build()?
        .as_raw()
        .check(&Limits::SM_90)?;
    Memcpy3D::new(volume, &mut array)?.as_raw().check(&Limits::SM_90)?;
    black_box(Memset::new(&mut device, 1.0)?.blocks().count());
    black_box(ArrayDesc::builder(Format::of::<f32>(), Shape::Cubemap(8)).all_levels().build()?);
    black_box(Sampler::new().build(ResourceDesc::pitched(&device)?)?);
    black_box(Tiling::new([8, 8]).for_load(&device)?.box_layout().load(&[0, 0], &[])?.count());
    black_box(cuda_params::Im2col::new([3]).for_load(&device)?);
    assert!(volume.crop(1, 64).is_err());

    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}
