//! Page-locking the user's own memory.

use std::sync::Arc;

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, context, file, gpu, random, rule};

/// A part of shared bytes.
struct Part(Arc<[u8]>, std::ops::Range<usize>);

impl AsRef<[u8]> for Part {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

#[test]
fn a_vec_is_copied_where_it_lies_and_comes_back_after_its_work() -> Outcome {
    let ctx = context();
    let words = random::<u32>(60, 1);
    let stream = ctx.stream()?;
    let device = ctx.upload(View::packed(&words, (6, 10))?)?;
    let target = vec![0_u32; 80];
    let address = target.as_ptr();
    let mut target = ctx.register(target)?;
    stream.copy(&device, ViewMut::pitched(&mut target, (6, 10), 32)?)?;
    let target = target.into_inner()?;
    assert_eq!(target.as_ptr(), address);
    assert!(target.chunks(8).zip(words.chunks(6)).all(|(row, words)| row == [words, &[0, 0]].concat()));
    ctx.register(target)?;
    Ok(())
}

#[test]
fn an_owner_that_holds_its_elements_inline_or_none_works() -> Outcome {
    let ctx = context();
    let mut inline = ctx.register([1_u16, 2, 3])?;
    let empty = ctx.register(Vec::<u64>::new())?;
    ctx.copy(&ctx.upload(&[4_u16, 5, 6])?, &mut inline)?;
    assert_eq!((inline.into_inner()?, empty.as_slice()?), ([4, 5, 6], &[][..]));
    Ok(())
}

#[test]
fn a_mapped_file_is_uploaded() -> Outcome {
    let ctx = context();
    let bytes = random::<u8>(10_000, 2);
    // SAFETY: nothing else has the file.
    let map = ctx.register_read_only(unsafe { memmap2::Mmap::map(&file(&bytes))? })?;
    assert_eq!(ctx.download(&ctx.upload(&map)?)?, bytes);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn memory_that_the_driver_cannot_lock_is_named() -> Outcome {
    let source = file(&[1; 4096]);
    // SAFETY: the memory is never touched.
    let unreadable = unsafe { memmap2::MmapMut::map_mut(&source)? };
    // Whether a shared mapping can be locked depends on its file system.
    if let Err(rejected) = gpu().register(unreadable) {
        assert_eq!((rejected.error.rule(), rejected.value[0]), (Some(Rule::CannotRegister), 1));
    }
    Ok(())
}

#[test]
fn an_overlap_is_named_and_a_neighbour_is_taken() -> Outcome {
    let ctx = context();
    let bytes = Arc::<[u8]>::from(random::<u8>(300, 3));
    let register = |range| ctx.register_read_only(Part(bytes.clone(), range));
    let middle = register(100..200)?;
    for range in [100..200, 120..130, 50..101, 199..250, 0..300] {
        let rejected = register(range.clone()).unwrap_err();
        assert_eq!((rejected.error.rule(), rejected.value.1), (Some(Rule::AlreadyRegistered), range));
    }
    assert_eq!(ctx.download(&ctx.upload(&register(200..300)?)?)?, bytes[200..]);
    drop(middle);
    register(0..300)?;
    assert_eq!(Arc::strong_count(&bytes), 1);

    let pinned: &'static [u8] = Box::leak(Box::new(ctx.pinned::<u8>(8)?)).as_slice()?;
    assert_eq!(rule(ctx.register_read_only(pinned)), Rule::AlreadyRegistered);
    Ok(())
}

#[test]
fn forgetting_it_leaks_the_owner_under_its_queued_work() -> Outcome {
    let ctx = context();
    let bytes = Arc::<[u8]>::from([7; 64]);
    let stream = ctx.stream()?;
    let mut device = ctx.buffer::<u8>(64)?;
    let alive = Arc::downgrade(&bytes);
    let registered = ctx.register_read_only(bytes)?;
    stream.copy(&registered, &mut device)?;
    std::mem::forget(registered);
    assert_eq!((alive.strong_count(), ctx.download(&device)?), (1, vec![7; 64]));
    Ok(())
}

#[test]
fn memory_that_cannot_be_unregistered_is_never_freed() -> Outcome {
    let ctx = Context::host()?;
    let bytes = Arc::<[u8]>::from([7; 64]);
    let alive = Arc::downgrade(&bytes);
    let registered = ctx.register_read_only(bytes)?;
    host::fail_context(ctx.as_raw(), raw::CUDA_ERROR_CONTEXT_IS_DESTROYED);
    assert_eq!(registered.into_inner().unwrap_err().error.code(), Some(raw::CUDA_ERROR_CONTEXT_IS_DESTROYED));
    assert_eq!(alive.strong_count(), 1);
    Ok(())
}

#[test]
fn a_graph_can_own_it() -> Outcome {
    let probe = Probe::start();
    let ctx = context();
    let mut builder = ctx.graph();
    let mut device = ctx.buffer::<u8>(3)?;
    let input = ctx.register(vec![1_u8, 2, 3])?;
    assert_eq!(builder.copy(&input, &mut device), Err(Error::NotInGraph));
    let input = builder.own(input.into_buffer());
    builder.copy(&input, &mut device)?;
    drop(input);
    builder.build()?.launch(&ctx.stream()?)?;
    assert_eq!((ctx.download(&device)?, probe.faults()), (vec![1, 2, 3], vec![]));
    Ok(())
}

#[test]
fn neighbours_on_one_page_can_be_registered_for_reading_and_for_writing() -> Outcome {
    #[repr(align(4096))]
    struct Page([u8; 4096]);

    for is_reader_first in [true, false] {
        let ctx = context();
        let (read, written) = Box::leak(Box::new(Page([3; 4096]))).0.split_at_mut(2048);
        let (read, mut written) = match is_reader_first {
            true => (ctx.register_read_only(&*read)?, ctx.register(written)?),
            false => {
                let written = ctx.register(written)?;
                (ctx.register_read_only(&*read)?, written)
            }
        };
        written.as_mut_slice()?.fill(0);
        ctx.copy(&ctx.upload(&read)?, &mut written)?;
        assert_eq!(written.as_slice()?, [3; 2048]);
    }
    Ok(())
}
