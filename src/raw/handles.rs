//! Addresses and handles as integers, which keeps the blocks that hold them plain data.

use core::fmt;

use super::c_type::{CType, Constant, Constants, Kind, Layout, OLDEST_VERSION};

macro_rules! handles {
    ($($(#[$meta:meta])* $name:ident($integer:ty) = $kind:ident $($c_name:literal)?;)*) => {$(
        plain_data! {
            $(#[$meta])*
            #[derive(Eq, Hash, PartialOrd, Ord)]
            #[repr(transparent)]
            pub struct $name(pub $integer);
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl CType for $name {
            const LAYOUT: Layout = Layout::of::<Self>([$($c_name,)? stringify!($name)][0], Kind::$kind);
        }
    )*};
}

handles! {
    /// A host address whose provenance has been exposed.
    HostPtr(usize) = Handle "void *";
    /// The host address of a list of host addresses.
    HostPtrList(usize) = Handle "void * *";
    /// A device address.
    CUdeviceptr(u64) = Unsigned;
    /// A device.
    CUdevice(i32) = Signed;
    /// A context.
    CUcontext(usize) = Handle;
    /// A stream; zero is the legacy default stream.
    CUstream(usize) = Handle;
    /// An event.
    CUevent(usize) = Handle;
    /// An array.
    CUarray(usize) = Handle;
    /// A mipmapped array.
    CUmipmappedArray(usize) = Handle;
    /// A texture object.
    CUtexObject(u64) = Unsigned;
    /// A surface object.
    CUsurfObject(u64) = Unsigned;
    /// A deprecated texture reference.
    CUtexref(usize) = Handle;
    /// A deprecated surface reference.
    CUsurfref(usize) = Handle;
    /// A loaded module.
    CUmodule(usize) = Handle;
    /// A kernel in a module.
    CUfunction(usize) = Handle;
    /// A graph under construction.
    CUgraph(usize) = Handle;
    /// A node of a graph.
    CUgraphNode(usize) = Handle;
    /// A graph that is ready to launch.
    CUgraphExec(usize) = Handle;
    /// Memory that was imported from another API.
    CUexternalMemory(usize) = Handle;
    /// A semaphore that was imported from another API.
    CUexternalSemaphore(usize) = Handle;
    /// A counted reference that a graph can hold.
    CUuserObject(usize) = Handle;
    /// The address of an `extern "system" fn(*mut c_void)` that the driver calls.
    CUhostFn(usize) = Handle;
    /// C's `unsigned long long`, which is not `uint64_t` on every target.
    ULongLong(u64) = Unsigned "unsigned long long";
    /// C's `char`, whose signedness depends on the target.
    Char(u8) = Opaque "char";
}

impl<T> From<*const T> for HostPtr {
    fn from(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }
}

impl<T> From<*mut T> for HostPtr {
    fn from(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }
}

impl HostPtr {
    /// The address as a pointer.
    pub fn as_ptr<T>(self) -> *mut T {
        core::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// The legacy default stream, by its explicit handle.
pub const CU_STREAM_LEGACY: CUstream = CUstream(1);
/// The calling thread's own default stream.
pub const CU_STREAM_PER_THREAD: CUstream = CUstream(2);

pub(super) const NAMED: &[Constants] = &[Constants {
    type_name: "CUstream",
    flag_prefix: None,
    values: &[
        Constant { name: "CU_STREAM_LEGACY", value: CU_STREAM_LEGACY.0 as u32, since: OLDEST_VERSION },
        Constant {
            name: "CU_STREAM_PER_THREAD",
            value: CU_STREAM_PER_THREAD.0 as u32,
            since: OLDEST_VERSION,
        },
    ],
}];

plain_data! {
    /// Four bytes that C leaves unnamed. Naming them keeps them initialised.
    #[derive(Eq, Hash)]
    #[repr(transparent)]
    pub struct Padding(u32);
}

impl fmt::Debug for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl CType for Padding {
    const LAYOUT: Layout = Layout::of::<Self>("", Kind::Padding);
}
