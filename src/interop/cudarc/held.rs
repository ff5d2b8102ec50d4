//! Our textures, tensor maps and buffers as arguments of cudarc's launches.

use std::fmt;

use cudarc::driver::{DeviceRepr, LaunchArgs, PushKernelArg};

use crate::raw::CUtensorMap;
use crate::runtime::error::Error;
use crate::runtime::kernel::{KernelArg, Parameters};
use crate::runtime::submit::{ForeignWork, Stream};
use crate::violation::Rule;

/// The largest argument is a tensor map.
const WORDS: usize = size_of::<CUtensorMap>() / size_of::<u64>();

#[repr(transparent)]
struct Words([u64; WORDS]);

// SAFETY: they are plain numbers.
unsafe impl DeviceRepr for Words {}

/// An argument that is ready for a launch on the stream that [holds](Stream::hold) it. Pass `&held` to
/// cudarc's `arg`, and drop it after the launch, which is when its memory learns of the kernel.
#[must_use = "hold it across the launch"]
pub struct Held<'a> {
    words: Words,
    _launch: ForeignWork<'a>,
}

impl Stream {
    /// Orders this stream after the work that conflicts with a kernel's use of `argument`.
    ///
    /// The launch is sound only if it goes to this same stream, and the guard is dropped after it.
    ///
    /// # Errors
    /// [`Error::WrongContext`] as for a [launch](Self::launch). [`Error::Capturing`] if the stream is capturing. In a capture, use [`Recorder::hold`](crate::Recorder::hold).
    pub fn hold<'a>(&'a self, argument: impl KernelArg<'a>) -> Result<Held<'a>, Error> {
        let mut parameters = Parameters::default();
        let mut words = [0; WORDS];
        argument.push(&mut parameters);
        parameters.check_reach(self.context())?;
        Rule::OutOfRange.at_most(
            "argument size",
            size_of_val(parameters.words.as_slice()),
            size_of_val(&words),
        )?;
        words[..parameters.words.len()].copy_from_slice(&parameters.words);
        Ok(Held { words: Words(words), _launch: self.begin_foreign_work(parameters.uses)? })
    }
}

// SAFETY: it pushes the bytes of the value that `KernelArg` documents, and they outlive the launch.
unsafe impl<'a, 'b: 'a> PushKernelArg<&'b Held<'_>> for LaunchArgs<'a> {
    fn arg(&mut self, held: &'b Held<'_>) -> &mut Self {
        self.arg(&held.words)
    }
}

impl fmt::Debug for Held<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Held").finish_non_exhaustive()
    }
}
