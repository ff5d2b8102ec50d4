//! cudarc's device memory as the owner of our views.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cudarc::driver::{
    CudaEvent, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DriverError, SyncOnDrop,
};

use super::{handle, stream_handle};
use crate::driver::Driver;
use crate::geometry::Pitched;
use crate::raw::{CUDA_ERROR_UNKNOWN, CUcontext, CUresult};
use crate::runtime::context::{Context, RawStream};
use crate::runtime::error::Error;
use crate::runtime::sync::lock;
use crate::view::space::{Access, Device, Shared, Unique};
use crate::view::{ForeignError, IntoView, Memory, Owner, Region, UsedOn, View, ViewBase, ViewMut};

/// A `CudaSlice`, `CudaView` or `CudaViewMut`. cudarc's own pointer traits are safe to implement, so
/// they prove nothing, and this one is sealed for each element type:
///
/// ```compile_fail,E0277
/// use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceSlice, SyncOnDrop};
///
/// struct Mine;
/// impl DeviceSlice<Mine> for CudaSlice<u8> {
///     fn len(&self) -> usize { usize::MAX }
///     fn stream(&self) -> &std::sync::Arc<CudaStream> { self.stream() }
/// }
/// impl DevicePtr<Mine> for CudaSlice<u8> {
///     fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) { (8, SyncOnDrop::Record(None)) }
/// }
/// impl cuda_params::interop::cudarc::CudarcMemory<Mine> for CudaSlice<u8> {}
/// ```
pub trait CudarcMemory<T>: DevicePtr<T> + Sealed<T> + Send + Sync {}

/// A `CudaSlice` or `CudaViewMut`. It is sealed too, so that a `CudaView` cannot be made writable:
///
/// ```compile_fail,E0277
/// use cudarc::driver::{CudaStream, CudaView, DevicePtrMut, SyncOnDrop};
///
/// struct Mine(u8);
/// impl DevicePtrMut<Mine> for CudaView<'_, Mine> {
///     fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) { (8, SyncOnDrop::Record(None)) }
/// }
/// impl cuda_params::interop::cudarc::CudarcMemoryMut<Mine> for CudaView<'_, Mine> {}
/// ```
pub trait CudarcMemoryMut<T>: CudarcMemory<T> + DevicePtrMut<T> + SealedMut<T> {}

pub trait Sealed<T> {}
pub trait SealedMut<T> {}

impl<T> Sealed<T> for CudaSlice<T> {}
impl<T> Sealed<T> for CudaView<'_, T> {}
impl<T> Sealed<T> for CudaViewMut<'_, T> {}
impl<T> SealedMut<T> for CudaSlice<T> {}
impl<T> SealedMut<T> for CudaViewMut<'_, T> {}
impl<T> CudarcMemory<T> for CudaSlice<T> {}
impl<T: Sync> CudarcMemory<T> for CudaView<'_, T> {}
impl<T: Send + Sync> CudarcMemory<T> for CudaViewMut<'_, T> {}
impl<T> CudarcMemoryMut<T> for CudaSlice<T> {}
impl<T: Send + Sync> CudarcMemoryMut<T> for CudaViewMut<'_, T> {}

/// Borrowed cudarc memory, one row long. `&borrowed` and `&mut borrowed` stand for its views, which
/// [`View::packed`] and [`View::pitched`] give a shape.
pub struct Borrowed<'a, T, A> {
    tracked: Tracked<'a, T>,
    base: usize,
    layout: Pitched,
    access: PhantomData<A>,
}

struct Tracked<'a, T> {
    /// The stream that cudarc made the memory on, and will free it on.
    home: Arc<CudaStream>,
    memory: Mutex<Reference<'a, T>>,
    /// The stream that joins the readers, once two have been in flight together.
    relay: Mutex<Option<Arc<CudaStream>>>,
    driver: &'static Driver,
}

enum Reference<'a, T> {
    Shared(&'a dyn CudarcMemory<T>),
    Unique(&'a mut dyn CudarcMemoryMut<T>),
}

impl From<DriverError> for ForeignError {
    fn from(error: DriverError) -> Self {
        Self::Failed(CUresult(error.0 as u32))
    }
}

impl<T> Tracked<'_, T> {
    /// Makes `stream` wait for the memory's conflicting uses, and gives its address. With `record`, the
    /// memory's next users will in turn wait for what is now on `stream`.
    fn touch(&self, stream: &CudaStream, writes: bool, record: bool) -> Result<u64, ForeignError> {
        let mut memory = lock(&self.memory);
        let (address, guard) = match &mut *memory {
            Reference::Unique(memory) => {
                if writes {
                    memory.device_ptr_mut(stream)
                } else {
                    memory.device_ptr(stream)
                }
            }
            Reference::Shared(memory) => memory.device_ptr(stream),
        };
        // The guard owns nothing; dropping it is what records the event.
        let guard = ManuallyDrop::new(guard);
        match &*guard {
            _ if !record => {}
            SyncOnDrop::Record(Some((reads, _)))
                if !writes && stream.context().is_managing_stream_synchronization() =>
            {
                self.add_reader(reads, stream)?;
            }
            _ => drop(ManuallyDrop::into_inner(guard)),
        }
        stream.context().check_err()?;
        Ok(address)
    }

    /// cudarc keeps one event for all the `reads` of an allocation, and a record on `stream` would lose a read that is
    /// still running on another. So a third stream waits for both and records it, and neither reader waits for the other.
    fn add_reader(&self, reads: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
        // Threads may borrow one allocation separately.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = lock(&TURN);
        if reads.is_complete() {
            return reads.record(stream);
        }
        let mut relay = lock(&self.relay);
        let relay = match &mut *relay {
            Some(relay) => relay.join(stream).map(|()| relay)?,
            none => none.insert(stream.fork()?),
        };
        relay.wait(reads)?;
        reads.record(relay)
    }

    /// Each `CudaContext` decides for itself whether to track, even on one device, so it must be the same one.
    fn its_stream<'s>(&self, on: UsedOn<'s>) -> Result<&'s CudaStream, ForeignError> {
        match on {
            UsedOn::Cudarc(stream) if Arc::ptr_eq(stream.context(), self.home.context()) => Ok(stream),
            _ => Err(ForeignError::NotItsStream),
        }
    }

    /// Refuses a wait on `stream` that would ruin a capture. The memory's context is current.
    fn check_not_capturing(&self, stream: &CudaStream) -> Result<(), ForeignError> {
        // SAFETY: the stream is borrowed.
        match unsafe { RawStream::is_capturing(self.driver, stream_handle(stream)) } {
            Ok(false) => Ok(()),
            Ok(true) => Err(ForeignError::Capturing),
            Err(error) => Err(ForeignError::Failed(error.code().unwrap_or(CUDA_ERROR_UNKNOWN))),
        }
    }
}

