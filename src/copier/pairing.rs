//! The check that the two ends of a copy go together.

use bytemuck::Pod;

use crate::block::AnyCopy;
use crate::runtime::error::Error;
use crate::view::IntoTensor;
use crate::view::space::Unique;

#[inline]
pub(super) fn pair<'a, 's: 'a, 'd: 'a, T: Pod>(
    src: impl IntoTensor<'s, Element = T>,
    dst: impl IntoTensor<'d, Unique, Element = T>,
) -> Result<AnyCopy<'a>, Error> {
    let ends = [src.into_tensor().0, dst.into_tensor().0];
    AnyCopy::new(&ends)?.ok_or_else(|| {
        let [src, dst] = ends.map(|end| end.shape().collect());
        Error::ShapeMismatch { src, dst }
    })
}
