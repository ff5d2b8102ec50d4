//! What one call gives the driver.

use std::borrow::Cow;

use cuda_params::raw::*;
use cuda_params::{
    ArrayInfo, BatchArgs, Check, Context, Limits, PitchedArgs, SurfaceArgs, TextureArgs, Violation,
};

#[derive(Clone, Copy)]
pub enum TensorMap {
    Tiled(TensorMapTiledArgs),
    Im2col(TensorMapIm2colArgs),
    Wide(TensorMapIm2colWideArgs),
}

impl TensorMap {
    pub const fn with_address(mut self, address: CUdeviceptr) -> Self {
        match &mut self {
            Self::Tiled(args) => args.globalAddress = address,
            Self::Im2col(args) | Self::Wide(TensorMapIm2colWideArgs { args, .. }) => {
                args.globalAddress = address
            }
        }
        self
    }
}

pub enum Block<'a> {
    /// The arguments of a 1D copy, as a box of one row.
    Flat(CUDA_MEMCPY2D),
    Copy2D(CUDA_MEMCPY2D),
    Copy3D(CUDA_MEMCPY3D),
    Peer(CUDA_MEMCPY3D_PEER),
    Member(CUDA_MEMCPY3D_BATCH_OP),
    Batch(Cow<'a, [CUDA_MEMCPY3D_BATCH_OP]>, CUstream),
    Fill(CUDA_MEMSET_NODE_PARAMS),
    Pitched {
        width_bytes: usize,
        height: usize,
        element_bytes: u32,
    },
    Array2D(CUDA_ARRAY_DESCRIPTOR),
    Array3D(CUDA_ARRAY3D_DESCRIPTOR),
    Mipmap(CUDA_ARRAY3D_DESCRIPTOR, u32),
    Texture(CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, Option<CUDA_RESOURCE_VIEW_DESC>),
    Surface(CUDA_RESOURCE_DESC),
    TensorMap(TensorMap),
    Import(CUDA_EXTERNAL_MEMORY_HANDLE_DESC),
    ImportedBuffer(CUDA_EXTERNAL_MEMORY_BUFFER_DESC),
    ImportedImage(CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC),
    Semaphore(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC),
    Signals(&'a [CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS]),
    Waits(&'a [CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS]),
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
            Self::Flat(_)
                | Self::Copy2D(_)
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
        let any = &Limits::ANY_DEVICE;
        let limits = context.map_or(any, Context::limits);
        macro_rules! ask {
            ($block:expr) => {
                ask!($block, by_its_own_rules($block, any))
            };
            ($block:expr, $otherwise:expr) => {{
                // SAFETY: the block's arrays are null or alive.
                let known = context.and_then(|context| unsafe { context.findings($block) }.ok());
                known.unwrap_or_else(|| $otherwise)
            }};
        }
        match self {
            Self::Flat(block) | Self::Copy2D(block) => ask!(block),
            Self::Copy3D(block) => ask!(block),
            Self::Peer(block) => ask!(block),
            Self::Member(block) => ask!(block),
            Self::Fill(block) => ask!(block),
            Self::Array2D(block) => ask!(block),
            Self::Array3D(block) => ask!(block),
            Self::TensorMap(TensorMap::Tiled(block)) => ask!(block),
            Self::TensorMap(TensorMap::Im2col(block)) => ask!(block),
            Self::TensorMap(TensorMap::Wide(block)) => ask!(block),
            Self::Import(block) => by_its_own_rules(block, limits),
            Self::ImportedBuffer(block) => by_its_own_rules(block, limits),
            Self::ImportedImage(block) => by_its_own_rules(block, limits),
            Self::Semaphore(block) => by_its_own_rules(block, limits),
            Self::Signals(blocks) => {
                blocks.iter().flat_map(|block| by_its_own_rules(block, limits)).collect()
            }
            Self::Waits(blocks) => blocks.iter().flat_map(|block| by_its_own_rules(block, limits)).collect(),
            Self::Batch(members, stream) => ask!(
                &BatchArgs { members, stream: *stream },
                members.iter().flat_map(|member| by_its_own_rules(member, any)).collect()
            ),
            Self::Texture(resource, texture, view) => {
                ask!(&TextureArgs { resource, texture, view: view.as_ref() })
            }
            Self::Surface(resource) => ask!(&SurfaceArgs { resource }),
            Self::Mipmap(descriptor, levels) => match ArrayInfo::new(descriptor, Some(*levels)) {
                Ok(array) => by_its_own_rules(&array, limits),
                Err(finding) => vec![finding],
            },
            &Self::Pitched { width_bytes, height, element_bytes } => {
                by_its_own_rules(&PitchedArgs { width_bytes, height, element_bytes }, limits)
            }
        }
    }
}
