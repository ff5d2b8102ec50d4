//! What one call gives the driver.

use std::fmt;

use cuda_params::raw::*;
use cuda_params::{ArrayInfo, Check, Context, Error, Limits, Violation, check_surface, check_texture};

/// A report shows so many members of a batch.
const SHOWN_MEMBERS: usize = 4;

pub enum Block<'a> {
    Copy2D(CUDA_MEMCPY2D),
    Copy3D(CUDA_MEMCPY3D),
    Peer(CUDA_MEMCPY3D_PEER),
    Member(CUDA_MEMCPY3D_BATCH_OP),
    Batch(&'a [CUDA_MEMCPY3D_BATCH_OP], CUstream),
    Fill(CUDA_MEMSET_NODE_PARAMS),
    Pitched { width_bytes: usize, height: usize, element_bytes: u32 },
    Array2D(CUDA_ARRAY_DESCRIPTOR),
    Array3D(CUDA_ARRAY3D_DESCRIPTOR),
    Mipmap(CUDA_ARRAY3D_DESCRIPTOR, u32),
    Texture(CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, Option<CUDA_RESOURCE_VIEW_DESC>),
    Surface(CUDA_RESOURCE_DESC),
    Tiled(TensorMapTiledArgs),
    Im2col(TensorMapIm2colArgs),
    Wide(TensorMapIm2colWideArgs),
    Import(CUDA_EXTERNAL_MEMORY_HANDLE_DESC),
    ImportedBuffer(CUDA_EXTERNAL_MEMORY_BUFFER_DESC),
    ImportedImage(CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC),
    Semaphore(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC),
}

fn by_its_own_rules(block: &impl Check, limits: &Limits) -> Vec<Violation> {
    let mut findings = Vec::new();
    block.findings(limits, &mut |finding| findings.push(finding));
    findings
}

impl Block<'_> {
    pub const fn moves_memory(&self) -> bool {
        matches!(
            self,
            Self::Copy2D(_)
                | Self::Copy3D(_)
                | Self::Peer(_)
                | Self::Member(_)
                | Self::Batch(..)
                | Self::Fill(_)
        )
    }

    /// With no context, or one that does not answer, only the rules that hold on any device apply.
    ///
    /// # Safety
    /// Each array handle that the block selects is null or alive.
    pub unsafe fn findings(&self, context: Option<&Context>) -> Vec<Violation> {
        let (any, first) =
            (&Limits::ANY_DEVICE, |verdict: Result<(), Violation>| Vec::from_iter(verdict.err()));
        let limits = context.map_or(any, Context::limits);
        macro_rules! ask {
            ($block:expr) => {
                ask!(findings($block), by_its_own_rules($block, any))
            };
            ($method:ident($($argument:expr),*), $otherwise:expr) => {
                // SAFETY: the caller's promise.
                context.and_then(|context| unsafe { context.$method($($argument),*) }.ok()).unwrap_or_else(|| $otherwise)
            };
        }
        match self {
            Self::Copy2D(block) => ask!(block),
            Self::Copy3D(block) => ask!(block),
            Self::Peer(block) => ask!(block),
            Self::Member(block) => ask!(block),
            Self::Fill(block) => ask!(block),
            Self::Array2D(block) => ask!(block),
            Self::Array3D(block) => ask!(block),
            Self::Tiled(block) => ask!(block),
            Self::Im2col(block) => ask!(block),
            Self::Wide(block) => ask!(block),
            Self::Import(block) => by_its_own_rules(block, limits),
            Self::ImportedBuffer(block) => by_its_own_rules(block, limits),
            Self::ImportedImage(block) => by_its_own_rules(block, limits),
            Self::Semaphore(block) => by_its_own_rules(block, limits),
            Self::Batch(members, stream) => {
                ask!(
                    batch_findings(members, *stream),
                    first(members.iter().try_for_each(|member| member.check(any)))
                )
            }
            Self::Texture(resource, texture, view) => ask!(
                texture_findings(resource, texture, view.as_ref()),
                first(check_texture(resource, texture, view.as_ref(), None, any))
            ),
            Self::Surface(resource) => {
                ask!(surface_findings(resource), first(check_surface(resource, None, any)))
            }
            Self::Mipmap(descriptor, levels) => match ArrayInfo::new(descriptor, Some(*levels)) {
                Ok(array) => by_its_own_rules(&array, limits),
                Err(finding) => vec![finding],
            },
            &Self::Pitched { width_bytes, height, element_bytes } => {
                match context.map(|context| context.explain_pitched(width_bytes, height, element_bytes)) {
                    Some(Err(Error::Refused(finding))) => vec![finding],
                    _ => Vec::new(),
                }
            }
        }
    }
}

impl fmt::Display for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Copy2D(block) => write!(f, "{block:?}"),
            Self::Copy3D(block) => write!(f, "{block:?}"),
            Self::Peer(block) => write!(f, "{block:?}"),
            Self::Member(block) => write!(f, "{block:?}"),
            Self::Fill(block) => write!(f, "{block:?}"),
            Self::Array2D(block) => write!(f, "{block:?}"),
            Self::Array3D(block) => write!(f, "{block:?}"),
            Self::Surface(block) => write!(f, "{block:?}"),
            Self::Tiled(block) => write!(f, "{block:?}"),
            Self::Im2col(block) => write!(f, "{block:?}"),
            Self::Wide(block) => write!(f, "{block:?}"),
            Self::Import(block) => write!(f, "{block:?}"),
            Self::ImportedBuffer(block) => write!(f, "{block:?}"),
            Self::ImportedImage(block) => write!(f, "{block:?}"),
            Self::Semaphore(block) => write!(f, "{block:?}"),
            Self::Batch(members, _) => {
                write!(
                    f,
                    "{} members, which start with {:?}",
                    members.len(),
                    &members[..members.len().min(SHOWN_MEMBERS)]
                )
            }
            Self::Pitched { width_bytes, height, element_bytes } => {
                write!(f, "WidthInBytes: {width_bytes}, Height: {height}, ElementSizeBytes: {element_bytes}")
            }
            Self::Mipmap(descriptor, levels) => write!(f, "{descriptor:?}, numMipmapLevels: {levels}"),
            Self::Texture(resource, texture, view) => {
                write!(f, "{resource:?}, {texture:?}")?;
                view.iter().try_for_each(|view| write!(f, ", {view:?}"))
            }
        }
    }
}
