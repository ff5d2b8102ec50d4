//! Many copies in one driver call.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::Pod;

use super::call::Call;
use super::list::TransferList;
use super::path::Target;
use super::uses::Use;
#[cfg(feature = "copier")]
use crate::block::AnyCopy;
use crate::block::Transfer;
use crate::driver::{Driver, DriverError};
use crate::raw::{CU_STREAM_LEGACY, CUDA_MEMCPY3D_BATCH_OP, CUstream, ULongLong};
use crate::runtime::error::Error;
use crate::runtime::track::Usage;
use crate::view::space::{Lasts, Unique};
use crate::view::{IntoView, Region};
use crate::violation::{Rule, Violation};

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
    blocks: TransferList<'a>,
    /// The members that no block can say.
    #[cfg(feature = "copier")]
    strided: Vec<AnyCopy<'a>>,
    scope: PhantomData<&'scope ()>,
}

impl<'a, 'scope> Batch<'a, 'scope> {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the copy of `src` to `dst`, as [`Context::copy`](crate::Context::copy) takes them.
    ///
    /// # Errors
    /// Those of [`Memcpy::new`](crate::Memcpy::new).
    #[inline(always)]
    pub fn push<'s: 'a, 'd: 'a, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &mut self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Violation> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        if !transfer.is_empty() {
            self.blocks.push(transfer);
        }
        Ok(())
    }

    /// The number of copies that are not empty.
    pub fn len(&self) -> usize {
        self.blocks.len() + self.strided_ends().len()
    }

    /// Whether there is nothing to copy.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For each side of each strided member, a box that holds its bytes.
    fn strided_ends(&self) -> impl ExactSizeIterator<Item = [Region<'a>; 2]> {
        #[cfg(feature = "copier")]
        return self.strided.iter().map(AnyCopy::covers);
        #[cfg(not(feature = "copier"))]
        std::iter::empty()
    }

    /// Checks every block, and then has `issue` queue the members. It may need `more` than their own uses.
    pub(crate) fn submit_with<'u>(
        &self,
        target: Target,
        more: impl IntoIterator<Item = Use<'u>>,
        issue: impl FnOnce(&Call) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut uses, mut noted) = (Vec::from_iter(more), <[Noted; 2]>::default());
        let mut note = |ends: [&Region<'a>; 2]| {
            note_end(&mut uses, &mut noted[0], ends[0], Usage::Read);
            note_end(&mut uses, &mut noted[1], ends[1], Usage::Write);
        };
        for group in self.blocks.groups() {
            if !group.like.is_ordinary() {
                group.iter().try_for_each(|member| member.check(target.context().limits()))?;
            }
            group.bounds().iter().take(group.addresses.len()).for_each(|member| note(member.ends()));
        }
        self.strided_ends().for_each(|ends| note(ends.each_ref()));
        if self.is_empty() { Ok(()) } else { target.submit(&uses, issue) }
    }

    /// # Safety
    /// Borrowed host memory lasts as [`Target::submit`] demands.
    pub(in crate::runtime) unsafe fn submit(&self, target: Target) -> Result<(), Error> {
        if self.strided_ends().len() > 0 {
            return Err(Rule::NeedsCopier.on("member").into());
        }
        // SAFETY: the caller's promise, and views that are held together cannot conflict.
        self.submit_with(target, None, |call| unsafe { call.copy_in_any_order(self.blocks.iter()) })
    }
}

#[cfg(feature = "copier")]
impl<'a> Batch<'a, '_> {
    /// None of the `blocks` touches what another writes.
    pub(crate) fn of_blocks(blocks: TransferList<'a>) -> Self {
        Self { blocks, ..Self::default() }
    }

    /// The member's borrowed host memory outlives `'scope`.
    pub(crate) fn push_any(&mut self, member: AnyCopy<'a>) {
        match member {
            AnyCopy::Block(transfer) if transfer.is_empty() => {}
            AnyCopy::Block(transfer) => self.blocks.push(transfer),
            _ => self.strided.push(member),
        }
    }

    pub(crate) const fn blocks(&self) -> &TransferList<'a> {
        &self.blocks
    }

    pub(crate) fn strided(&self) -> &[AnyCopy<'a>] {
        &self.strided
    }
}

/// For each allocation on one side, the index of its use. The key is its owner's address, and whether it is on the host.
type Noted = BTreeMap<(Option<*const ()>, bool), usize>;

/// Adds the use of one `end` of a member. If there is one for its side and allocation, that use grows to span both.
fn note_end<'a>(uses: &mut Vec<Use<'a>>, noted: &mut Noted, end: &Region<'a>, usage: Usage) {
    let allocation = (end.owner.map(|owner| ptr::from_ref(owner).cast()), end.is_on_host());
    let index = *noted.entry(allocation).or_insert(uses.len());
    match uses.get_mut(index) {
        Some(Use { access, .. }) => access.footprint = access.footprint.hull(Use::footprint(end)),
        None => uses.push(Use::of(end, usage)),
    }
}

impl Call<'_> {
    /// Queues copies with the driver's batch call, or one by one where that cannot say them.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), for each, and none touches what another writes.
    pub unsafe fn copy_in_any_order<'t>(
        &self,
        transfers: impl IntoIterator<Item = Transfer<'t>>,
    ) -> Result<(), Error> {
        let (context, stream) = (self.context(), self.stream());
        let can_batch = context.limits().driver_version >= FIRST_VERSION && stream > CU_STREAM_LEGACY;
        let (mut members, mut with_host_end) = (Vec::new(), Vec::new());
        for transfer in transfers {
            let member = (can_batch && !transfer.leaves(context.as_raw()))
                .then(|| transfer.flattened().unwrap_or(transfer).to_batch_op(context.limits()));
            if let Some(Ok(member)) = member {
                members.push(member);
                with_host_end.extend(transfer.has_host_end().then_some(transfer));
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.copy(&transfer)? };
            }
        }
        // SAFETY: the caller's promise.
        self.lend(&with_host_end, || Ok(unsafe { issue(context.driver(), &mut members, stream) }?))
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
        f.debug_list().entries(self.blocks.iter()).entries(self.strided_ends()).finish()
    }
}

/// Recording many uses of one allocation at once takes quadratic time.
#[test]
fn members_that_alternate_between_allocations_make_one_use_of_each() -> Result<(), Error> {
    let context = crate::Context::host()?;
    let buffers = [context.buffer::<u8>(8)?, context.buffer::<u8>(8)?];
    let (mut uses, mut noted) = (Vec::new(), Noted::new());
    for index in 0..8 {
        note_end(&mut uses, &mut noted, &buffers[index % 2].view().crop(index, 1)?.region(), Usage::Read);
    }
    assert_eq!(uses.len(), 2);
    Ok(())
}
