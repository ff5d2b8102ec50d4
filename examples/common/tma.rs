//! The host's side of `kernels/tma.cu`.

use bytemuck::{Pod, Zeroable};
use cuda_params::{BoxLayout, Grid};

/// Which box to move.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    pub rank: u32,
    pub is_im2col: u32,
    pub corner: [i32; 5],
    pub offsets: [u32; 3],
    pub barrier_bytes: u32,
    /// Where in the tile the box starts.
    pub start: u32,
    pub tile_bytes: u32,
}

impl Request {
    /// For a tile that is just the box. Only an im2col map has `offsets`.
    pub fn new(layout: &BoxLayout, corner: &[i32], offsets: &[u16]) -> Self {
        Self {
            rank: corner.len() as u32,
            is_im2col: (!offsets.is_empty()).into(),
            corner: std::array::from_fn(|axis| corner.get(axis).copied().unwrap_or(0)),
            offsets: std::array::from_fn(|axis| offsets.get(axis).copied().unwrap_or(0).into()),
            barrier_bytes: layout.barrier_bytes() as u32,
            start: 0,
            tile_bytes: layout.shared_bytes() as u32,
        }
    }

    pub fn grid(&self) -> Grid {
        Grid::new(1, 256).shared_bytes(self.tile_bytes as usize)
    }
}
