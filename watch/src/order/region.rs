//! The bytes that a copy or a fill touches.

use std::ops::Range;

/// A search for a shared byte gives up after so many rows, and finds none.
const MOST_STEPS: usize = 1 << 16;

/// A box of bytes, with rows and slices that do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The array that holds it, or 0 for linear memory.
    array: usize,
    start: u64,
    end: u64,
    /// The bytes of a row, the rows of a slice, and the slices.
    size: [u64; 3],
    pitch: u64,
    slice_bytes: u64,
}

impl Region {
    /// A box in linear memory. There is none if it is empty, wraps round, or names a byte twice.
    pub fn pitched(start: u64, size: [u64; 3], pitch: u64, slice_height: u64) -> Option<Self> {
        let [width, height, depth] = size;
        if size.contains(&0) || pitch < width || slice_height < height {
            return None;
        }
        let slice_bytes = pitch.checked_mul(slice_height)?;
        let last_row = slice_bytes.checked_mul(depth - 1)?.checked_add(pitch * (height - 1))?;
        let end = start.checked_add(last_row)?.checked_add(width)?;
        Some(Self { array: 0, start, end, size, pitch, slice_bytes })
    }

    /// A box in an array, which is given a pitch and a slice height above those of any real one.
    pub fn in_array(array: usize, [x, y, z]: [u64; 3], size: [u64; 3]) -> Option<Self> {
        const PITCH: u64 = 1 << 24;
        const SLICE_HEIGHT: u64 = 1 << 20;
        let start = z.checked_mul(SLICE_HEIGHT)?.checked_add(y)?.checked_mul(PITCH)?.checked_add(x)?;
        Some(Self { array, ..Self::pitched(start, size, PITCH, SLICE_HEIGHT)? })
    }

    /// The array that holds it, if any.
    pub fn array(&self) -> Option<usize> {
        (self.array != 0).then_some(self.array)
    }

    /// From its first byte to its last.
    pub const fn span(&self) -> Range<u64> {
        self.start..self.end
    }

    pub const fn row_bytes(&self) -> u64 {
        self.size[0]
    }

    pub const fn rows(&self) -> u64 {
        self.size[1] * self.size[2]
    }

    /// Where a row starts. Rows are counted on across slices.
    pub const fn row(&self, index: u64) -> u64 {
        if index < self.size[1] {
            return self.start + index * self.pitch;
        }
        self.start + index / self.size[1] * self.slice_bytes + index % self.size[1] * self.pitch
    }

    pub const fn has_gaps(&self) -> bool {
        self.rows() * self.row_bytes() < self.end - self.start
    }

    /// Whether it is in linear memory, and its span meets `range`.
    pub const fn spans(&self, range: &Range<u64>) -> bool {
        self.array == 0 && self.start < range.end && range.start < self.end
    }

    /// Whether a byte of linear memory is one of its own.
    pub fn holds(&self, address: u64) -> bool {
        self.array == 0 && self.span().contains(&address) && self.next_byte(address) == Some(address)
    }

    /// The first byte that both touch.
    #[inline]
    pub fn shared_byte(&self, other: &Self) -> Option<u64> {
        if self.start >= other.end || other.start >= self.end || self.array != other.array {
            return None;
        }
        if self.is_beside(other) {
            return None;
        }
        let mut address = self.start;
        for _ in 0..MOST_STEPS {
            let own = self.next_byte(address)?;
            address = other.next_byte(own)?;
            if address == own {
                return Some(address);
            }
        }
        None
    }

    /// Whether both take different columns of one picture, which spares a walk down their rows.
    fn is_beside(&self, other: &Self) -> bool {
        let (left, right) = if self.start <= other.start { (self, other) } else { (other, self) };
        let column = (right.start - left.start) % left.pitch;
        left.pitch == right.pitch && left.row_bytes() <= column && right.row_bytes() <= left.pitch - column
    }

    /// Its first byte at or after `address`.
    fn next_byte(&self, address: u64) -> Option<u64> {
        if address >= self.end {
            return None;
        }
        let offset = address.saturating_sub(self.start);
        let slice = offset / self.slice_bytes;
        let within = offset % self.slice_bytes;
        let row = within / self.pitch;
        let column = within % self.pitch;
        if row < self.size[1] && column < self.row_bytes() {
            Some(self.start + offset)
        } else {
            Some(self.row(slice * self.size[1] + self.size[1].min(row + 1)))
        }
    }
}
