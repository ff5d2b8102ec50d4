//! Many copies in one driver call.

use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::Pod;

use super::pending::Use;
use super::{Error, Stream};
use crate::block::Transfer;
use crate::driver::{Driver, DriverError};
use crate::raw::{CU_STREAM_LEGACY, CUDA_MEMCPY3D_BATCH_OP, CUstream, ULongLong};
use crate::view::IntoView;
use crate::view::space::{Lasts, Unique};
use crate::violation::Violation;

/// Copies that run in no particular order among themselves.
///
/// A batch holds its members' views for `'a`, so the compiler refuses members that depend on each other,
/// at no cost at run time. Borrowed host memory must outlive `'scope`.
///
/// Drivers before 12.8, and members that the batch call cannot express, get one call a member.
///
/// ```
/// use cuda_params::{Batch, Context};
///
/// let ctx = Context::host()?;
/// let (picture, mut stack) = (ctx.pitched::<u8>((64, 64))?, ctx.buffer::<u8>((16, 16, 16))?);
/// let mut batch = Batch::new();
/// for (tile, slot) in picture.view().tiles((16, 16))?.zip(stack.view_mut().tiles((16, 16))?) {
///     batch.push(tile, slot)?;
/// }
/// ctx.stream()?.submit_batch(batch)?;
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a batch does nothing until it is submitted"]
pub struct Batch<'a, 'scope> {
    transfers: Vec<Transfer<'a>>,
    uses: Vec<Use<'a>>,
    scope: PhantomData<&'scope ()>,
}

impl<'a, 'scope> Batch<'a, 'scope> {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the copy of `src` to `dst`, as [`Context::copy`](crate::Context::copy) takes them.
    #[inline]
    pub fn push<'s: 'a, 'd: 'a, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &mut self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Violation> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        if !transfer.is_empty() {
            // Tiles of one picture would otherwise lock its owner once each.
            let last = self.transfers.last().map(Transfer::uses);
            for (end, used) in transfer.uses().into_iter().enumerate() {
                let address = |used: Use| used.owner.map(|owner| ptr::from_ref(owner).cast::<()>());
                if last.is_none_or(|last| address(last[end]) != address(used)) {
                    self.uses.push(used);
                }
            }
            self.transfers.push(transfer);
        }
        Ok(())
    }

    /// The number of copies that are not empty.
    pub fn len(&self) -> usize {
        self.transfers.len()
    }

    /// Whether there is nothing to copy.
    pub fn is_empty(&self) -> bool {
        self.transfers.is_empty()
    }

    pub(crate) fn transfers(&self) -> &[Transfer<'a>] {
        &self.transfers
    }

    pub(crate) fn uses(&self) -> &[Use<'a>] {
        &self.uses
    }

    /// # Safety
    /// Borrowed host memory stays borrowed until the stream has passed the batch.
    pub(crate) unsafe fn enqueue(&self, stream: &Stream) -> Result<(), Error> {
        if self.is_empty() {
            return Ok(());
        }
        let context = stream.context();
        self.transfers.iter().try_for_each(|transfer| transfer.check(context.limits()))?;
        stream.queue.enqueue(self.uses(), |driver, handle| {
            let can_batch = context.limits().driver_version >= FIRST_VERSION && handle > CU_STREAM_LEGACY;
            let mut members = Vec::new();
            // SAFETY: `enqueue` orders the copies and makes the owners wait for them, the caller covers
            // borrowed memory, and views held together cannot conflict.
            unsafe {
                for transfer in &self.transfers {
                    match transfer.flattened().unwrap_or(*transfer).to_batch_op(context.limits()) {
                        Ok(member) if can_batch && !transfer.leaves(context) => members.push(member),
                        _ => transfer.issue(context, Some(handle))?,
                    }
                }
                Ok(issue(driver, &mut members, handle)?)
            }
        })
    }
}

/// The first CUDA version that has the batch call.
const FIRST_VERSION: u32 = 12080;

/// # Safety
/// As for `Transfer::issue`, for each member.
unsafe fn issue(
    driver: &Driver,
    members: &mut [CUDA_MEMCPY3D_BATCH_OP],
    stream: CUstream,
) -> Result<(), DriverError> {
    let (count, list, flags, mut failed) = (members.len(), members.as_mut_ptr(), ULongLong(0), 0);
    if count == 0 {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe {
        match driver.cuMemcpy3DBatchAsync_v2(count, list, flags, stream) {
            Err(DriverError::MissingFunction { .. }) => {
                driver.cuMemcpy3DBatchAsync(count, list, &mut failed, flags, stream)
            }
            result => result,
        }
    }
}

impl fmt::Debug for Batch<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.transfers).finish()
    }
}
