//! What a view's memory belongs to.

#[cfg(feature = "driver")]
use core::{any::Any, marker::PhantomData};

use crate::raw::CUcontext;

pub(crate) trait Owner: Sync {
    /// The context that holds the memory.
    fn context(&self) -> CUcontext;

    /// The owner as the runtime's own type, which this floor cannot name.
    #[cfg(feature = "driver")]
    fn as_any(&self) -> &dyn Any;

    /// Lets another crate's tracking order a use that is about to be queued. For a blocking use, this waits.
    #[cfg(feature = "driver")]
    fn before_use(&self, _on: UsedOn, _writes: bool) -> Result<(), ForeignError> {
        Ok(())
    }

    /// Tells another crate's tracking of a use that has been queued.
    #[cfg(feature = "driver")]
    fn after_use(&self, _on: UsedOn, _writes: bool) -> Result<(), ForeignError> {
        Ok(())
    }
}

/// Where a use of another crate's memory runs.
#[cfg(feature = "driver")]
#[derive(Clone, Copy)]
pub(crate) enum UsedOn<'a> {
    Blocking,
    #[cfg(feature = "cudarc")]
    Cudarc(&'a cudarc::driver::CudaStream),
    OtherStream(PhantomData<&'a ()>),
}

/// Why another crate's memory cannot be used.
#[cfg(feature = "driver")]
#[cfg_attr(not(feature = "cudarc"), expect(dead_code, reason = "only cudarc's memory has hooks"))]
pub(crate) enum ForeignError {
    NotItsStream,
    Capturing,
    Failed(crate::raw::CUresult),
}
