//! Imports on the host back end, where a plain file stands in for another API's memory or semaphore.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use cuda_params::host::Probe;
use cuda_params::raw::{self, CUexternalSemaphoreHandleType};
use cuda_params::*;

use crate::common::{Outcome, file, random, rule};

const TIMELINE: CUexternalSemaphoreHandleType = raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
const BINARY: CUexternalSemaphoreHandleType = raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD;

fn import(ctx: &Context, file: &File, bytes: u64) -> Result<ExternalMemory, Error> {
    // SAFETY: the host back end takes any file.
    unsafe { ctx.import_memory(file.try_clone().unwrap().into(), MemoryImport::opaque_fd(bytes)) }
}

fn semaphore(ctx: &Context, file: &File, kind: CUexternalSemaphoreHandleType) -> Result<Semaphore, Error> {
    // SAFETY: the host back end takes any file.
    unsafe { ctx.import_semaphore(file.try_clone().unwrap().into(), kind) }
}

/// How many of the process's descriptors are open on this file.
fn descriptors_of(file: &File) -> usize {
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    let all = std::fs::read_dir("/proc/self/fd")
        .unwrap()
        .filter_map(|entry| std::fs::metadata(entry.ok()?.path()).ok());
    all.map(identity).filter(|&found| found == identity(file.metadata().unwrap())).count()
}

fn count(file: &File) -> u64 {
    let mut bytes = [0; 8];
    file.read_exact_at(&mut bytes, 0).map(|()| u64::from_le_bytes(bytes)).unwrap()
}

#[test]
fn mappings_are_buffers_and_arrays_that_keep_the_import_alive() -> Outcome {
    let probe = Probe::start();
    let bytes = random::<u8>(256, 1);
    let ctx = Context::host()?;
    let source = file(&bytes);
    let memory = import(&ctx, &source, 256)?;
    let buffer = memory.buffer::<u8>(16, Pitched::new(1, (3, 2), 8, 2)?)?;
    let image = ArrayDesc::builder(Format::of::<u8>(), (8, 4)).color_attachment().surface();
    let flat = memory.array(32, &image.build_image()?)?;
    let mipmap = memory.array(64, &image.levels(2).build_image()?)?;
    drop(memory);

    assert_eq!(ctx.download(&buffer)?, [&bytes[16..19], &bytes[24..27]].concat());
    let texture = flat.texture(Sampler::new())?;
    let surface = flat.surface(0)?;
    assert_eq!(ctx.download(&flat.typed::<u8>()?)?, bytes[32..64]);
    assert_eq!(ctx.download(mipmap.typed::<u8>()?.level(1)?)?, bytes[96..104]);
    assert_eq!(descriptors_of(&source), 2);
    drop((buffer, texture, surface, ctx));
    assert_eq!((descriptors_of(&source), probe.live_objects(), probe.faults()), (1, 0, vec![]));
    Ok(())
}

#[test]
fn a_mapping_must_fit_the_import_and_its_type() -> Outcome {
    let memory = import(&Context::host()?, &file(&[0; 64]), 64)?;
    assert_eq!(rule(memory.buffer::<u32>(4, Pitched::packed(4, 16)?)), Rule::PastImport);
    assert_eq!(rule(memory.buffer::<u32>(0, Pitched::packed(2, 16)?)), Rule::ElementSize);
    let mut rows = memory.buffer::<u8>(0, Pitched::new(1, (20, 2), 32, 2)?)?;
    assert_eq!(
        rule(rows.store_map(Tiling::new([16, 2]))),
        Rule::TensorStoreTail,
        "the padding is the other API's"
    );
    let image = ArrayDesc::builder(Format::of::<u8>(), (8, 8));
    assert_eq!(rule(memory.array(0, &image.levels(2).build_image()?)), Rule::PastImport);
    Ok(())
}

#[test]
fn the_descriptor_is_closed_whichever_call_fails() -> Outcome {
    let ctx = Context::host()?;
    let source = file(&[0; 8]);
    assert_eq!(rule(import(&ctx, &source, 0)), Rule::ZeroSize);
    assert_eq!(
        rule(semaphore(&ctx, &source, raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE)),
        Rule::HandleKind
    );
    for failing in 0..5 {
        for is_memory in [true, false] {
            let probe = Probe::start();
            probe.fail_call(failing, raw::CUDA_ERROR_UNKNOWN);
            let result = if is_memory {
                import(&ctx, &source, 8).map(drop)
            } else {
                semaphore(&ctx, &source, BINARY).map(drop)
            };
            assert_eq!(result.unwrap_err().code(), Some(raw::CUDA_ERROR_UNKNOWN));
            assert_eq!((descriptors_of(&source), probe.live_objects()), (1, 0), "{:?}", probe.calls());
        }
    }
    Ok(())
}

