//! Everything that a call on an owner can fail with.

use crate::driver::DriverError;
use crate::raw::*;
use crate::view::ForeignError;
use crate::violation::{Rule, Side, Violation};

/// After these faults, the header says, the context takes no more work. They are sticky: every later call
/// gives the same code.
const FAULTS: [CUresult; 13] = [
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_CONTAINED,
    CUDA_ERROR_EXTERNAL_DEVICE,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUDA_ERROR_TENSOR_MEMORY_LEAK,
];

/// The context is gone: the process is exiting, this is a forked child, or someone destroyed it.
const ENDINGS: [CUresult; 3] =
    [CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_NOT_INITIALIZED, CUDA_ERROR_CONTEXT_IS_DESTROYED];

/// Why a call failed.
///
/// Any call that reaches the driver can give [`Error::Driver`], so the methods list only their other errors.
///
/// ```
/// use cuda_params::{Context, Rule};
///
/// let error = Context::host()?.copy(&[0_u8; 8], &mut [0_u8; 7]).unwrap_err();
/// assert_eq!((error.rule(), error.code()), (Some(Rule::BufferTooShort), None));
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks a rule. No byte has moved.
    #[error(transparent)]
    Refused(#[from] Violation),
    /// The driver is missing or failed.
    #[error(transparent)]
    Driver(#[from] DriverError),
    /// There is no such device.
    #[error("there is no CUDA device {ordinal}: the driver sees {count}")]
    NoDevice {
        /// The device that was asked for.
        ordinal: usize,
        /// The number of devices.
        count: usize,
    },
    /// The driver would not tell an attribute of a device.
    #[error("cannot read {attribute:?}: {cause}")]
    Attribute {
        /// The attribute.
        attribute: CUdevice_attribute,
        /// The driver's answer.
        cause: DriverError,
    },
    /// Memory of the host back end met a GPU context, or the reverse.
    #[error("the host back end and a GPU cannot share memory or events; copy through a slice")]
    WrongBackend,
    /// The call works within one context only.
    #[error("the {0} belongs to another context; make it in this one")]
    WrongContext(&'static str),
    /// The stream is being captured into a graph, whose launches no wait of ours could cover. For a blocking
    /// call, that is a stream which the memory's owner uses. The capture is unharmed.
    #[error(
        "the stream is capturing; use `Stream::queue_or_capture` or `add_to_capture`, and for borrowed or pinned memory their `_unchecked` forms"
    )]
    Capturing,
    /// There is no capture to add work to.
    #[error(
        "the stream is not capturing, or its capture has failed; begin one first, or use `Context::graph`"
    )]
    NotCapturing,
    /// A replay, which the crate does not see, could meet a slice of this memory.
    #[error(
        "a replay could use this pinned or managed buffer while it is lent as a slice; see `Stream::add_to_capture_unchecked`"
    )]
    HostVisibleInCapture,
    /// The node was made by another graph's builder.
    #[error("the node belongs to another graph")]
    WrongGraph,
    /// A scope on the per-thread stream was used from another thread, whose work it would not wait for.
    #[error("CU_STREAM_PER_THREAD is another stream on each thread; open a scope on this one")]
    PerThreadStream,
    /// Another crate tracks the memory, and only on its own streams.
    #[error("cudarc's memory can be queued on only by streams of its own context; use `Stream::from_cudarc`")]
    ForeignStream,
    /// The memory is only borrowed, so nothing can keep it alive.
    #[error(
        "the memory is borrowed and cannot be kept alive; take it over with `from_raw` or `take_cudarc`, or copy it into a buffer. In a capture, the `_unchecked` calls take borrowed device memory"
    )]
    NotOwned,
    /// The graph does not own this pinned or managed buffer.
    #[error(
        "the graph does not own this pinned or managed buffer; hand it over with `GraphBuilder::own` or `Graph::own`"
    )]
    NotInGraph,
    /// The host may not touch managed memory while this device is busy.
    #[error(
        "this device lacks CONCURRENT_MANAGED_ACCESS, so managed memory gives no slices; copy it instead"
    )]
    NoConcurrentManagedAccess,
    /// The host back end was asked to load a kernel.
    #[error("the host back end runs no kernels; use `Context::new` for a GPU")]
    NoKernels,
    /// The driver refused a module.
    #[error("{cause}: {log}")]
    Module {
        /// The driver's answer.
        cause: DriverError,
        /// What its compiler said.
        log: String,
    },
    /// The module has no such kernel.
    #[error("the module has no kernel named {0:?}; declare it `extern \"C\"`")]
    NoKernel(String),
    /// The kernel's PTX declares a parameter in a form that the crate cannot read, so no launch could be checked.
    #[error(
        "cannot read the parameters of the kernel {0:?}; give each a plain type, and a number as an array's length"
    )]
    UnreadableParameters(String),
    /// A launch has fewer arguments than the kernel has parameters.
    #[error("argument {number} is missing: the kernel takes {count}")]
    MissingArgument {
        /// The first argument that is missing, counted from 1.
        number: usize,
        /// How many parameters the kernel has.
        count: usize,
    },
    /// A launch has more arguments than the kernel has parameters.
    #[error("argument {} is one too many: the kernel takes {count}", count.saturating_add(1))]
    ExtraArgument {
        /// How many parameters the kernel has.
        count: usize,
    },
    /// An argument has another size than the kernel's parameter. A literal such as `2.0` is an `f64` unless it says `2.0_f32`.
    #[error("argument {number} has {given_bytes} B, but the kernel takes {declared_bytes} B there")]
    ArgumentSize {
        /// The argument, counted from 1.
        number: usize,
        /// The argument's size.
        given_bytes: usize,
        /// The parameter's size.
        declared_bytes: usize,
    },
    /// An argument is an integer where the kernel's PTX declares a float, or the reverse.
    #[error("argument {number} is {}", if *is_float {
        "a float, but the kernel takes an integer or an address there"
    } else {
        "an integer, but the kernel takes a float there"
    })]
    ArgumentKind {
        /// The argument, counted from 1.
        number: usize,
        /// Whether the argument is a float.
        is_float: bool,
    },
    /// The time between two events would be negative.
    #[error("the event was reached before the one that it is timed from; swap them")]
    EventsReversed,
    /// The ends of a strided copy differ in shape. Its [`rule`](Self::rule) is [`Rule::ExtentMismatch`].
    #[error(
        "the source has the shape {src:?}, but the destination {dst:?}; permute, slice or reshape one to match. A buffer of extent (width, height, depth) has the shape [depth, height, width]"
    )]
    ShapeMismatch {
        /// The source's shape, outermost axis first.
        src: Vec<usize>,
        /// The destination's shape.
        dst: Vec<usize>,
    },
    /// An index of a [selection](crate::StridedBase::select) is out of range. If it lay in a slice, no byte has moved. If it was
    /// read when the copy ran, its position was skipped and the rest was copied. Of several, this is any one.
    #[error("the index at place {place} of the {side}'s list is {value}, outside {}", length.map_or_else(
        || "its axis".into(),
        |length| format!("an axis of length {length}"),
    ))]
    BadIndex {
        /// The end whose list it is in.
        side: Side,
        /// Its place in that list, counted from 0.
        place: usize,
        /// The index.
        value: i128,
        /// The length of the axis. A kernel does not report one of 2^28 or more.
        length: Option<usize>,
    },
    /// A slice of indices names a destination twice, or also as a source. No byte has moved.
    #[error(
        "the index at place {place} of the destination's list is {value}, and so is that at place {} of the {}'s; name a destination only once",
        other.1, other.0
    )]
    RepeatedIndex {
        /// Its place in the destination's list, counted from 0.
        place: usize,
        /// The index.
        value: u64,
        /// The list that names it again, and its place there.
        other: (Side, usize),
    },
    /// No kernel can read the indices, and the host cannot wait for them.
    #[error(
        "in a graph, or behind a wait for a value, only a kernel can read indices that are not in a slice; keep kernels on, and the indices in this context"
    )]
    UnreadableIndices,
    /// A graph or a capture still holds the memory.
    #[error("a graph still holds the memory; drop the graph first")]
    StillHeld,
    /// The call needs a moment at which no stream of the context waits for a value or a semaphore, and none came.
    #[error(
        "{0}, since some stream has been waiting for a value or a semaphore all the while; let those waits end"
    )]
    Stalled(&'static str),
    /// The operating system refused a file descriptor or a thread.
    #[error("cannot {action}: {cause}")]
    System {
        /// What the crate asked for.
        action: &'static str,
        /// The system's answer.
        cause: std::io::ErrorKind,
    },
    /// The host could not allocate memory.
    #[error("the host cannot allocate {0} B")]
    OutOfHostMemory(usize),
}

