//! What people who hold tensors write first.

use cuda_params::copier::Copier;
use cuda_params::space::{Device, Unique};
use cuda_params::{Error, IntoView, Stream, Strided, StridedMut, View, ViewMut};
use ndarray::{Array, Array2, Array4, arr0, s};

use crate::common::{Outcome, context};

fn matrix() -> Array2<f32> {
    Array::from_shape_fn((4, 6), |(y, x)| (10 * y + x) as f32)
}

#[test]
fn a_contiguous_array_of_four_axes_makes_a_round_trip() -> Outcome {
    let (context, mut back) = (context(), Array4::<f32>::zeros((2, 3, 4, 5)));
    let source = Array::from_iter((0..120).map(|n| n as f32)).into_shape_with_order(back.dim()).unwrap();
    let (copier, mut device) = (Copier::new(&context)?, context.buffer::<f32>(120)?);
    let plan = copier.plan(Strided::try_from(source.view())?, &mut device)?;
    assert!(plan.to_string().starts_with("driver: 480 B from"), "{plan}");
    copier.copy(Strided::try_from(source.view())?, &mut device)?;
    assert_eq!(context.download(&device)?, source.as_slice().unwrap());
    copier.copy(&device, StridedMut::try_from(back.view_mut())?)?;
    assert_eq!(back, source);
    Ok(())
}

#[test]
fn every_third_column_goes_into_pitched_memory() -> Outcome {
    let (context, matrix) = (context(), matrix());
    let mut pitched = context.pitched::<f32>((2, 4))?;
    Copier::new(&context)?.copy(Strided::try_from(matrix.slice(s![.., ..;3]))?, &mut pitched)?;
    assert_eq!(context.download(&pitched)?, [0.0, 3.0, 10.0, 13.0, 20.0, 23.0, 30.0, 33.0]);
    Ok(())
}

#[test]
fn a_transposed_or_reversed_array_makes_a_round_trip() -> Outcome {
    let (context, matrix) = (context(), matrix());
    let copier = Copier::new(&context)?;
    for source in [matrix.t(), matrix.slice(s![..;-1, ..]), matrix.slice(s![.., ..;-1])] {
        let mut pitched = context.pitched::<f32>((source.ncols(), source.nrows()))?;
        copier.copy(Strided::try_from(source)?, &mut pitched)?;
        assert_eq!(context.download(&pitched)?, Vec::from_iter(source.iter().copied()));
        let mut back = Array2::zeros(source.t().dim());
        copier.copy(&pitched, StridedMut::try_from(back.view_mut().reversed_axes())?)?;
        assert_eq!(back, source.t());
    }
    Ok(())
}

#[test]
fn a_tensor_of_no_axes_holds_one_element() -> Outcome {
    let (context, scalar, mut back) = (context(), arr0(7_u16), arr0(0_u16));
    let (copier, mut device) = (Copier::new(&context)?, context.buffer::<u16>(6)?);
    copier.copy(Strided::try_from(scalar.view())?.broadcast([2, 3])?, &mut device)?;
    copier.copy(device.view().crop(5, 1)?, StridedMut::try_from(back.view_mut())?)?;
    assert_eq!((context.download(&device)?, back), (vec![7; 6], scalar));
    Ok(())
}

#[test]
fn interleaved_parts_of_one_buffer_are_copied_to_each_other() -> Outcome {
    let (context, numbers) = (context(), Vec::from_iter(0..600_u16));
    let mut device = context.upload(&numbers)?;
    let (left, right) = StridedMut::packed(&mut device, [100, 6])?.split_at(1, 3)?;
    Copier::new(&context)?.copy(left.flip(0)?.flip(1)?, right)?;
    let expected = (0..100)
        .flat_map(|y| [0, 1, 2].map(|x| 6 * y + x).into_iter().chain([2, 1, 0].map(|x| 6 * (99 - y) + x)));
    assert_eq!(context.download(&device)?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn a_view_becomes_a_tensor_and_comes_back() -> Outcome {
    let mut volume = context().buffer::<u32>((8, 6, 4))?;
    let view = volume.view().crop((1, 2, 1), (5, 3, 2))?;
    let tensor = Strided::from(view);
    assert_eq!((tensor.shape(), tensor.strides_bytes()), (&[2, 3, 5][..], &[192, 32, 4][..]));
    let back = View::try_from(tensor)?;
    assert_eq!((back.device_ptr(), back.layout()), (view.device_ptr(), view.layout()));
    assert_eq!(Strided::from(view.crop(0, 5)?).shape(), [1, 1, 5]);

    let rows = StridedMut::from(volume.view_mut()).reshape([2, 2, 6, 8])?.step(2, 2)?;
    let layout = ViewMut::try_from(rows)?.layout();
    assert_eq!((layout.extent(), layout.pitch_bytes(), layout.slice_height()), ((8, 3, 4).into(), 64, 3));
    Ok(())
}

/// Its bounds are those that code written for plain views has.
fn in_every_form<'s, 'd, V: IntoView<'s, Element = u8, Space = Device> + Copy, W>(
    copier: &Copier,
    stream: &Stream,
    src: V,
    [first, second, third]: [W; 3],
    planned: W,
) -> Result<String, Error>
where
    W: IntoView<'d, Unique, Element = u8, Space = Device>,
{
    copier.copy(src, first)?;
    copier.queue(stream, src, second)?;
    stream.scope(|scope| copier.queue_scoped(scope, src, third))?;
    Ok(copier.plan(src, planned)?.to_string())
}

#[test]
fn code_that_is_generic_over_views_can_call_the_copier() -> Outcome {
    let context = context();
    let (src, mut dst) = (context.upload(&[1_u8, 2])?, context.buffer::<u8>(8)?);
    let mut parts = dst.view_mut().tiles(2)?;
    let [first, second, third, last] = [(); 4].map(|()| parts.next().unwrap());
    let plan =
        in_every_form(&Copier::new(&context)?, &context.stream()?, &src, [first, second, third], last)?;
    drop(parts);
    assert!(plan.starts_with("driver: 2 B"), "{plan}");
    assert_eq!(context.download(&dst)?, [1, 2, 1, 2, 1, 2, 0, 0]);
    Ok(())
}
