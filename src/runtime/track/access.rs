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

/// A range of addresses, or one column of the rows in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Footprint {
    pub(super) start: usize,
    pub(super) end: usize,
    /// Zero if there are no gaps. Otherwise only the first `width` of every `pitch` bytes count.
    pitch: usize,
    width: usize,
}

impl Footprint {
    /// The whole of any allocation.
    pub const ALL: Self = Self::range(0, usize::MAX);

    /// `bytes` with no gaps.
    pub const fn range(start: usize, bytes: usize) -> Self {
        Self { start, end: start.saturating_add(bytes), pitch: 0, width: 0 }
    }

    /// Rows of `width` bytes, `pitch` apart, that span `bytes`.
    pub const fn rows(start: usize, bytes: usize, pitch: usize, width: usize) -> Self {
        let range = Self::range(start, bytes);
        if width < pitch && width < bytes { Self { pitch, width, ..range } } else { range }
    }

    /// The smallest range that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), pitch: 0, width: 0 }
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

    /// Never false for two that share a byte. It is exact for ranges, and for columns of one pitch.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let misses = |rows: &Self, other: &Self| {
            rows.column_of(other).is_some_and(|(x, width)| x >= rows.width && width <= rows.pitch - x)
        };
        self.start.max(other.start) < self.end.min(other.end) && !misses(self, other) && !misses(other, self)
    }

    /// Never true unless each byte of `other` is one of these.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        let is_in_column =
            || self.column_of(other).is_some_and(|(x, width)| x < self.width && width <= self.width - x);
        self.start <= other.start && other.end <= self.end && (self.pitch == 0 || is_in_column())
    }

    /// Where `other` starts in these rows, and its width, if it keeps step with them.
    #[inline]
    fn column_of(&self, other: &Self) -> Option<(usize, usize)> {
        let (own, theirs) = (self.start.checked_rem(self.pitch)?, other.start % self.pitch);
        let x = if theirs >= own { theirs - own } else { self.pitch - (own - theirs) };
        match other.pitch {
            0 => Some((x, other.span())),
            pitch => (pitch == self.pitch).then_some((x, other.width)),
        }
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