/// The error of a call that takes a value over, with that value handed back. `?` turns it into its [`Error`].
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let pixels = match ctx.register(vec![0_u8; 4096]) {
///     Ok(registered) => registered.into_inner()?,
///     Err(rejected) => rejected.value, // still usable, as pageable memory
/// };
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Rejected<T> {
    /// Why the call failed.
    pub error: Error,
    /// The value, as it was.
    pub value: T,
}

impl<T> std::fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rejected").field("error", &self.error).finish_non_exhaustive()
    }
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.error
    }
}

impl From<ForeignError> for Error {
    fn from(error: ForeignError) -> Self {
        match error {
            ForeignError::NotItsStream => Self::ForeignStream,
            ForeignError::Capturing => Self::Capturing,
            ForeignError::Failed(code) => {
                DriverError::Call { function: "cudarc's event tracking", code }.into()
            }
        }
    }
}

impl Error {
    /// The driver's result code, if a call of the driver failed.
    pub fn code(&self) -> Option<CUresult> {
        match self {
            Self::Driver(cause) | Self::Attribute { cause, .. } | Self::Module { cause, .. } => cause.code(),
            _ => None,
        }
    }

    /// Whether the context will never take work again.
    pub(crate) fn is_fatal(&self) -> bool {
        self.is_fault() || self.code().is_some_and(|code| ENDINGS.contains(&code))
    }

    /// Whether a fault killed the context. Copies that were queued on its other streams may still be running.
    pub(crate) fn is_fault(&self) -> bool {
        self.code().is_some_and(|code| FAULTS.contains(&code))
    }

    /// The rule that was broken, if that is why the call failed.
    pub const fn rule(&self) -> Option<Rule> {
        match self {
            Self::Refused(violation) => Some(violation.rule),
            Self::ShapeMismatch { .. } => Some(Rule::ExtentMismatch),
            Self::BadIndex { .. } => Some(Rule::BadIndex),
            Self::RepeatedIndex { .. } => Some(Rule::RepeatedIndex),
            _ => None,
        }
    }
}
