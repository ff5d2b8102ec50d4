//! Page-locking host memory that the user already has.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use bytemuck::Pod;

use super::buffer::{Buffer, PinnedBuffer};
use crate::geometry::Pitched;
use crate::raw::*;
use crate::runtime::context::{Context, Handle, Holds, Object, check_held_back};
use crate::runtime::error::{Error, Rejected};
use crate::runtime::track::Usage;
use crate::view::space::{Access, Pinned, Shared, Unique};
use crate::view::{IntoView, Memory, View, ViewMut};
use crate::violation::Rule;

/// A `Vec`, a memory map or another owner `O` of host memory, which is page-locked and so copies at pinned speed.
///
/// It has the `&self` methods of a [`PinnedBuffer`] of one row, and `&registered` and `&mut registered` stand for its views.
/// `A` is [`Shared`] if it may only be read. It owns `O`, so the memory cannot be freed while it is registered, even
/// if this is forgotten. It is dropped as a pinned [`Buffer`] is.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (stream, mut frame) = (ctx.stream()?, ctx.register(vec![1_u16, 2, 3])?);
/// let mut device = ctx.buffer::<u16>(3)?;
/// stream.copy(&frame, &mut device)?; // no scope is needed
/// frame.as_mut_slice()?[0] = 9; // waits for the copy
/// assert_eq!((frame.into_inner()?, ctx.download(&device)?), (vec![9, 2, 3], vec![1, 2, 3]));
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct Registered<T, O, A = Unique> {
    buffer: PinnedBuffer<T>,
    /// The buffer's object has the other clone, until the memory is unregistered.
    owner: Arc<Parked<O>>,
    access: PhantomData<A>,
}

/// A boxed owner that nothing touches, so that the slice which it has lent stays valid. A `Box` would own the
/// memory anew each time it is moved.
struct Parked<O>(NonNull<O>);

// SAFETY: it owns the `O`.
unsafe impl<O: Send> Send for Parked<O> {}
// SAFETY: a shared one gives no access to the `O`.
unsafe impl<O> Sync for Parked<O> {}

impl<O> Parked<O> {
    fn into_inner(self) -> O {
        // SAFETY: the pointer came from a box, and no drop frees it again.
        *unsafe { Box::from_raw(std::mem::ManuallyDrop::new(self).0.as_ptr()) }
    }
}

impl<O> Drop for Parked<O> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl Context {
    /// Page-locks the elements of `owner`, for copies from and to them. That takes about as long as one pageable
    /// copy, so it pays for memory that is copied more than once.
    ///
    /// # Errors
    /// [`Rule::AlreadyRegistered`] if a byte is page-locked already, and [`Rule::CannotRegister`] for memory that the
    /// driver cannot lock for writing. The error hands `owner` back.
    #[doc(alias("cuMemHostRegister", "cudaHostRegister"))]
    pub fn register<T: Pod, O: AsMut<[T]> + Send + 'static>(
        &self,
        owner: O,
    ) -> Result<Registered<T, O>, Rejected<O>> {
        self.register_with(owner, HostRegisterFlags::empty(), |owner| ptr::from_mut(owner.as_mut()))
    }

    /// [`register`](Self::register) for memory that is only read, such as a mapped file.
    ///
    /// # Errors
    /// As for `register`. Some devices cannot lock memory that is mapped read-only, and the driver then says `NOT_SUPPORTED`.
    pub fn register_read_only<T: Pod, O: AsRef<[T]> + Send + 'static>(
        &self,
        owner: O,
    ) -> Result<Registered<T, O, Shared>, Rejected<O>> {
        self.register_with(owner, HostRegisterFlags::READ_ONLY, |owner| {
            ptr::from_ref((*owner).as_ref()).cast_mut()
        })
    }

    /// `lend` gives elements that the owner has lent for access `A`.
    fn register_with<T: Pod, O: Send + 'static, A>(
        &self,
        owner: O,
        flags: HostRegisterFlags,
        lend: impl FnOnce(&mut O) -> *mut [T],
    ) -> Result<Registered<T, O, A>, Rejected<O>> {
        let mut parked = Parked(NonNull::from(Box::leak(Box::new(owner))));
        // SAFETY: the box is new, and this is its only borrow until it is freed.
        let elements = lend(unsafe { parked.0.as_mut() });
        let first = HostPtr::from(elements.cast::<T>());
        let bytes = size_of::<T>() * elements.len();
        let layout = Pitched::packed(size_of::<T>(), elements.len()).map_err(Error::from);
        // SAFETY: the elements stay lent until the handle is freed.
        let (layout, (handle, device_offset)) =
            match layout.and_then(|layout| Ok((layout, unsafe { self.lock_pages(first, bytes, flags)? }))) {
                Ok(locked) => locked,
                Err(error) => return Err(Rejected { error, value: parked.into_inner() }),
            };
        let owner = Arc::new(parked);
        // SAFETY: the registration is new, and the box is a slice that the object's owner has lent.
        let buffer = unsafe {
            let object = Object::new(self, handle, Holds::Owner(Box::new(owner.clone())));
            object.device_offset.get_or_init(|| device_offset);
            Buffer::new(object, Memory::Pinned, first.0, layout)
        };
        Ok(Registered { buffer, owner, access: PhantomData })
    }

    /// Gives the registration, and its [`device_offset`](Self::device_offset). After an error nothing is registered.
    ///
    /// # Safety
    /// The bytes stay allocated until the handle is freed.
    unsafe fn lock_pages(
        &self,
        first: HostPtr,
        bytes: usize,
        flags: HostRegisterFlags,
    ) -> Result<(Handle, usize), Error> {
        if bytes == 0 {
            return Ok((Handle::Nothing, 0));
        }
        check_held_back(self)?;
        let refusal = |rule: Rule| Error::from(rule.with("memory", first.0, 0_u32));
        let mut is_locked = false;
        let offset = self.enter(|driver| {
            // For its own pinned and managed memory, the driver would not name the cause.
            if !self.is_pageable(CUdeviceptr(first.0 as u64))? {
                return Err(refusal(Rule::AlreadyRegistered));
            }
            let register = |flags| {
                let flags = flags | HostRegisterFlags::PORTABLE | HostRegisterFlags::DEVICEMAP;
                // SAFETY: the bytes stay allocated, and locking them changes none.
                unsafe { driver.cuMemHostRegister(first.as_ptr(), bytes, flags) }
            };
            // A page cannot be locked both ways, and a neighbour on it may be written. So it is locked for reading only
            // if it cannot be written at all.
            let locked = register(HostRegisterFlags::empty()).or_else(|error| match error.code() {
                Some(CUDA_ERROR_INVALID_VALUE) if !flags.is_empty() => register(flags),
                _ => Err(error),
            });
            locked.map_err(|error| match error.code() {
                Some(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) => refusal(Rule::AlreadyRegistered),
                Some(CUDA_ERROR_INVALID_VALUE) => refusal(Rule::CannotRegister),
                _ => error.into(),
            })?;
            is_locked = true;
            self.device_offset(first.0)
        });
        if is_locked && offset.is_err() {
            // SAFETY: nothing has used the registration.
            let _ = self.call(|driver| unsafe { driver.cuMemHostUnregister(first.as_ptr()) });
        }
        Ok((Handle::Registered(first), offset?))
    }
}

