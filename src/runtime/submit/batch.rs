//! Many copies in one driver call.

use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::Pod;

use super::call::Call;
use super::path::Target;
use super::uses::Use;
use crate::block::Transfer;
use crate::driver::{Driver, DriverError};
use crate::raw::{CU_STREAM_LEGACY, CUDA_MEMCPY3D_BATCH_OP, CUstream, ULongLong};
use crate::runtime::error::Error;
use crate::runtime::track::Usage;
use crate::view::space::{Lasts, Unique};
use crate::view::{IntoView, Region};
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
    /// Where in `uses` the last member's source and destination are.
    last_uses: [usize; 2],
    /// Whether a device's limits bear on any member.
    meets_limits: bool,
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
            let last = self.transfers.last();
            let [src_use, dst_use] = &mut self.last_uses;
            note_end(&mut self.uses, src_use, last.map(Transfer::src), transfer.src(), Usage::Read);
            note_end(&mut self.uses, dst_use, last.map(Transfer::dst), transfer.dst(), Usage::Write);
            self.meets_limits |= !transfer.is_ordinary();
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

    #[cfg(feature = "copier")]
    pub(crate) fn transfers(&self) -> &[Transfer<'a>] {
        &self.transfers
    }

    /// Checks every member, and then has `issue` queue them. It may need `more` than their own uses.
    pub(crate) fn submit_with(
        &self,
        target: Target,
        more: Option<Use>,
        issue: impl FnOnce(&Call) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.meets_limits {
            self.transfers.iter().try_for_each(|transfer| transfer.check(target.context().limits()))?;
        }
        if self.is_empty() {
            return Ok(());
        }
        target.submit(&Vec::from_iter(self.uses.iter().copied().chain(more)), issue)
    }

    /// # Safety
    /// Borrowed host memory lasts as [`Target::submit`] demands. The target is no graph.
    pub(super) unsafe fn submit(&self, target: Target) -> Result<(), Error> {
        // SAFETY: the caller's promise, and views that are held together cannot conflict.
        self.submit_with(target, None, |call| unsafe { call.copy_in_any_order(&self.transfers) })
    }
}

/// Adds the use of one `end` of a member. If the `last` member's lies in the same allocation, the use at `index`
/// grows to span both.
#[inline(always)]
fn note_end<'a>(
    uses: &mut Vec<Use<'a>>,
    index: &mut usize,
    last: Option<&Region>,
    end: &Region<'a>,
    usage: Usage,
) {
    let keeper = |end: &Region| (end.owner.map(|owner| ptr::from_ref(owner).cast::<()>()), end.is_on_host());
    if last.is_some_and(|last| keeper(last) == keeper(end)) {
        let all = &mut uses[*index].access.footprint;
        *all = all.hull(Use::footprint(end));
    } else {
        *index = uses.len();
        uses.push(Use::of(end, usage));
    }
}

impl Call<'_> {
    /// Queues copies with the driver's batch call, or one by one where that cannot say them.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), for each, and none touches what another writes.
    pub unsafe fn copy_in_any_order<'t>(
        &self,
        transfers: impl IntoIterator<Item = &'t Transfer<'t>>,
    ) -> Result<(), Error> {
        let (context, stream) = (self.context(), self.stream());
        let can_batch = context.limits().driver_version >= FIRST_VERSION && stream > CU_STREAM_LEGACY;
        let (mut members, mut with_host_end) = (Vec::new(), Vec::new());
        for transfer in transfers {
            let member = (can_batch && !transfer.leaves(context.as_raw()))
                .then(|| transfer.flattened().unwrap_or(*transfer).to_batch_op(context.limits()));
            if let Some(Ok(member)) = member {
                members.push(member);
                with_host_end.extend(transfer.has_host_end().then_some(transfer));
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.copy(transfer)? };
            }
        }
        // SAFETY: the caller's promise.
        self.lend(with_host_end, || Ok(unsafe { issue(context.driver(), &mut members, stream) }?))
    }
}

/// The first CUDA version that has the batch call.
const FIRST_VERSION: u32 = 12080;

/// # Safety
/// As for `Call::copy_in_any_order`.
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
