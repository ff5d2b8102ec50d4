//! What only the driver knows of some memory is asked of it.

use cuda_params::raw::{self, CUdeviceptr, HostAllocFlags};
use cuda_params::*;

use crate::common::{Outcome, on_gpu};
use crate::scene::{Scene, kernel};

#[test]
fn a_word_of_managed_memory_is_refused_by_name() -> Outcome {
    let scene = Scene::new()?;
    let stream = scene.ctx.stream()?;
    let mut managed = scene.ctx.managed::<u32>(1)?;
    // SAFETY: the buffer outlives the view, which is refused before it is used.
    let untracked = unsafe { View::<u32, _>::from_device_ptr(managed.device_ptr(), managed.layout())? };
    let until = WaitUntil::Equal(0);
    for result in [
        stream.write_value(&mut managed, 1),
        stream.wait_value(&managed, until),
        stream.wait_value(untracked, until),
    ] {
        assert_eq!(result.unwrap_err().rule().map(Rule::id), Some("ManagedWord"));
    }
    Ok(())
}

#[test]
fn write_combined_memory_has_the_device_address_that_the_driver_gives() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut address = CUdeviceptr(0);
    let mut pinned = ctx.pinned_with::<u32>(4, HostAllocFlags::WRITECOMBINED)?;
    let on_host = CUdeviceptr(pinned.as_slice()?.as_ptr().addr() as u64);
    let output = (&raw mut address).cast();
    let attribute = raw::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    // SAFETY: the call only writes the address.
    ctx.with_current(|driver| Ok(unsafe { driver.cuPointerGetAttribute(output, attribute, on_host) }?))?;
    assert_eq!(pinned.device_ptr(), address);
    if on_gpu() {
        // SAFETY: the kernel writes one word.
        unsafe {
            ctx.stream()?.launch(&kernel(ctx, "store")?, Grid::new(1, 1), (pinned.view_mut().crop(2, 1)?,))?
        };
        assert_eq!(pinned.as_slice()?, [0, 0, 1, 0]);
    }
    Ok(())
}

/// Reserves 16 MiB of addresses, and maps two pieces of 2 MiB at their start. They last as long as the process.
fn partly_mapped_range() -> Result<CUdeviceptr, libloading::Error> {
    const PIECE: usize = 2 << 20;
    // Pinned memory on device 0, and read-write access for that device.
    let properties = [1_u32, 0, 1, 0, 0, 0, 0, 0].map(u32::to_ne_bytes);
    let access = [1_u32, 0, 3];
    let mut base = 0_u64;
    let mut piece = 0_u64;
    // SAFETY: these are the functions' signatures and the structs' words, as in cuda.h.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1")?;
        let reserve = driver
            .get::<unsafe extern "C" fn(*mut u64, usize, usize, u64, u64) -> u32>(c"cuMemAddressReserve")?;
        let create = driver
            .get::<unsafe extern "C" fn(*mut u64, usize, *const [u64; 4], u64) -> u32>(c"cuMemCreate")?;
        let map = driver.get::<unsafe extern "C" fn(u64, usize, usize, u64, u64) -> u32>(c"cuMemMap")?;
        let allow = driver
            .get::<unsafe extern "C" fn(u64, usize, *const [u32; 3], usize) -> u32>(c"cuMemSetAccess")?;
        assert_eq!(reserve(&mut base, 8 * PIECE, 0, 0, 0), 0);
        for offset in [0, PIECE as u64] {
            assert_eq!(create(&mut piece, PIECE, &bytemuck::cast(properties), 0), 0);
            assert_eq!(map(base + offset, PIECE, 0, piece, 0), 0);
        }
        assert_eq!(allow(base, 2 * PIECE, &access, 1), 0);
    }
    Ok(CUdeviceptr(base))
}

#[test]
#[ignore = "needs a GPU"]
fn a_box_in_a_reserved_range_is_held_against_what_is_mapped() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let first = scene.ctx.with_current(|_| Ok(partly_mapped_range()))??;
    // SAFETY: the memory is ours for ever, and the buffer writes it before it reads it.
    let wrap =
        |bytes: usize| unsafe { DeviceBuffer::<u8>::from_raw(ctx, first, Pitched::packed(1, bytes)?, ()) };
    let mut mapped = wrap(4 << 20)?;
    ctx.fill(&mut mapped, 3)?;
    assert_eq!(ctx.download(&mapped)?.last(), Some(&3));
    let fill = raw::CUDA_MEMSET_NODE_PARAMS {
        dst: first,
        elementSize: 1,
        width: 8 << 20,
        height: 1,
        ..Default::default()
    };
    // SAFETY: the block holds no handle.
    for result in [wrap(8 << 20).map(drop), unsafe { ctx.explain(&fill) }] {
        let Err(Error::Refused(refusal)) = result else { panic!("{result:?}") };
        assert_eq!((refusal.rule, refusal.limit), (Rule::PastAllocation, 4 << 20));
    }
    Ok(())
}
