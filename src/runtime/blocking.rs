//! Copies and fills that have finished when they return.

use bytemuck::Pod;

use super::object::Object;
use super::pending::Use;
use super::queue::Queue;
use super::scope::wait_or_abort;
use super::{Context, DeviceBuffer, Error};
use crate::block::{CopyBlock, Memcpy, Memset, Transfer};
use crate::driver::Driver;
use crate::geometry::{Extent, Origin, Pitched};
use crate::raw::CUstream;
use crate::view::space::{Device, Space, Unique};
use crate::view::{IntoView, Memory, Region, View, ViewMut};
use crate::violation::{Rule, Side, Violation};

/// How a blocking call learns that it has finished. The driver's "synchronous" calls may return early.
#[derive(Clone, Copy)]
enum Wait {
    /// A copy to pinned memory does not.
    ByDriver,
    ForOwned,
    /// A slice may lie in managed memory, which the driver treats as the device's.
    ForBorrowed,
}

impl Context {
    /// Copies `src` to `dst`, whichever memory and contexts they are in, with one driver call.
    ///
    /// Both have one extent, except that linear memory with no gaps may be one row of as many elements,
    /// such as a slice, or differ by axes of length 1.
    pub fn copy<'s, 'd, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<(), Error> {
        self.transfer(&Transfer::new(src.into_view().region(), dst.into_view().region())?)
    }

    /// Carries out a checked copy.
    pub fn submit<R: CopyBlock, T: Pod, S: Space, D: Space>(
        &self,
        block: Memcpy<R, View<'_, T, S>, ViewMut<'_, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// Copies a box of `memory` to another place in it. If the two overlap, the result is that of
    /// `memmove`, by way of a temporary buffer.
    pub fn copy_within<'a>(
        &self,
        memory: impl IntoView<'a, Unique>,
        from: impl Into<Origin>,
        to: impl Into<Origin>,
        extent: impl Into<Extent>,
    ) -> Result<(), Error> {
        let region = memory.into_view().region();
        self.move_within(region, from.into(), to.into(), extent.into(), |step| self.transfer(step))
    }

    /// Hands `run` the copies that make a `memmove` in `region`, which the caller may write.
    pub(super) fn move_within(
        &self,
        region: Region,
        from: Origin,
        to: Origin,
        extent: Extent,
        run: impl Fn(&Transfer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let src = region.crop(from, extent).map_err(Violation::at(Side::Source))?;
        let dst = region.crop(to, extent).map_err(Violation::at(Side::Destination))?;
        if !src.place().overlaps(&dst.place()) {
            match Transfer::new(src, dst) {
                Err(refusal) if refusal.rule == Rule::LayersOfOneArray => {}
                direct => return run(&direct?),
            }
        }
        let layout = Pitched::packed(src.layout.element_bytes(), extent)?;
        // SAFETY: the first copy fills it.
        let staging = unsafe { self.buffer_uninit::<u8>(layout.span_bytes())? };
        let middle = staging.view().region().arrange(0, layout)?;
        run(&Transfer::new(src, middle)?)?;
        run(&Transfer::new(middle, dst)?)
    }

    /// Sets every element of `dst` to `value`. See [`Memset`] for the values that the driver can write.
    pub fn fill<'a, T: Pod>(
        &self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        let fill = Memset::new(dst, value)?;
        fill.usage().check_context(self)?;
        if fill.dst.layout.is_empty() {
            return Ok(());
        }
        // SAFETY: `run_blocking` waits for the other uses before, and for this one after.
        self.run_blocking(&[fill.usage()], Wait::ForOwned, |driver| unsafe {
            fill.issue(driver, CUstream::default())
        })
    }

    /// A packed device buffer that holds a copy of `src`.
    pub fn upload<'a, T: Pod>(&self, src: impl IntoView<'a, Element = T>) -> Result<DeviceBuffer<T>, Error> {
        let src = src.into_view();
        // SAFETY: the copy fills it, or it is dropped.
        let mut buffer = unsafe { self.buffer_uninit(src.extent())? };
        self.copy(src, &mut buffer)?;
        Ok(buffer)
    }

    /// The elements of `src`, packed.
    pub fn download<'a, T: Pod>(&self, src: impl IntoView<'a, Element = T>) -> Result<Vec<T>, Error> {
        let src = src.into_view();
        let (count, mut elements) = (src.extent().count()?, Vec::new());
        elements
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfHostMemory(count.saturating_mul(size_of::<T>())))?;
        elements.resize(count, T::zeroed());
        self.copy(src, &mut elements)?;
        Ok(elements)
    }

    /// Carries out a copy whose regions come from views that the caller holds.
    pub(crate) fn transfer(&self, transfer: &Transfer) -> Result<(), Error> {
        let uses = transfer.uses();
        uses.iter().try_for_each(|used| used.check_backend(self))?;
        if transfer.is_empty() {
            return Ok(());
        }
        // Only the plain calls promise to be done with host memory when they return, so a copy with a
        // host end is made in its other end's context, where it needs no peer call.
        let home = match (transfer.src.is_on_host(), transfer.dst.is_on_host()) {
            (true, false) => transfer.dst.owner,
            (false, true) => transfer.src.owner,
            _ => None,
        };
        let context = home.and_then(Object::behind).map_or(self, |object| &object.context);
        // Other crates' memory cannot be followed into its context.
        uses.iter()
            .filter(|used| used.object().is_none())
            .try_for_each(|used| used.check_context(context))?;
        let wait = match transfer.dst.memory {
            Memory::Pinned => Wait::ByDriver,
            _ if transfer.borrows_host() => Wait::ForBorrowed,
            _ => Wait::ForOwned,
        };
        // SAFETY: `run_blocking` waits for the other uses before, and for this one after.
        context.run_blocking(&uses, wait, |_| unsafe { transfer.issue(context, None) })
    }

    /// Runs `work` on the legacy stream once nothing conflicts with its `uses`, and waits for it.
    fn run_blocking(
        &self,
        uses: &[Use],
        wait: Wait,
        work: impl FnOnce(&Driver) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for used in uses {
            used.object().map_or(Ok(()), |object| object.pending.wait(used.usage))?;
        }
        // On its own, so that whatever context the hooks leave current is gone before the work.
        self.with_current(|_| uses.iter().try_for_each(|used| used.announce(None)))?;
        self.with_current(|driver| {
            // SAFETY: the legacy stream always exists.
            let synchronize = || Ok(unsafe { driver.cuStreamSynchronize(CUstream::default()) }?);
            let result = work(driver).and_then(|()| match wait {
                Wait::ByDriver => Ok(()),
                Wait::ForOwned => synchronize(),
                Wait::ForBorrowed => wait_or_abort(synchronize),
            });
            // After a failure the work may still be running, so the objects' next users wait for it.
            result.inspect_err(|_| Queue::legacy(self).record(uses))
        })
    }
}
