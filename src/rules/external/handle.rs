//! The safe enum over the unions of the two handle descriptors, and their rules.

use crate::raw::*;
use crate::rules::{Found, Limits, Rules, check_by_rules, known_flags, reserved};
use crate::violation::{Rule, Violation};

/// The live arm of a memory's or a semaphore's handle descriptor. Like the mirror, it is inert data: it owns and
/// closes nothing. The Windows and NvSci arms follow the header, and are untested on a driver.
///
/// ```
/// use cuda_params::{ExternalHandle, raw};
///
/// let block = ExternalHandle::Fd(7).semaphore_desc(raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD)?;
/// assert_eq!(ExternalHandle::try_from(&block), Ok(ExternalHandle::Fd(7)));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExternalHandle {
    /// A file descriptor.
    Fd(i32),
    /// A Windows handle, or the name of a Windows object.
    Win32(Win32Handle),
    /// An `NvSciBufObj` or an `NvSciSyncObj`.
    NvSci(HostPtr),
}

/// The kind of handle that a handle type takes.
#[derive(Clone, Copy)]
enum Arm {
    Fd,
    Nt,
    Kmt,
    NvSci,
}

impl Arm {
    fn of_memory(kind: CUexternalMemoryHandleType) -> Result<Self, Violation> {
        Ok(match kind {
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD | CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD => Self::Fd,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT
            | CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT => Self::Kmt,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF => Self::NvSci,
            _ => crate::rules::known(TYPE, kind.0, kind.constant()).map(|()| Self::Nt)?,
        })
    }

    fn of_semaphore(kind: CUexternalSemaphoreHandleType) -> Result<Self, Violation> {
        Ok(match kind {
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD
            | CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD => Self::Fd,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT
            | CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX_KMT => Self::Kmt,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC => Self::NvSci,
            _ => crate::rules::known(TYPE, kind.0, kind.constant()).map(|()| Self::Nt)?,
        })
    }

    /// Both unions lay their arms out alike, and `win32` spans them all.
    fn read(self, words: Win32Handle) -> ExternalHandle {
        match self {
            Self::Fd => ExternalHandle::Fd(ExternalMemoryUnion::from(words).fd()),
            Self::Nt | Self::Kmt => ExternalHandle::Win32(words),
            Self::NvSci => ExternalHandle::NvSci(words.handle),
        }
    }

    fn check(self, kind: u32, handle: ExternalHandle) -> Result<(), Violation> {
        match (self, handle) {
            (Self::Fd, ExternalHandle::Fd(fd)) if fd < 0 => Err(Rule::NegativeFd.with("fd", fd, 0_u32)),
            (Self::Fd, ExternalHandle::Fd(_)) => Ok(()),
            (Self::Nt, ExternalHandle::Win32(Win32Handle { handle, name }))
                if (handle.0 == 0) == (name.0 == 0) =>
            {
                Err(Rule::HandleOrName.on("handle and name"))
            }
            (Self::Nt, ExternalHandle::Win32(_)) => Ok(()),
            (Self::Kmt, ExternalHandle::Win32(Win32Handle { handle, name })) => {
                Rule::NamedKmtHandle.equal("name", name.0, 0_u32)?;
                Rule::NullAddress.at_least("handle", handle.0, 1_u32)
            }
            (Self::NvSci, ExternalHandle::NvSci(object)) => {
                Rule::NullAddress.at_least("handle", object.0, 1_u32)
            }
            _ => Err(Rule::HandleKind.with(TYPE, kind, 0_u32)),
        }
    }
}

const TYPE: &str = "handle type";

impl ExternalHandle {
    /// The checked descriptor that imports this handle as a semaphore of type `kind`.
    ///
    /// # Errors
    /// [`Rule::HandleKind`] if the type takes another kind of handle. [`Rule::NegativeFd`], [`Rule::HandleOrName`],
    /// [`Rule::NamedKmtHandle`] and [`Rule::NullAddress`] for a handle that names nothing.
    pub fn semaphore_desc(
        self,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC, Violation> {
        Arm::of_semaphore(kind)?.check(kind.0, self)?;
        Ok(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            r#type: kind,
            handle: self.words().into(),
            ..Default::default()
        })
    }

    /// The union of a memory's descriptor, if `kind` takes this handle.
    pub(crate) fn for_memory(
        self,
        kind: CUexternalMemoryHandleType,
    ) -> Result<ExternalMemoryUnion, Violation> {
        Arm::of_memory(kind)?.check(kind.0, self).map(|()| self.words().into())
    }

    fn words(self) -> Win32Handle {
        match self {
            Self::Fd(fd) => ExternalMemoryUnion::from(fd).win32(),
            Self::Win32(words) => words,
            Self::NvSci(object) => ExternalMemoryUnion::from(object).win32(),
        }
    }
}

/// Reads the live arm. An unknown handle type is an error.
impl TryFrom<&CUDA_EXTERNAL_MEMORY_HANDLE_DESC> for ExternalHandle {
    type Error = Violation;

    fn try_from(block: &CUDA_EXTERNAL_MEMORY_HANDLE_DESC) -> Result<Self, Violation> {
        Ok(Arm::of_memory(block.r#type)?.read(block.handle.win32()))
    }
}

/// Reads the live arm. An unknown handle type is an error.
impl TryFrom<&CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC> for ExternalHandle {
    type Error = Violation;

    fn try_from(block: &CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC) -> Result<Self, Violation> {
        Ok(Arm::of_semaphore(block.r#type)?.read(block.handle.win32()))
    }
}

check_by_rules!(CUDA_EXTERNAL_MEMORY_HANDLE_DESC, CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC);

impl Rules for CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.keep(ExternalHandle::try_from(self).and_then(|handle| handle.for_memory(self.r#type)))?;
        found.note(Rule::ZeroSize.at_least("size", self.size.0, 1_u32))?;
        found.note(known_flags("flags", self.flags.bits(), ExternalMemoryFlags::all().bits(), 0))?;
        if self.r#type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD {
            found.note(Rule::ImportKind.equal("the flags field of a DMA-BUF", self.flags.bits(), 0_u32))?;
        }
        let is_resource = matches!(
            self.r#type,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE
                | CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE
                | CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT
        );
        if is_resource && !self.flags.contains(ExternalMemoryFlags::DEDICATED) {
            found.note(Err(Rule::NeedsDedicated.with(TYPE, self.r#type.0, 0_u32)))?;
        }
        reserved("reserved", &self.reserved)
    }
}

impl Rules for CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.keep(ExternalHandle::try_from(self).and_then(|handle| handle.semaphore_desc(self.r#type)))?;
        found.note(known_flags("flags", self.flags, 0, 0))?;
        reserved("reserved", &self.reserved)
    }
}
