//! Memory of every kind on the host back end, each with a model of what it must hold.

use std::cell::RefCell;
use std::rc::Rc;

use arbitrary::{Result, Unstructured};
use cuda_params::kind::{InGraph, Pinned};
use cuda_params::space::{self, Access, Shared, Unique};
use cuda_params::{
    Array, Axis, Buffer, Context, DeviceBuffer, Error, Extent, IntoView, ManagedBuffer, PinnedBuffer, Shape,
    Texel, ViewBase, Violation,
};

use crate::draw::{Draw, Part};
use crate::window::Window;

/// A view whose space is chosen at run time.
pub enum End<'a, T, A> {
    Host(ViewBase<'a, T, space::Host, A>),
    Pinned(ViewBase<'a, T, space::Pinned, A>),
    Device(ViewBase<'a, T, space::Device, A>),
    Array(ViewBase<'a, T, space::Array, A>),
}

/// Evaluates `$body` for the view in an [`End`], or `$host` if that is given and the view borrows a slice.
macro_rules! each {
    ($end:expr, $view:ident => $body:expr) => {
        each!($end, $view => $body, else $body)
    };
    ($end:expr, $view:ident => $body:expr, else $host:expr) => {
        match $end {
            #[allow(unused_variables)]
            End::Host($view) => $host,
            End::Pinned($view) => $body,
            End::Device($view) => $body,
            End::Array($view) => $body,
        }
    };
}

macro_rules! ends {
    ($($space:ident)*) => {$(
        impl<'a, T, A> From<ViewBase<'a, T, space::$space, A>> for End<'a, T, A> {
            fn from(view: ViewBase<'a, T, space::$space, A>) -> Self {
                Self::$space(view)
            }
        }
    )*};
}

ends!(Host Pinned Device Array);

impl<T: Texel, A: Access> End<'_, T, A> {
    pub fn extent(&self) -> Extent {
        each!(self, view => view.extent())
    }

    pub fn view(&self) -> End<'_, T, Shared> {
        each!(self, view => view.view().into())
    }

    pub fn crop(self, (origin, extent): Part) -> Result<Self, Violation> {
        each!(self, view => view.crop(origin, extent).map(Self::from))
    }

    pub fn split_at(self, axis: Axis, index: usize) -> Result<[Self; 2], Violation> {
        each!(self, view => view.split_at(axis, index).map(|(before, after)| [before.into(), after.into()]))
    }
}

impl<T: Texel> End<'_, T, Unique> {
    pub fn view_mut(&mut self) -> End<'_, T, Unique> {
        each!(self, view => view.view_mut().into())
    }
}

pub enum Memory<T> {
    Host(Vec<u8>),
    Pinned(PinnedBuffer<u8>),
    Managed(ManagedBuffer<u8>),
    Device(DeviceBuffer<u8>),
    /// With the number of its graph.
    InGraph(Buffer<u8, InGraph<Pinned>>, usize),
    Pitched(DeviceBuffer<T>),
    Array(Array<T>),
}

/// Shared, since a graph keeps using memory whose owner has gone.
pub type Model = Rc<RefCell<Vec<u8>>>;

/// A box of `T`. In flat memory it has guard bytes around it and gaps between its rows, which the model
/// covers too. Pitched buffers and arrays hide theirs, so their model is packed.
pub struct Store<T> {
    pub memory: Memory<T>,
    pub context: Context,
    pub whole: Window,
    pub model: Model,
}

macro_rules! whole {
    ($memory:expr, $window:expr) => {{
        let (start, layout) = ($window.start as usize, $window.layout().unwrap());
        match $memory {
            Memory::Host(bytes) => End::Host(ViewBase::with_layout(bytes, start, layout).unwrap()),
            Memory::Pinned(bytes) => End::Pinned(ViewBase::with_layout(bytes, start, layout).unwrap()),
            Memory::InGraph(bytes, _) => End::Pinned(ViewBase::with_layout(bytes, start, layout).unwrap()),
            Memory::Managed(bytes) => End::Device(ViewBase::with_layout(bytes, start, layout).unwrap()),
            Memory::Device(bytes) => End::Device(ViewBase::with_layout(bytes, start, layout).unwrap()),
            Memory::Pitched(buffer) => End::Device(buffer.into_view()),
            Memory::Array(array) => End::Array(array.into_view()),
        }
    }};
}

/// The kinds of memory to draw from. The first three are device memory.
pub const DEVICE_KINDS: u8 = 3;
pub const HOST_KIND: u8 = 3;
pub const ALL_KINDS: u8 = 6;

impl<T: Texel> Store<T> {
    pub fn draw(u: &mut Unstructured, context: &Context, kinds: u8) -> Result<Self> {
        let kind = u.int_in_range(0..=kinds - 1)?;
        let extent = Extent::from(match u.int_in_range(0..=3)? {
            0 => (u.int_in_range(1..=8)?, u.int_in_range(1..=4)?, 1),
            1 => (u.int_in_range(1..=48)?, 1, 1),
            _ => (u.int_in_range(1..=6)?, u.int_in_range(1..=4)?, u.int_in_range(1..=3)?),
        });
        Self::of_extent(u, context, kind, extent)
    }

