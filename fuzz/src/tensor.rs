//! The reference for a strided view, in elements and in arithmetic that cannot overflow.

pub const MOST_AXES: usize = 16;

#[derive(Clone, Debug)]
pub struct Tensor {
    pub first: i128,
    /// The length and the stride of each axis, outermost first.
    pub axes: Vec<(usize, i128)>,
}

impl Tensor {
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.0).collect()
    }

    pub fn count(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.0))
    }

    /// The place of each element, in row-major order.
    pub fn places(&self) -> Vec<i128> {
        if self.count() == 0 {
            return Vec::new();
        }
        self.axes.iter().fold(vec![self.first], |outer, &(length, stride)| {
            outer.iter().flat_map(|start| (0..length as i128).map(move |i| start + i * stride)).collect()
        })
    }

    /// Whether a view of it can be made over `room` elements of this size.
    pub fn fits(&self, element_bytes: usize, room: usize) -> bool {
        let mut lowest = self.first;
        let mut end = self.first + i128::from(self.count() > 0);
        for &(length, stride) in self.axes.iter().filter(|_| self.count() > 0) {
            let side = if stride < 0 { &mut lowest } else { &mut end };
            *side = side.saturating_add((length as i128 - 1).saturating_mul(stride));
        }
        self.axes.len() <= MOST_AXES
            && self.count().saturating_mul(element_bytes) <= isize::MAX as usize
            && lowest >= 0
            && end <= room as i128
    }

    /// Whether each stride steps over all the axes with smaller ones, as a mutable view's must.
    pub fn is_nested(&self) -> bool {
        let long = || self.axes.iter().enumerate().filter(|(_, axis)| axis.0 > 1);
        let steps_over = |(index, (_, stride)): (usize, &(usize, i128))| {
            let inner = long().filter(|(other, axis)| *other != index && axis.1.abs() <= stride.abs());
            inner.map(|(_, &(length, stride))| (length as i128 - 1) * stride.abs()).sum::<i128>()
                < stride.abs()
        };
        self.count() == 0 || long().all(steps_over)
    }

    pub fn permute(&self, order: &[usize]) -> Option<Self> {
        let is_permutation =
            order.len() == self.axes.len() && (0..order.len()).all(|axis| order.contains(&axis));
        is_permutation.then(|| Self { axes: order.iter().map(|&axis| self.axes[axis]).collect(), ..*self })
    }

    /// Keeps `length` elements of `axis`, from `start` on and `step` apart.
    pub fn along(&self, axis: usize, start: usize, step: i128, length: usize) -> Self {
        let mut part = self.clone();
        let stride = if self.count() > 0 { self.axes[axis].1 } else { 0 };
        part.axes[axis] = (length, if length > 1 { stride * step } else { 0 });
        part.first += if length > 0 { start as i128 * stride } else { 0 };
        part
    }

    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let added = std::iter::repeat_n((1, 0), shape.len().checked_sub(self.axes.len())?);
        let stretch = |((old, stride), &new)| match old {
            1 => Some((new, 0)),
            _ => (old == new).then_some((new, stride)),
        };
        let axes = added.chain(self.axes.iter().copied()).zip(shape).map(stretch).collect::<Option<_>>()?;
        Some(Self { axes, ..*self })
    }

    /// Reads the only possible strides off the places, and tries them.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        let mut reshaped = Self { axes: shape.iter().map(|&n| (n, 0)).collect(), ..*self };
        let places = self.places();
        if reshaped.count() != places.len() {
            return None;
        }
        let mut inner = 1;
        for (length, stride) in reshaped.axes.iter_mut().rev().filter(|axis| axis.0 > 1 && !places.is_empty())
        {
            (*stride, inner) = (places[inner] - places[0], inner * *length);
        }
        (reshaped.places() == places).then_some(reshaped)
    }
}
