//! Bytes in each kind of linear memory.

use cuda_params::raw::ContextFlags;
use cuda_params::space::{Device, Host, Pinned, Shared, Unique};
use cuda_params::{Context, DeviceBuffer, Error, IntoView, ManagedBuffer, PinnedBuffer, ViewBase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Pageable,
    Pinned,
    Device,
    Managed,
}

impl Memory {
    pub const ALL: [Self; 4] = [Self::Pageable, Self::Pinned, Self::Device, Self::Managed];
}

pub enum Store {
    Pageable(Vec<u8>),
    Pinned(PinnedBuffer<u8>),
    Device(DeviceBuffer<u8>),
    Managed(ManagedBuffer<u8>),
}

/// A view of a whole store.
pub enum Bytes<'a, A> {
    Host(ViewBase<'a, u8, Host, A>),
    Pinned(ViewBase<'a, u8, Pinned, A>),
    Device(ViewBase<'a, u8, Device, A>),
}

macro_rules! bytes_of {
    ($store:expr) => {
        match $store {
            Store::Pageable(bytes) => Bytes::Host(bytes.into_view()),
            Store::Pinned(buffer) => Bytes::Pinned(buffer.into_view()),
            Store::Device(buffer) => Bytes::Device(buffer.into_view()),
            Store::Managed(buffer) => Bytes::Device(buffer.into_view()),
        }
    };
}

/// Evaluates `$body` with the view in some [`Bytes`], whatever its space.
macro_rules! in_any_space {
    ($bytes:expr, |$view:pat_param| $body:expr) => {
        match $bytes {
            $crate::store::Bytes::Host($view) => $body,
            $crate::store::Bytes::Pinned($view) => $body,
            $crate::store::Bytes::Device($view) => $body,
        }
    };
}
pub(crate) use in_any_space;

impl Store {
    pub fn new(context: &Context, memory: Memory, bytes: &[u8]) -> Result<Self, Error> {
        let mut store = match memory {
            Memory::Pageable => return Ok(Self::Pageable(bytes.to_vec())),
            Memory::Pinned => Self::Pinned(context.pinned(bytes.len())?),
            Memory::Device => Self::Device(context.buffer(bytes.len())?),
            Memory::Managed => Self::Managed(context.managed(bytes.len())?),
        };
        in_any_space!(store.bytes_mut(), |all| context.copy(bytes, all))?;
        Ok(store)
    }

    pub fn bytes(&self) -> Bytes<'_, Shared> {
        bytes_of!(self)
    }

    pub fn bytes_mut(&mut self) -> Bytes<'_, Unique> {
        bytes_of!(self)
    }

    pub fn read(&self, context: &Context) -> Result<Vec<u8>, Error> {
        in_any_space!(self.bytes(), |all| context.download(all))
    }
}

/// Another context on the same device.
pub fn second_context(first: &Context) -> Result<Context, Error> {
    Context::create(&first.device(), ContextFlags::empty())
}

/// Says where two runs of bytes differ, if they do.
pub fn difference(found: &[u8], expected: &[u8]) -> Option<String> {
    assert_eq!(found.len(), expected.len());
    if found == expected {
        return None;
    }
    let wrong = Vec::from_iter((0..found.len()).filter(|&at| found[at] != expected[at]));
    let shown = wrong[0]..found.len().min(wrong[0] + 16);
    Some(format!(
        "{} of {} bytes are wrong, at {:?} to {}; the first are {:02x?} and should be {:02x?}",
        wrong.len(),
        found.len(),
        &wrong[..wrong.len().min(12)],
        wrong[wrong.len() - 1],
        &found[shown.clone()],
        &expected[shown],
    ))
}

#[track_caller]
pub fn assert_same(found: &[u8], expected: &[u8], what: impl std::fmt::Debug) {
    if let Some(difference) = difference(found, expected) {
        panic!("{what:?}: {difference}");
    }
}
