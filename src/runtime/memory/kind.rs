//! The kinds of [`Buffer`](crate::Buffer).

use std::marker::PhantomData;

use crate::sealed::Sealed;
use crate::view::space::{self, Linear, Owned};
pub use crate::view::space::{Device, Pinned};

/// A kind of buffer.
pub trait Kind: Sealed + 'static {
    /// The space of its views.
    type Space: Linear + Owned;
}

/// A kind of buffer that the host can hold as a slice.
pub trait HostVisible: Kind {}

/// Memory that moves between host and device as each touches it.
#[derive(Clone, Copy, Debug)]
pub enum Managed {}

/// A buffer of kind `K` that a [`Graph`](crate::Graph) owns. Only the graph lends it as a slice.
#[derive(Debug)]
pub struct InGraph<K>(PhantomData<K>);

impl Sealed for Managed {}
impl<K: HostVisible> Sealed for InGraph<K> {}
impl HostVisible for Pinned {}
impl HostVisible for Managed {}

impl Kind for Device {
    type Space = space::Device;
}

impl Kind for Pinned {
    type Space = space::Pinned;
}

impl Kind for Managed {
    type Space = space::Device;
}

impl<K: HostVisible> Kind for InGraph<K> {
    type Space = K::Space;
}
