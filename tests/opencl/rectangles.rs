//! Random copies give the same bytes on OpenCL as on the host back end, gaps and guards included.

use bytemuck::Pod;
use cuda_params::interop::opencl::{self, Rect, RectCopy};
use cuda_params::space::{Access, Linear, Shared, Unique};
use cuda_params::{Axis, Context, Extent, IntoView, Origin, Pitched, Rule, ViewBase, Violation};
use fastrand::Rng;

use crate::Cl;
use crate::common::{Outcome, random};

/// Seeds for each element type. Even seeds are 2D, odd ones 3D.
const SEEDS: u64 = 500;

/// Random bytes that hold a pitched parent between guards, and a box in that parent.
#[derive(Debug)]
struct Scene {
    parent: Rect,
    origin: Origin,
    extent: Extent,
    total_bytes: usize,
    seed: u64,
}

/// Half the time nothing, so that packed rows and boxes that end with their buffer are common.
fn spare(rng: &mut Rng, most: usize) -> usize {
    if rng.bool() { 0 } else { rng.usize(..=most) }
}

fn any_extent(rng: &mut Rng, seed: u64) -> Extent {
    (rng.usize(1..20), rng.usize(1..8), if seed.is_multiple_of(2) { 1 } else { rng.usize(2..6) }).into()
}

fn any_origin(rng: &mut Rng, outer: Extent, inner: Extent) -> Origin {
    let mut along = |outer, inner| rng.usize(..=outer - inner);
    (along(outer.width, inner.width), along(outer.height, inner.height), along(outer.depth, inner.depth))
        .into()
}

impl Scene {
    fn new<T>(rng: &mut Rng, extent: Extent) -> Self {
        let mut grow = |size| size + spare(rng, 3 * size);
        let outer = Extent::from((grow(extent.width), grow(extent.height), grow(extent.depth)));
        let pitch = outer.width * size_of::<T>() + spare(rng, 37);
        let rows = outer.height + spare(rng, 3);
        let layout = Pitched::new(size_of::<T>(), outer, pitch, rows).unwrap();
        let parent = Rect { offset_bytes: spare(rng, 300), layout };
        let total_bytes = parent.offset_bytes + layout.span_bytes() + spare(rng, 64);
        Self { parent, origin: any_origin(rng, outer, extent), extent, total_bytes, seed: rng.u64(..) }
    }

    fn bytes(&self) -> Vec<u8> {
        random(self.total_bytes, self.seed)
    }

    fn rect(&self) -> Result<Rect, Violation> {
        self.parent.crop(self.origin, self.extent)
    }

    fn parent_view<'a, T: Pod, S: Linear, A: Access>(
        &self,
        memory: impl IntoView<'a, A, Space = S>,
    ) -> Result<ViewBase<'a, T, S, A>, Violation> {
        ViewBase::with_layout(memory, self.parent.offset_bytes, self.parent.layout)
    }

    fn view<'a, T: Pod, S: Linear, A: Access>(
        &self,
        memory: impl IntoView<'a, A, Space = S>,
    ) -> Result<ViewBase<'a, T, S, A>, Violation> {
        self.parent_view(memory)?.crop(self.origin, self.extent)
    }
}

fn between_memories<T: Pod>() -> Outcome {
    let cl = Cl::open();
    let host = Context::host()?;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let extent = any_extent(rng, seed);
        let from = Scene::new::<T>(rng, extent);
        let to = Scene::new::<T>(rng, extent);
        let case = format!("seed {seed}: {from:?} to {to:?}");

        let source = host.upload(&from.bytes())?;
        let mut target = host.upload(&to.bytes())?;
        host.copy(from.view::<T, _, Shared>(&source)?, to.view::<T, _, Unique>(&mut target)?)?;
        let expected = host.download(&target)?;

        let source = cl.buffer(&from.bytes());
        let mut read = to.bytes();
        opencl::read(&cl.queue, &source, from.rect()?, to.view::<T, _, Unique>(&mut read)?)?;
        assert_eq!(read, expected, "read, {case}");

        let mut written = cl.buffer(&to.bytes());
        opencl::write(&cl.queue, from.view::<T, _, Shared>(&from.bytes())?, &mut written, to.rect()?)?;
        assert_eq!(cl.bytes(&written), expected, "write, {case}");

        let mut copied = cl.buffer(&to.bytes());
        opencl::copy(&cl.queue, &source, from.rect()?, &mut copied, to.rect()?)?;
        assert_eq!(cl.bytes(&copied), expected, "copy, {case}");
        assert_eq!(cl.bytes(&source), from.bytes(), "source, {case}");
    }
    Ok(())
}

fn within_one_buffer<T: Pod>() -> Outcome {
    let cl = Cl::open();
    let host = Context::host()?;
    let mut overlapping = 0;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let extent = any_extent(rng, seed);
        let scene = Scene::new::<T>(rng, extent);
        let from = scene.origin;
        let to = any_origin(rng, scene.parent.layout.extent(), extent);
        let case = format!("seed {seed}: {scene:?} to {to:?}");

        let mut expected = host.upload(&scene.bytes())?;
        host.copy_within(scene.parent_view::<T, _, Unique>(&mut expected)?, from, to, extent)?;
        let mut buffer = cl.buffer(&scene.bytes());
        opencl::copy_within(&cl.queue, &mut buffer, scene.parent, from, to, extent).expect(&case);
        assert_eq!(cl.bytes(&buffer), host.download(&expected)?, "{case}");

        let meets = |axis| from.along(axis).abs_diff(to.along(axis)) < extent.along(axis);
        let overlaps = Axis::ALL.into_iter().all(meets);
        let refusal = RectCopy::within(scene.parent, scene.total_bytes, from, to, extent).err();
        assert_eq!(refusal.map(|refusal| refusal.rule), overlaps.then_some(Rule::Overlap), "{case}");
        overlapping += u64::from(overlaps);
    }
    assert!((SEEDS / 10..SEEDS * 9 / 10).contains(&overlapping), "both routes are taken: {overlapping}");
    Ok(())
}

#[test]
fn reads_writes_and_copies_match_the_host_back_end() -> Outcome {
    between_memories::<u8>()?;
    between_memories::<[u8; 3]>()?;
    between_memories::<u32>()?;
    between_memories::<[u64; 2]>()
}

#[test]
fn copies_within_one_buffer_match_the_host_back_end() -> Outcome {
    within_one_buffer::<u8>()?;
    within_one_buffer::<[u8; 3]>()?;
    within_one_buffer::<u32>()?;
    within_one_buffer::<[u64; 2]>()
}

#[test]
fn a_slice_takes_the_shape_of_the_other_end() -> Outcome {
    let cl = Cl::open();
    let mut buffer = cl.buffer(&[0; 9]);
    let square = Rect::from(Pitched::packed(1, (3, 3))?);
    opencl::write(&cl.queue, &[1_u8, 2, 3, 4], &mut buffer, square.crop((1, 1), (2, 2))?)?;
    assert_eq!(cl.bytes(&buffer), [0, 0, 0, 0, 1, 2, 0, 3, 4]);
    let mut column = [9_u8; 3];
    opencl::read(&cl.queue, &buffer, square.crop(2, (1, 3))?, &mut column)?;
    assert_eq!(column, [0, 2, 4]);
    Ok(())
}