impl<T: Pod, O, A: Access> Registered<T, O, A> {
    /// Waits for all the work in the context, unregisters the memory, and gives its owner back.
    ///
    /// # Errors
    /// [`Error::StillHeld`] while a captured graph holds the memory, [`Error::Stalled`], and the error of the wait. The error hands the
    /// registration back.
    #[doc(alias("cuMemHostUnregister", "cudaHostUnregister"))]
    #[expect(clippy::result_large_err, reason = "the registration comes back")]
    pub fn into_inner(mut self) -> Result<O, Rejected<Self>> {
        let freed = Arc::get_mut(&mut self.buffer.object).ok_or(Error::StillHeld).and_then(|object| {
            // SAFETY: this is the only holder, the wait has succeeded, and the buffer is dropped next.
            object.wait(Usage::Exclusive).and_then(|()| unsafe { object.free() })
        });
        if let Err(error) = freed {
            return Err(Rejected { error, value: self });
        }
        drop(self.buffer);
        Ok(Arc::into_inner(self.owner).expect("the object has dropped its clone").into_inner())
    }
}

impl<T: Pod, O> Registered<T, O> {
    /// All the elements, for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, Pinned> {
        self.buffer.view_mut()
    }

    /// Waits for all queued uses, and lends the elements.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T], Error> {
        self.buffer.as_mut_slice()
    }

    /// The memory as a plain pinned buffer, such as a graph can own. The owner is dropped with it.
    pub fn into_buffer(self) -> PinnedBuffer<T> {
        self.buffer
    }
}

// No `DerefMut`: it would let the buffer be parted from its owner.
impl<T, O, A> Deref for Registered<T, O, A> {
    type Target = PinnedBuffer<T>;

    fn deref(&self) -> &PinnedBuffer<T> {
        &self.buffer
    }
}

impl<'a, T: Pod, O, A> IntoView<'a, Shared> for &'a Registered<T, O, A> {
    type Element = T;
    type Space = Pinned;

    fn into_view(self) -> View<'a, T, Pinned> {
        self.buffer.view()
    }
}

impl<'a, T: Pod, O> IntoView<'a, Unique> for &'a mut Registered<T, O> {
    type Element = T;
    type Space = Pinned;

    fn into_view(self) -> ViewMut<'a, T, Pinned> {
        self.buffer.view_mut()
    }
}

impl<T, O, A> fmt::Debug for Registered<T, O, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registered").field(&self.buffer).finish()
    }
}
