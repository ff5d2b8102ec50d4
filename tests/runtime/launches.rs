//! What a launch refuses before the driver sees it.

use cuda_params::raw::ContextFlags;
use cuda_params::*;

use crate::common::{Outcome, context, refusal};
use crate::scene::{Scene, kernel};

#[test]
#[ignore = "needs a GPU"]
fn an_argument_of_another_size_kind_or_count_is_refused() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let one = Grid::new(1, 1);
    let stream = ctx.stream()?;
    let scale = kernel(ctx, "scale")?;
    let mut values = ctx.upload(&[1.0_f32, 2.0, 3.0])?;
    // SAFETY: the kernel stays within three values, whatever the factor.
    let refusals = unsafe {
        [
            stream.launch(&scale, one, (&mut values, 2.0, 3)),
            stream.launch(&scale, one, (&mut values, 2, 3)),
            stream.launch(&scale, one, (&mut values, 2.0_f32, 3_u16)),
            stream.launch(&scale, one, (&mut values, 2.0_f32, 3, 4)),
            stream.launch(&scale, Grid::new(0, 1), (&mut values, 2.0_f32)),
            ctx.graph().launch(&scale, one, (&mut values, 2, 3)),
        ]
    };
    assert_eq!(
        refusals.map(|result| result.err().map(|error| error.to_string()).unwrap_or_default()),
        [
            "argument 2 has 8 B, but the kernel takes 4 B there",
            "argument 2 is an integer, but the kernel takes a float there",
            "argument 3 has 2 B, but the kernel takes 4 B there",
            "argument 4 is one too many: the kernel takes 3",
            "argument 3 is missing: the kernel takes 3",
            "argument 2 is an integer, but the kernel takes a float there",
        ]
    );
    // SAFETY: these are the kernel's arguments, and the count is the buffer's.
    unsafe { stream.launch(&scale, one, (&mut values, 2.0_f32, 3))? };
    assert_eq!(ctx.download(&values)?, [2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_grid_above_a_limit_is_refused_with_it_and_large_shared_memory_works() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let one = Grid::new(1, 1);
    let stream = ctx.stream()?;
    let through_shared = kernel(ctx, "through_shared")?;
    let mut word = ctx.buffer::<u32>(1)?;
    let mut launch = |grid: Grid, shared_bytes: usize| {
        let last_word = (shared_bytes / 4 - 1) as u32;
        // SAFETY: the kernel touches the word, and the last one of its shared memory.
        unsafe { stream.launch(&through_shared, grid.shared_bytes(shared_bytes), (&mut word, last_word)) }
    };
    for (grid, shared_bytes, expected) in [
        (Grid::new((1, 70_000), 1), 4, (70_000, 65_535)),
        (Grid::new(1, 2048), 4, (2048, 1024)),
        (Grid::new(1, (64, 32)), 4, (2048, 1024)),
        (Grid::new(1, (1, 1, 65)), 4, (65, 64)),
        (Grid::new(1, 0), 4, (0, 1)),
        (one, 1 << 20, (1 << 20, 227 << 10)),
    ] {
        let refused = refusal(launch(grid, shared_bytes));
        assert_eq!((refused.value, refused.limit), expected, "{refused}");
    }
    [64 << 10, 227 << 10, 4].into_iter().try_for_each(|shared_bytes| launch(one, shared_bytes))?;
    assert_eq!(ctx.download(&word)?, [3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_belongs_to_another_context_is_refused_unless_kernels_reach_it() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let one = Grid::new(1, 1);
    let other = Context::create(&ctx.device(), ContextFlags::empty())?;
    let stream = ctx.stream()?;
    let store = kernel(ctx, "store")?;
    let mut own = ctx.buffer::<u32>(1)?;
    let array = other.create_array(&ArrayDesc::builder(Format::of::<f32>(), (4, 4)).surface().build()?)?;
    let texture = array.texture(Sampler::new())?;
    let mut surface = array.surface(0)?;
    let buffer = other.buffer::<u32>(1)?;
    let map = other.managed::<f32>((16, 4))?.load_map(Tiling::new([16, 4]))?;
    // SAFETY: the kernel writes one word, and ignores what is indirect.
    unsafe {
        assert_eq!(
            [
                stream.launch(&store, one, (&mut own, Indirect([&texture]))),
                stream.launch(&store, one, (&mut own, Indirect([&mut surface]))),
                stream.launch(&store, one, (&mut own, Indirect([&map]))),
                stream.launch(&store, one, (&mut own, Indirect([&buffer]))),
            ],
            ["texture", "surface", "tensor map", "memory"].map(|thing| Err(Error::WrongContext(thing)))
        );
        let mut pinned = other.pinned::<u32>(1)?;
        let mut managed = other.managed::<u32>(1)?;
        stream.launch(&store, one, (&mut pinned,))?;
        stream.launch(&store, one, (&mut managed,))?;
        assert_eq!([pinned.as_slice()?, managed.as_slice()?], [[1]; 2]);
    }
    Ok(())
}

#[test]
fn a_descriptor_of_another_context_cannot_be_held() -> Outcome {
    let _turn = crate::scene::take_turn();
    let ctx = context();
    let other = Context::create(&ctx.device(), ContextFlags::empty())?;
    let texture = other.array::<f32>((4, 4))?.texture(Sampler::new())?;
    assert_eq!(ctx.graph().node(|node| node.hold(&texture)), Err(Error::WrongContext("texture")));
    #[cfg(feature = "cudarc")]
    assert_eq!(ctx.stream()?.hold(&texture).err(), Some(Error::WrongContext("texture")));
    Ok(())
}
