//! Copies and fills by every route, each with the verdict and the effect that the reference foretells.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use arbitrary::{Result, Unstructured};
use bytemuck::Pod;
use cuda_params::space::{Shared, Unique};
use cuda_params::{Axis, Batch, Context, Error, Extent, Recorder, Stream, Texel};

use crate::Tally;
use crate::draw::{Draw, Part};
use crate::store::{Effect, End, Memory, Store};
use crate::window::Window;

/// How a request reaches the driver.
pub enum Route<'a> {
    Blocking(&'a Context),
    /// In a scope if it borrows host memory.
    Queued(&'a Stream),
    /// In a scope that ends in a panic.
    Unwinding(&'a Stream),
    /// As the two halves along an axis.
    Batched(&'a Stream, Axis),
    /// With the graph's context and number. A capture has a number that owns no buffer.
    Graph(&'a Recorder, &'a Context, usize),
}

impl<'a> Route<'a> {
    pub fn draw(u: &mut Unstructured, stream: &'a Stream) -> Result<Self> {
        Ok(match u.int_in_range(0..=7)? {
            0..=3 => Self::Queued(stream),
            4 => Self::Blocking(stream.context()),
            5 => Self::Unwinding(stream),
            _ => Self::Batched(stream, u.arbitrary()?),
        })
    }

    fn context(&self) -> &Context {
        match self {
            Self::Blocking(context) | Self::Graph(_, context, _) => context,
            Self::Queued(stream) | Self::Unwinding(stream) | Self::Batched(stream, _) => stream.context(),
        }
    }

    /// A graph takes only its context's memory, and of that which the host can see, only its own.
    fn admits<T>(&self, store: &Store<T>) -> bool {
        let Self::Graph(_, context, number) = self else { return true };
        **context == store.context
            && match store.memory {
                Memory::Host(_) | Memory::Pinned(_) | Memory::Managed(_) => false,
                Memory::InGraph(_, owner) => owner == *number,
                _ => true,
            }
    }

    pub fn copy<T: Texel>(self, src: End<T, Shared>, dst: End<T, Unique>) -> Result<(), Error> {
        let borrows = matches!(src, End::Host(_)) || matches!(dst, End::Host(_));
        let not_owned = || Err(Error::NotOwned);
        match self {
            Self::Blocking(context) => each!(src, s => each!(dst, d => context.copy(s, d))),
            Self::Graph(graph, ..) => {
                each!(src, s => each!(dst, d => graph.copy(s, d), else not_owned()), else not_owned())
            }
            Self::Queued(stream) if !borrows => {
                each!(src, s => each!(dst, d => stream.copy(s, d), else not_owned()), else not_owned())
            }
            Self::Batched(stream, axis) if src.extent() == dst.extent() => {
                let middle = src.extent().along(axis) / 2;
                let members = src.split_at(axis, middle)?.into_iter().zip(dst.split_at(axis, middle)?);
                if borrows {
                    return stream.scope(|scope| {
                        let mut batch = Batch::new();
                        for (src, dst) in members {
                            each!(src, s => each!(dst, d => batch.push(s, d)))?;
                        }
                        scope.submit_batch(batch)
                    });
                }
                let mut batch = Batch::new();
                for (src, dst) in members {
                    each!(src, s => each!(dst, d => batch.push(s, d)?, else not_owned()?), else not_owned()?);
                }
                stream.submit_batch(batch)
            }
            Self::Queued(stream) | Self::Unwinding(stream) | Self::Batched(stream, _) => {
                let unwinds = matches!(self, Self::Unwinding(_));
                let scoped = AssertUnwindSafe(|| {
                    stream.scope(|scope| {
                        let verdict = each!(src, s => each!(dst, d => scope.copy(s, d)));
                        // Unlike `panic!`, this does not run the hook by which libFuzzer reports a finding.
                        if unwinds { resume_unwind(Box::new(verdict)) } else { verdict }
                    })
                });
                catch_unwind(scoped)
                    .unwrap_or_else(|panic| *panic.downcast().unwrap_or_else(|other| resume_unwind(other)))
            }
        }
    }
}

/// Two of at least two things.
pub fn pair<'a, T>(u: &mut Unstructured, things: &'a mut [T]) -> Result<[&'a mut T; 2]> {
    let first = u.choose_index(things.len())?;
    let second = (first + u.int_in_range(1..=things.len() - 1)?) % things.len();
    Ok(things.get_disjoint_mut([first, second]).unwrap())
}

/// The largest size that fits in both.
pub fn common(one: Extent, other: Extent) -> Extent {
    let [width, height, depth] = Axis::ALL.map(|axis| one.along(axis).min(other.along(axis)));
    (width, height, depth).into()
}

/// A box of one size in each of two others.
pub fn parts(u: &mut Unstructured, src: Extent, dst: Extent) -> Result<(Part, Part)> {
    let extent = u.extent_in(common(src, dst))?;
    Ok((u.place(extent, src)?, u.place(extent, dst)?))
}

pub fn copy<T: Texel>(
    u: &mut Unstructured,
    tally: &mut Tally,
    route: Route,
    src: &Store<T>,
    dst: &mut Store<T>,
) -> Result<Option<Effect>> {
    let src_room = src.whole.extent;
    let dst_room = dst.whole.extent;
    let as_row = |(_, extent): Part| Extent::from(extent.width * extent.height * extent.depth);
    let (from, to) = match u.int_in_range(0..=7)? {
        5 => u.part_of(src_room).and_then(|from| Ok((from, u.place(as_row(from), dst_room)?)))?,
        6 => u.part_of(dst_room).and_then(|to| Ok((u.place(as_row(to), src_room)?, to)))?,
        7 => (u.part_of(src_room)?, u.part_of(dst_room)?),
        _ => parts(u, src_room, dst_room)?,
    };
    // Linear memory with no gaps takes the other end's shape, if it is one row or differs by axes of length 1.
    let long_axes =
        |(_, extent): Part| Axis::ALL.map(|axis| extent.along(axis)).into_iter().filter(|size| *size != 1);
    let adapts = |end: Window| end.is_row() || end.is_contiguous() && long_axes(from).eq(long_axes(to));
    let one_adapts = src.in_memory(from).is_some_and(adapts) || dst.in_memory(to).is_some_and(adapts);
    let expected = src.whole.crop(from).zip(dst.whole.crop(to)).filter(|(from, to)| {
        let matching = from.extent == to.extent || one_adapts && from.count() == to.count();
        matching && route.admits(src) && route.admits(dst)
    });
    let verdict = (|| route.copy(src.source().crop(from)?, dst.sink().crop(to)?))();
    Ok(tally.agree(verdict, expected).map(|((), windows)| Effect::copy(src, dst, windows)))
}

pub fn copy_within<T: Texel>(
    u: &mut Unstructured,
    tally: &mut Tally,
    route: Route,
    store: &mut Store<T>,
) -> Result<Option<Effect>> {
    let (from, to) = parts(u, store.whole.extent, store.whole.extent)?;
    let context = route.context();
    let expected = store.whole.crop(from).zip(store.whole.crop(to)).filter(|_| route.admits(store));
    let verdict = match route {
        Route::Queued(stream) => each!(store.sink(), view => stream.copy_within(view, from.0, to.0, to.1),
            else context.copy_within(view, from.0, to.0, to.1)),
        Route::Graph(node, ..) => {
            each!(store.sink(), view => node.copy_within(view, from.0, to.0, to.1), else Err(Error::NotOwned))
        }
        _ => each!(store.sink(), view => context.copy_within(view, from.0, to.0, to.1)),
    };
    Ok(tally.agree(verdict, expected).map(|((), windows)| Effect::copy(store, store, windows)))
}

/// Fills a part of device memory, seen as elements of `V`. Other memory is left alone.
pub fn fill<T: Texel, V: Pod>(
    u: &mut Unstructured,
    tally: &mut Tally,
    route: Route,
    store: &mut Store<T>,
) -> Result<Option<Effect>> {
    let whole = store.whole;
    let mut extent = u.extent_in(store.whole.extent)?;
    extent.width -= extent.width % size_of::<V>().div_ceil(size_of::<T>());
    let part = u.place(extent, whole.extent)?;
    let pattern = u.arbitrary::<[u8; 8]>()?;
    let value: Vec<u8> =
        pattern[..1 << u.int_in_range(0..=3)?].iter().cycle().take(size_of::<V>()).copied().collect();
    let is_reachable = route.admits(store) && *route.context() == store.context;
    let is_writable = store.in_memory(part).is_some();
    let End::Device(view) = store.sink() else { return Ok(None) };
    let expected = whole.crop(part).filter(|_| is_reachable && is_writable);
    let element: V = bytemuck::pod_read_unaligned(&value);
    let verdict =
        view.crop(part.0, part.1).and_then(|view| view.cast()).map_err(Error::from).and_then(|view| {
            match route {
                Route::Blocking(context) => context.fill(view, element),
                Route::Graph(graph, ..) => graph.fill(view, element),
                Route::Queued(stream) | Route::Unwinding(stream) | Route::Batched(stream, _) => {
                    stream.fill(view, element)
                }
            }
        });
    Ok(tally.agree(verdict, expected).map(|((), to)| Effect::Fill { value, to: (store.model.clone(), to) }))
}
