//! Writing a word from a stream, and making a stream wait for one.

use super::stream::Stream;
use super::uses::{OrderedBy, Use};
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::context::{Handle, free_behind_stalls};
use crate::runtime::error::Error;
use crate::runtime::track::Usage;
use crate::view::space::{Device, Unique};
use crate::view::{IntoView, Region};
use crate::violation::Rule;

/// What [`Stream::wait_value`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitUntil {
    /// The word has reached this count, which may wrap.
    AtLeast(u32),
    /// The word is this.
    Equal(u32),
    /// The word has one of these bits.
    AnyBit(u32),
}

impl Stream {
    /// Queues a write of `value` to a view of one word, which cannot be managed memory.
    ///
    /// # Errors
    /// [`Rule::WrongCount`] unless the view is one word, [`Rule::FillAlignment`], and [`Rule::ManagedWord`].
    #[doc(alias("cuStreamWriteValue32"))]
    pub fn write_value<'a>(
        &self,
        word: impl IntoView<'a, Unique, Element = u32, Space = Device>,
        value: u32,
    ) -> Result<(), Error> {
        let (address, used) = self.word(word.into_view().region(), Usage::Write)?;
        self.dispatch().submit(&[used], |call| {
            // SAFETY: the word is aligned and ours to write, and its owner waits for the write.
            Ok(unsafe { call.context().driver().cuStreamWriteValue32(call.stream(), address, value, 0) }?)
        })
    }

    /// Makes later work on this stream wait for a view of one word to meet a condition. Later writes to
    /// the word do not wait for this, but the drop of its buffer does.
    ///
    /// Queue the write before the wait if you can. `cuda.h` warns that the driver does not see the order which a value
    /// sets up. It may put both streams in one hardware queue, and a write that comes after the wait then never runs. That
    /// always happens with `CUDA_DEVICE_MAX_CONNECTIONS=1`. A stream also takes only about 1,000 commands behind a wait
    /// before the driver blocks the caller.
    ///
    /// ```
    /// use cuda_params::{Context, WaitUntil};
    ///
    /// let ctx = Context::host()?;
    /// let (waiter, writer, mut flag) = (ctx.stream()?, ctx.stream()?, ctx.buffer::<u32>(1)?);
    /// writer.write_value(&mut flag, 1)?;
    /// waiter.wait_value(&flag, WaitUntil::AtLeast(1))?;
    /// waiter.synchronize()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`write_value`](Self::write_value), and [`Error::NotOwned`] for cudarc's memory.
    #[doc(alias("cuStreamWaitValue32"))]
    pub fn wait_value<'a>(
        &self,
        word: impl IntoView<'a, Element = u32, Space = Device>,
        until: WaitUntil,
    ) -> Result<(), Error> {
        let (address, used) = self.word(word.into_view().region(), Usage::Watch)?;
        // Another crate's tracking would make the write that ends the wait come after it.
        if let OrderedBy::Foreign(_) = used.ordered_by {
            return Err(Error::NotOwned);
        }
        let (value, comparison) = match until {
            WaitUntil::AtLeast(value) => (value, CU_STREAM_WAIT_VALUE_GEQ),
            WaitUntil::Equal(value) => (value, CU_STREAM_WAIT_VALUE_EQ),
            WaitUntil::AnyBit(value) => (value, CU_STREAM_WAIT_VALUE_AND),
        };
        // SAFETY: the word is aligned, and its owner keeps it alive until the wait is over.
        self.submit_wait(&[used], |driver, stream| unsafe {
            driver.cuStreamWaitValue32(stream, address, value, comparison.0)
        })
    }

    /// Has `wait` queue a wait that may last until the host has queued something else.
    pub(in crate::runtime) fn submit_wait(
        &self,
        uses: &[Use],
        wait: impl FnOnce(&Driver, CUstream) -> Result<(), DriverError>,
    ) -> Result<(), Error> {
        // A program that waits for something in each frame may leave no other moment for these.
        free_behind_stalls(self.context().as_raw());
        self.dispatch().submit(uses, |_| self.queue().enter(|queue| queue.wait(true, wait)))
    }

    fn word<'a>(&self, word: Region<'a>, usage: Usage) -> Result<(CUdeviceptr, Use<'a>), Error> {
        Rule::WrongCount.equal("element count", word.layout.extent().count()?, 1_u32)?;
        Rule::FillAlignment.multiple_of("address", word.base, size_of::<u32>())?;
        let used = Use::of(&word, usage);
        used.check_context(self.context())?;
        let is_managed = match used.object().map(|object| object.handle) {
            Some(Handle::Nothing) | None => self
                .context()
                .pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, word.device_ptr())?
                .is_some_and(|is| is != 0),
            Some(handle) => matches!(handle, Handle::Managed(_)),
        };
        if is_managed {
            return Err(Rule::ManagedWord.on("word").into());
        }
        Ok((word.device_ptr(), used))
    }
}
