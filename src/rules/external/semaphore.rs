//! The safe enum over the parameters of a semaphore's signal and wait, and their rules.

use crate::raw::*;
use crate::rules::{Found, Limits, Rules, check_by_rules, known, known_flags, reserved};
use crate::violation::{Rule, Violation};

/// What a signal sets an imported semaphore to, or what a wait waits for. A `u64` converts to a count.
///
/// ```
/// use cuda_params::{Rule, SemaphoreValue, raw};
///
/// let timeline = raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
/// let block = SemaphoreValue::Count(3).wait_params(timeline)?;
/// assert_eq!(SemaphoreValue::of_wait(&block, timeline), Ok(SemaphoreValue::Count(3)));
/// assert_eq!(SemaphoreValue::Binary.wait_params(timeline).unwrap_err().rule, Rule::SemaphoreKind);
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SemaphoreValue {
    /// A binary semaphore has no value. Queue each signal before the wait that it ends.
    Binary,
    /// The count of a timeline semaphore or a Direct3D fence. A wait ends at this count or above.
    Count(u64),
    /// The key of a Direct3D 11 keyed mutex. Untested on a driver.
    KeyedMutex {
        /// The key to acquire or release it with.
        key: u64,
        /// How long a wait may last. A signal ignores it.
        timeout_ms: u32,
    },
    /// The address of an `NvSciSyncFence`. Untested on a driver.
    NvSciSync(HostPtr),
}

impl From<u64> for SemaphoreValue {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl SemaphoreValue {
    /// What `block` waits for, on a semaphore of type `kind`.
    ///
    /// # Errors
    /// [`Rule::UnknownValue`] for an unknown type.
    pub fn of_wait(
        block: &CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<Self, Violation> {
        known("handle type", kind.0, kind.constant())?;
        let WaitValues { fence, nvSciSync, keyedMutex, .. } = block.params;
        Ok(match kind {
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD
            | CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32
            | CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT => Self::Binary,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX
            | CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX_KMT => {
                Self::KeyedMutex { key: keyedMutex.key.0, timeout_ms: keyedMutex.timeoutMs }
            }
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC => Self::NvSciSync(nvSciSync.fence()),
            _ => Self::Count(fence.value.0),
        })
    }

    /// What `block` sets a semaphore of type `kind` to.
    ///
    /// # Errors
    /// [`Rule::UnknownValue`] for an unknown type.
    pub fn of_signal(
        block: &CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<Self, Violation> {
        let SignalValues { fence, nvSciSync, keyedMutex: SignalKeyedMutex { key }, .. } = block.params;
        let params = WaitValues {
            fence,
            nvSciSync,
            keyedMutex: WaitKeyedMutex { key, ..Default::default() },
            ..Default::default()
        };
        Self::of_wait(&CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS { params, ..Default::default() }, kind)
    }

    /// The block that waits for this value, on a semaphore of type `kind`.
    ///
    /// # Errors
    /// [`Rule::SemaphoreKind`] if that type takes another kind of value.
    pub fn wait_params(
        self,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, Violation> {
        let mut block = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS::default();
        let WaitValues { fence, nvSciSync, keyedMutex, .. } = &mut block.params;
        match self {
            Self::Binary => {}
            Self::Count(count) => fence.value.0 = count,
            Self::KeyedMutex { key, timeout_ms } => {
                (keyedMutex.key.0, keyedMutex.timeoutMs) = (key, timeout_ms)
            }
            Self::NvSciSync(address) => *nvSciSync = address.into(),
        }
        if Self::of_wait(&block, kind)? == self {
            Ok(block)
        } else {
            Err(Rule::SemaphoreKind.with("the value", kind.0, 0_u32))
        }
    }

    /// The block that sets a semaphore of type `kind` to this value.
    ///
    /// # Errors
    /// [`Rule::SemaphoreKind`] if that type takes another kind of value.
    pub fn signal_params(
        self,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, Violation> {
        let WaitValues { fence, nvSciSync, keyedMutex: WaitKeyedMutex { key, .. }, .. } =
            self.wait_params(kind)?.params;
        let params =
            SignalValues { fence, nvSciSync, keyedMutex: SignalKeyedMutex { key }, ..Default::default() };
        Ok(CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS { params, ..Default::default() })
    }
}

macro_rules! parameter_rules {
    ($($block:ident: $flags:ident;)*) => {$(
        check_by_rules!($block);

        impl Rules for $block {
            fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
                found.note(known_flags("flags", self.flags.bits(), $flags::all().bits(), 0))?;
                found.note(reserved("params.reserved", &self.params.reserved))?;
                reserved("reserved", &self.reserved)
            }
        }
    )*};
}

parameter_rules! {
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS: SemaphoreSignalFlags;
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS: SemaphoreWaitFlags;
}
