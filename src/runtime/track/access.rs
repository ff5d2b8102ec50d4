//! The bytes that a piece of work touches, and what it does with them.

/// What a piece of work does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    Write,
    /// Polls for a value that a later write will bring, so that write must not wait for it.
    Watch,
    /// Needs the memory to itself: frees it, or lends it as a mutable slice.
    Exclusive,
}

impl Usage {
    /// Whether this must come after an `earlier` use of the same bytes.
    pub const fn follows(self, earlier: Self) -> bool {
        matches!(
            (self, earlier),
            (Self::Exclusive, _) | (_, Self::Write | Self::Exclusive) | (Self::Write, Self::Read)
        )
    }
}

/// Of every `pitch` bytes from a footprint's start, only the first `width` count. A pitch of zero leaves no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Column {
    pitch: usize,
    width: usize,
}

/// A range of addresses, less the gaps between its rows and those between its slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Footprint {
    pub(super) start: usize,
    pub(super) end: usize,
    columns: [Column; 2],
}

const NO_GAPS: [Column; 2] = [Column { pitch: 0, width: 0 }; 2];

impl Footprint {
    /// The whole of any allocation.
    pub const ALL: Self = Self::range(0, usize::MAX);

    /// `bytes` with no gaps.
    pub const fn range(start: usize, bytes: usize) -> Self {
        Self { start, end: start.saturating_add(bytes), columns: NO_GAPS }
    }

    /// Only the first `width` of every `pitch` bytes. It keeps the gaps of the last two such calls.
    #[inline]
    pub const fn rows(self, pitch: usize, width: usize) -> Self {
        if width < pitch && width < self.span() {
            Self { columns: [Column { pitch, width }, self.columns[0]], ..self }
        } else {
            self
        }
    }

    /// The smallest range that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), columns: NO_GAPS }
    }

    /// The same bytes in memory that starts at `to`, where this lies in memory that starts at `from`.
    pub const fn moved(self, from: usize, to: usize) -> Self {
        Self {
            start: (self.start - from).saturating_add(to),
            end: (self.end - from).saturating_add(to),
            ..self
        }
    }

    pub const fn start(&self) -> usize {
        self.start
    }

    pub(super) const fn span(&self) -> usize {
        self.end - self.start
    }

    /// Never false for two that share a byte. It is exact for ranges, and for boxes of one volume.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let misses = |rows: &Self, other: &Self| {
            rows.places_of(other).any(|(own, x, width)| x >= own.width && width <= own.pitch - x)
        };
        self.start.max(other.start) < self.end.min(other.end) && !misses(self, other) && !misses(other, self)
    }

    /// Never true unless each byte of `other` is one of these.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.start <= other.start
            && other.end <= self.end
            && self.places_of(other).all(|(own, x, width)| x < own.width && width <= own.width - x)
    }

    /// Each column with gaps, where `other` starts in its rows, and how wide that is at most.
    #[inline]
    fn places_of(&self, other: &Self) -> impl Iterator<Item = (Column, usize, usize)> {
        self.columns.into_iter().take_while(|column| column.pitch != 0).map(move |column| {
            let own = self.start % column.pitch;
            let theirs = other.start % column.pitch;
            let x = if theirs >= own { theirs - own } else { column.pitch - (own - theirs) };
            let in_step = other
                .columns
                .iter()
                .filter(|theirs| theirs.pitch != 0 && theirs.pitch.is_multiple_of(column.pitch));
            (column, x, in_step.map(|theirs| theirs.width).min().unwrap_or(other.span()))
        })
    }
}

/// One use of one allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub usage: Usage,
    pub footprint: Footprint,
}

impl Access {
    pub const fn whole(usage: Usage) -> Self {
        Self { usage, footprint: Footprint::ALL }
    }

    /// Whether this must come after `earlier`.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.usage.follows(earlier.usage) && self.footprint.overlaps(&earlier.footprint)
    }

    /// Whether all that must come after `earlier` must come after this too.
    #[inline]
    pub fn replaces(&self, earlier: &Self) -> bool {
        (self.usage == earlier.usage || (self.usage, earlier.usage) == (Usage::Write, Usage::Read))
            && self.footprint.covers(&earlier.footprint)
    }
}
