//! A context with the least staging memory, and its ways to take one copy.

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use cuda_params::space::{Shared, Unique};
use cuda_params::{Axis, Batch, Context, CopyOptions, Error, Extent, Route, Stream, View};

use crate::draw::Draw;
use crate::store::{End, noise};

/// The context has 8 pinned buffers of this many `u32`.
pub const STAGED_WORDS: usize = 1024;

pub fn cramped(u: &mut Unstructured, context: &Context, forced: Option<Route>) -> Result<Context> {
    let options = CopyOptions::new().staging_bytes(64 << 10).threads(1 + usize::from(u.one_in(8)?));
    Ok(context.with_options(forced.into_iter().fold(options, CopyOptions::force)).unwrap())
}

/// Mostly the pipeline, which few copies this small would take by themselves.
pub fn forced_route(u: &mut Unstructured) -> Result<Option<Route>> {
    Ok(match u.int_in_range(0..=7)? {
        0..=4 => Some(Route::Pipeline),
        5 | 6 => None,
        _ => Some(*u.choose(Route::ALL)?),
    })
}

/// Pageable memory that needs no scope, and its bytes.
pub fn lasting(extent: Extent) -> (View<'static, u32>, &'static [u8]) {
    static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        noise(0, 4 * 16 * STAGED_WORDS).chunks(4).map(bytemuck::pod_read_unaligned).collect()
    });
    let words = &WORDS[..extent.width * extent.height * extent.depth];
    (View::packed(words, extent).unwrap(), bytemuck::cast_slice(words))
}

/// A target and a verb.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Without one, the call blocks.
    pub stream: Option<&'a Stream>,
    /// Makes it a batch of the two halves along this axis.
    halved: Option<Axis>,
}

impl<'a> Entry<'a> {
    pub fn draw(u: &mut Unstructured, stream: &'a Stream) -> Result<Self> {
        let halved = if u.one_in(4)? { Some(u.arbitrary()?) } else { None };
        Ok(Self { stream: (!u.one_in(4)?).then_some(stream), halved })
    }

    /// Copies between ends of one extent. If that takes a scope, `in_scope` runs last in it.
    pub fn copy(
        self,
        context: &Context,
        src: End<u32, Shared>,
        dst: End<u32, Unique>,
        in_scope: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let borrows = matches!(src, End::Host(_)) || matches!(dst, End::Host(_));
        let Some(axis) = self.halved else {
            return match self.stream {
                None => each!(src, s => each!(dst, d => context.copy(s, d))),
                Some(stream) if borrows => stream
                    .scope(|scope| each!(src, s => each!(dst, d => scope.copy(s, d))).map(|()| in_scope())),
                Some(stream) => each!(src, s =>
                    each!(dst, d => stream.copy(s, d), else unreachable!()), else unreachable!()),
            };
        };
        let middle = src.extent().along(axis) / 2;
        let members = src.split_at(axis, middle)?.into_iter().zip(dst.split_at(axis, middle)?);
        if let (Some(stream), false) = (self.stream, borrows) {
            let mut batch = Batch::new();
            for (src, dst) in members {
                each!(src, s => each!(dst, d => batch.push(s, d)?, else unreachable!()), else unreachable!());
            }
            return stream.copy_batch(batch);
        }
        let mut batch = Batch::new();
        for (src, dst) in members {
            each!(src, s => each!(dst, d => batch.push(s, d)))?;
        }
        match self.stream {
            Some(stream) => stream.scope(|scope| scope.copy_batch(batch).map(|()| in_scope())),
            None => context.copy_batch(batch),
        }
    }
}