/// Closing it again would close a descriptor of the other thread, which keeps making clones of the same file.
#[test]
fn a_descriptor_that_a_failed_import_has_closed_is_not_closed_again() -> Outcome {
    let ctx = Context::host()?;
    let pipe = File::from(OwnedFd::from(std::io::pipe()?.0));
    std::thread::scope(|threads| {
        let importer = threads.spawn(|| (0..2000).all(|_| import(&ctx, &pipe, 8).is_err()));
        while !importer.is_finished() {
            let opened = pipe.try_clone().unwrap();
            std::thread::yield_now();
            assert!(opened.metadata().is_ok());
        }
        assert!(importer.join().unwrap());
    });
    assert_eq!(descriptors_of(&pipe), 1);
    Ok(())
}

#[test]
fn ten_thousand_imports_leak_nothing() -> Outcome {
    let ctx = Context::host()?;
    let source = file(&[0; 64]);
    let probe = Probe::start();
    for _ in 0..10_000 {
        import(&ctx, &source, 64)?.buffer::<u8>(0, Pitched::packed(1, 64)?)?;
        semaphore(&ctx, &source, TIMELINE)?;
    }
    assert_eq!((descriptors_of(&source), probe.live_objects(), probe.faults()), (1, 0, vec![]));
    Ok(())
}

#[test]
fn guarded_memory_waits_for_the_semaphore_on_every_stream() -> Outcome {
    let ctx = Context::host()?;
    let counter = file(&[0; 8]);
    let frames = semaphore(&ctx, &counter, TIMELINE)?;
    let waiter = ctx.stream()?;
    let worker = ctx.stream()?;
    let mut image = ctx.buffer::<u8>(4)?;
    let mut seen = ctx.pinned::<u8>(4)?;
    waiter.wait_semaphore(&frames, 5, &[&image])?;
    worker.fill(&mut image, 9)?;
    worker.copy(&image, &mut seen)?;
    waiter.signal_semaphore(&frames, 6, &[&image])?;
    counter.write_all_at(&4_u64.to_le_bytes(), 0)?;
    assert!(!worker.is_idle()? && !worker.is_idle()?);

    counter.write_all_at(&5_u64.to_le_bytes(), 0)?;
    waiter.synchronize()?;
    // The first query only looks, so the worker is idle only if the signal came after it.
    assert!(count(&counter) == 6 && worker.is_idle()?);
    assert_eq!(seen.as_slice()?, [9; 4]);
    Ok(())
}

#[test]
fn a_signal_is_not_held_up_by_the_wait_that_it_ends_and_a_drop_waits_for_both() -> Outcome {
    let ctx = Context::host()?;
    let counter = file(&[0; 8]);
    let probe = Probe::start();
    let binary = semaphore(&ctx, &counter, BINARY)?;
    let waiter = ctx.stream()?;
    let signaller = ctx.stream()?;
    assert_eq!(rule(waiter.wait_semaphore(&binary, 1, &[])), Rule::SemaphoreKind);
    waiter.wait_semaphore(&binary, SemaphoreValue::Binary, &[])?;
    signaller.signal_semaphore(&binary, SemaphoreValue::Binary, &[])?;
    let other = Context::host()?.stream()?;
    assert_eq!(
        other.signal_semaphore(&binary, SemaphoreValue::Binary, &[]),
        Err(Error::WrongContext("semaphore"))
    );
    drop(binary);
    assert_eq!((waiter.is_idle()?, count(&counter), probe.faults()), (true, 0, vec![]));
    Ok(())
}

#[test]
fn mappings_are_ordered_where_they_share_bytes() -> Outcome {
    let ctx = Context::host()?;
    let memory = import(&ctx, &file(&[0; 256]), 256)?;
    let buffer = |offset| memory.buffer::<u8>(offset, Pitched::packed(1, 64)?);
    let image = ArrayDesc::builder(Format::of::<u8>(), (8, 4)).build_image()?;
    let mut written = buffer(32)?;
    let writer = ctx.stream()?;
    for (offset, expected_waits) in [(32, 0), (33, 2), (95, 2), (96, 0)] {
        let linear = buffer(offset)?;
        let array = memory.array(offset, &image)?.typed::<u8>()?;
        let mut first = ctx.buffer::<u8>(32)?;
        let mut second = ctx.buffer::<u8>(32)?;
        // That is bytes 64 to 96 of the import.
        writer.fill(written.view_mut().crop(32, 32)?, 1)?;
        let probe = Probe::start();
        ctx.stream()?.copy(linear.view().crop(0, 32)?, &mut first)?;
        ctx.stream()?.copy(&array, &mut second)?;
        let waits = probe.calls().into_iter().filter(|&call| call == "cuStreamWaitEvent").count();
        assert_eq!(waits, expected_waits, "at {offset}");
        ctx.synchronize()?;
    }
    Ok(())
}
