//! A block as a finding shows it.

use std::fmt;

use super::block::{Block, TensorMap};
use super::ends::RawEnd;

/// A report shows so many members of a batch.
const SHOWN_MEMBERS: usize = 4;

impl fmt::Display for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flat(block) => {
                let [source, destination] = RawEnd::both(&(*block).into()).map(|end| end.base);
                write!(f, "dst: {destination:#x}, src: {source:#x}, ByteCount: {}", block.WidthInBytes)
            }
            Self::Signals(blocks) => write!(f, "{:?}", &blocks[..blocks.len().min(SHOWN_MEMBERS)]),
            Self::Waits(blocks) => write!(f, "{:?}", &blocks[..blocks.len().min(SHOWN_MEMBERS)]),
            Self::Copy2D(block) => write!(f, "{block:?}"),
            Self::Copy3D(block) => write!(f, "{block:?}"),
            Self::Peer(block) => write!(f, "{block:?}"),
            Self::Member(block) => write!(f, "{block:?}"),
            Self::Fill(block) => write!(f, "{block:?}"),
            Self::Array2D(block) => write!(f, "{block:?}"),
            Self::Array3D(block) => write!(f, "{block:?}"),
            Self::Surface(block) => write!(f, "{block:?}"),
            Self::TensorMap(TensorMap::Tiled(block)) => write!(f, "{block:?}"),
            Self::TensorMap(TensorMap::Im2col(block)) => write!(f, "{block:?}"),
            Self::TensorMap(TensorMap::Wide(block)) => write!(f, "{block:?}"),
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