    pub fn of_extent(u: &mut Unstructured, context: &Context, kind: u8, extent: Extent) -> Result<Self> {
        let mut whole = Window::packed(0, size_of::<T>(), extent);
        let mut guard = 0;
        if !matches!(kind, 2 | 5) {
            let unit = if u.one_in(3)? { 1 } else { size_of::<T>() };
            whole.start = (unit * u.gap(4)?) as u128;
            whole.pitch += unit * u.gap(4)?;
            whole.slice_height += u.gap(2)?;
            // Without a guard, the sanitizer sees the first byte too far.
            guard = u.gap(8)?;
        }
        let bytes = noise(u.arbitrary()?, whole.end() as usize + guard);
        let is_layered = u.one_in(4)?;
        let memory = Self::allocate(context, kind, extent, is_layered, &bytes).unwrap();
        Ok(Self { memory, context: context.clone(), whole, model: Rc::new(bytes.into()) })
    }

    fn allocate(
        context: &Context,
        kind: u8,
        extent: Extent,
        is_layered: bool,
        bytes: &[u8],
    ) -> Result<Memory<T>, Error> {
        let texels = || bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect::<Vec<T>>();
        let shape = match (extent.width, extent.height, extent.depth) {
            (width, 1, layers) if is_layered => Shape::Layered1D(width, layers),
            (width, height, layers) if is_layered => Shape::Layered2D(width, height, layers),
            (width, 1, 1) => width.into(),
            (width, height, 1) => (width, height).into(),
            volume => volume.into(),
        };
        let mut memory = match kind {
            0 => Memory::Device(context.upload(bytes)?),
            1 => Memory::Managed(context.managed(bytes.len())?),
            2 => Memory::Pitched(context.pitched(extent)?),
            HOST_KIND => Memory::Host(bytes.to_vec()),
            4 => Memory::Pinned(context.pinned(bytes.len())?),
            _ => Memory::Array(context.array(shape)?),
        };
        match &mut memory {
            Memory::Managed(buffer) => buffer.as_mut_slice()?.copy_from_slice(bytes),
            Memory::Pinned(buffer) => buffer.as_mut_slice()?.copy_from_slice(bytes),
            Memory::Pitched(buffer) => context.copy(&texels(), buffer)?,
            Memory::Array(array) => context.copy(&texels(), array)?,
            _ => {}
        }
        Ok(memory)
    }

    pub fn source(&self) -> End<'_, T, Shared> {
        whole!(&self.memory, self.whole)
    }

    pub fn sink(&mut self) -> End<'_, T, Unique> {
        whole!(&mut self.memory, self.whole)
    }

    /// Where a part really lies, counted from an aligned address, unless an array hides that.
    pub fn in_memory(&self, part: Part) -> Option<Window> {
        match &self.memory {
            Memory::Array(_) => None,
            Memory::Pitched(buffer) => Window::of(0, buffer.layout()).crop(part),
            _ => self.whole.crop(part),
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.memory, Memory::Array(_))
    }

    /// Compares every byte with the model, and waits for nothing more than the crate does.
    #[track_caller]
    pub fn verify(&self) {
        let context = &self.context;
        let bytes = |texels: Vec<T>| bytemuck::cast_slice(&texels).to_vec();
        let found = match &self.memory {
            Memory::Host(bytes) => Ok(bytes.clone()),
            Memory::Pinned(buffer) => buffer.as_slice().map(Vec::from),
            Memory::Managed(buffer) => buffer.as_slice().map(Vec::from),
            Memory::InGraph(buffer, _) => context.download(buffer),
            Memory::Device(buffer) => context.download(buffer),
            Memory::Pitched(buffer) => context.download(buffer).map(bytes),
            Memory::Array(array) => context.download(array).map(bytes),
        };
        assert_same(&found.unwrap(), &self.model.borrow(), self.whole);
    }
}

/// Names the first wrong byte, since there may be too many to print.
#[track_caller]
pub fn assert_same(found: &[u8], model: &[u8], whole: Window) {
    let first_wrong = || found.iter().zip(model).position(|(found, model)| found != model);
    assert!(found == model, "wrong bytes from {:?} in {whole:?}", first_wrong());
}

/// Bytes that differ from their neighbours, and from those of other seeds.
pub fn noise(seed: u8, length: usize) -> Vec<u8> {
    let mut state = u32::from(seed) ^ (length as u32) << 8;
    let mut next = || {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (state >> 24) as u8
    };
    (0..length).map(|_| next()).collect()
}

/// What an accepted request must do to the models.
pub enum Effect {
    Copy { from: (Model, Window), to: (Model, Window) },
    Fill { value: Vec<u8>, to: (Model, Window) },
}

impl Effect {
    pub fn copy<T>(src: &Store<T>, dst: &Store<T>, (from, to): (Window, Window)) -> Self {
        Self::Copy { from: (src.model.clone(), from), to: (dst.model.clone(), to) }
    }

    pub fn apply(&self) {
        let (bytes, (model, window)) = match self {
            Self::Copy { from: (model, window), to } => (window.read(&model.borrow()), to),
            Self::Fill { value, to } => {
                (value.repeat(to.1.count() as usize * to.1.element / value.len()), to)
            }
        };
        window.write(&mut model.borrow_mut(), &bytes);
    }
}
