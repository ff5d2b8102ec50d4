//! Tiles of a picture, and the check of their bytes.

use crate::common::Outcome;

/// The first `count` tiles of a packed picture, in row order. Widths are in bytes.
pub struct Tiling {
    pub picture: (usize, usize),
    pub tile: (usize, usize),
    pub count: usize,
}

impl Tiling {
    pub const fn bytes(&self) -> usize {
        self.tile.0 * self.tile.1 * self.count
    }

    /// The extent of the tiles, one behind the other.
    pub const fn stack(&self) -> (usize, usize, usize) {
        (self.tile.0, self.tile.1, self.count)
    }

    #[inline]
    pub fn origins(&self) -> impl Iterator<Item = (usize, usize)> {
        let across = self.picture.0 / self.tile.0;
        (0..self.count).map(move |tile| (tile % across * self.tile.0, tile / across * self.tile.1))
    }

    /// Fails unless the picture and the stack hold the same tiles.
    pub fn check(&self, route: &str, picture: &[u8], stack: &[u8]) -> Outcome {
        let starts =
            self.origins().flat_map(|(x, y)| (y..y + self.tile.1).map(move |y| y * self.picture.0 + x));
        let rows = stack[..self.bytes()].chunks(self.tile.0);
        let is_right = starts.zip(rows).all(|(start, row)| picture[start..].starts_with(row));
        if is_right { Ok(()) } else { Err(format!("{} tiles {route} gave wrong bytes", self.count).into()) }
    }
}