impl<T> Owner for Tracked<'_, T> {
    fn context(&self) -> CUcontext {
        handle(self.home.context())
    }

    fn as_any(&self) -> &dyn Any {
        &()
    }

    fn before_use(&self, on: UsedOn, writes: bool) -> Result<(), ForeignError> {
        let UsedOn::Blocking = on else { return self.touch(self.its_stream(on)?, writes, false).map(drop) };
        self.check_not_capturing(&self.home)?;
        self.touch(&self.home, writes, false)?;
        // A stream joins a capture by waiting for an event that was recorded in it.
        self.check_not_capturing(&self.home)?;
        Ok(self.home.synchronize()?)
    }

    fn after_use(&self, on: UsedOn, writes: bool) -> Result<(), ForeignError> {
        let stream = self.its_stream(on)?;
        // Without its event, cudarc might free the memory under the work.
        self.touch(stream, writes, true).map(drop).inspect_err(|_| _ = stream.synchronize())
    }
}

impl Context {
    /// Borrows cudarc's memory for reading.
    ///
    /// # Errors
    /// [`Error::WrongContext`] or [`Error::WrongBackend`] for memory of another context. [`Error::Capturing`] if cudarc
    /// tracks events and the memory's stream is capturing.
    pub fn borrow_cudarc<'a, T: Pod>(
        &self,
        memory: &'a impl CudarcMemory<T>,
    ) -> Result<Borrowed<'a, T, Shared>, Error> {
        self.borrow(memory.stream().clone(), memory.len(), Reference::Shared(memory))
    }

    /// Borrows cudarc's memory for reading and writing.
    ///
    /// # Errors
    /// Those of [`borrow_cudarc`](Self::borrow_cudarc).
    pub fn borrow_cudarc_mut<'a, T: Pod>(
        &self,
        memory: &'a mut impl CudarcMemoryMut<T>,
    ) -> Result<Borrowed<'a, T, Unique>, Error> {
        self.borrow(memory.stream().clone(), memory.len(), Reference::Unique(memory))
    }

    fn borrow<'a, T, A>(
        &self,
        home: Arc<CudaStream>,
        length: usize,
        memory: Reference<'a, T>,
    ) -> Result<Borrowed<'a, T, A>, Error> {
        if self.device().is_host() {
            return Err(Error::WrongBackend);
        }
        if handle(home.context()) != self.as_raw() {
            return Err(Error::WrongContext("memory"));
        }
        let tracked =
            Tracked { home, memory: Mutex::new(memory), relay: Mutex::default(), driver: self.driver() };
        // cudarc makes its context current and leaves it so, unless it already is.
        let base = self.enter(|_| {
            // cudarc tells the address only after a wait for the memory's event, if it keeps events.
            if tracked.home.context().is_managing_stream_synchronization() {
                tracked.check_not_capturing(&tracked.home)?;
            }
            Ok(tracked.touch(&tracked.home, false, false)?)
        })? as usize;
        Ok(Borrowed { tracked, base, layout: Pitched::packed(size_of::<T>(), length)?, access: PhantomData })
    }
}

impl<T: Pod, A: Access> Borrowed<'_, T, A> {
    /// The elements, for reading.
    pub fn view(&self) -> View<'_, T, Device> {
        let region = Region {
            memory: Memory::Device,
            base: self.base,
            layout: self.layout,
            owner: Some(&self.tracked),
        };
        // SAFETY: the memory is borrowed, and its owner orders each use with cudarc's own, its free included.
        unsafe { View::from_region(region) }
    }
}

impl<T: Pod> Borrowed<'_, T, Unique> {
    /// The elements, for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, Device> {
        // SAFETY: as in `view`, and both borrows are exclusive.
        unsafe { ViewMut::from_region(self.view().region()) }
    }
}

impl<'a, T: Pod, A: Access> IntoView<'a, Shared> for &'a Borrowed<'_, T, A> {
    type Element = T;
    type Space = Device;

    fn into_view(self) -> ViewBase<'a, T, Device, Shared> {
        self.view()
    }
}

impl<'a, T: Pod> IntoView<'a, Unique> for &'a mut Borrowed<'_, T, Unique> {
    type Element = T;
    type Space = Device;

    fn into_view(self) -> ViewBase<'a, T, Device, Unique> {
        self.view_mut()
    }
}

impl<T: Pod, A: Access> fmt::Debug for Borrowed<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Borrowed").field(&self.view()).finish()
    }
}
