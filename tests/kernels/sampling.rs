//! The host's side of `sampling.cu`.

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Kind {
    Index,
    D1,
    D2,
    D3,
    Layered1D,
    Layered2D,
    Cube,
    LayeredCube,
    Gather,
}

/// x, y, z, layer and level.
pub type Point = [f32; 5];
