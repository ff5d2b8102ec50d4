//! What people who hold tensors write first.

use cuda_params::space::{Device, Unique};
use cuda_params::{Context, Error, IntoView, Stream, Strided, StridedMut, View, ViewMut};
use ndarray::{Array, Array2, Array4, arr0, s};

use crate::common::{Outcome, context, has_kernels};

fn matrix() -> Array2<f32> {
    Array::from_shape_fn((4, 6), |(y, x)| (10 * y + x) as f32)
}

#[test]
fn a_contiguous_array_of_four_axes_makes_a_round_trip() -> Outcome {
    let context = context();
    let mut back = Array4::<f32>::zeros((2, 3, 4, 5));
    let source = Array::from_iter((0..120).map(|n| n as f32)).into_shape_with_order(back.dim()).unwrap();
    let mut device = context.buffer::<f32>(120)?;
    let plan = context.plan(Strided::try_from(source.view())?, &mut device)?;
    assert!(plan.to_string().starts_with("driver: 480 B from"), "{plan}");
    context.copy(Strided::try_from(source.view())?, &mut device)?;
    assert_eq!(context.download(&device)?, source.as_slice().unwrap());
    context.copy(&device, StridedMut::try_from(back.view_mut())?)?;
    assert_eq!(back, source);
    Ok(())
}

#[test]
fn every_third_column_goes_into_pitched_memory() -> Outcome {
    let context = context();
    let matrix = matrix();
    let mut pitched = context.pitched::<f32>((2, 4))?;
    context.copy(Strided::try_from(matrix.slice(s![.., ..;3]))?, &mut pitched)?;
    assert_eq!(context.download(&pitched)?, [0.0, 3.0, 10.0, 13.0, 20.0, 23.0, 30.0, 33.0]);
    Ok(())
}

#[test]
fn a_transposed_or_reversed_array_makes_a_round_trip() -> Outcome {
    let context = context();
    let matrix = matrix();
    for source in [matrix.t(), matrix.slice(s![..;-1, ..]), matrix.slice(s![.., ..;-1])] {
        let mut pitched = context.pitched::<f32>((source.ncols(), source.nrows()))?;
        context.copy(Strided::try_from(source)?, &mut pitched)?;
        assert_eq!(context.download(&pitched)?, Vec::from_iter(source.iter().copied()));
        let mut back = Array2::zeros(source.t().dim());
        context.copy(&pitched, StridedMut::try_from(back.view_mut().reversed_axes())?)?;
        assert_eq!(back, source.t());
    }
    Ok(())
}

#[test]
fn a_tensor_of_no_axes_holds_one_element() -> Outcome {
    let context = context();
    let scalar = arr0(7_u16);
    let mut back = arr0(0_u16);
    let mut device = context.buffer::<u16>(6)?;
    context.copy(Strided::try_from(scalar.view())?.broadcast([2, 3])?, &mut device)?;
    context.copy(device.view().crop(5, 1)?, StridedMut::try_from(back.view_mut())?)?;
    assert_eq!((context.download(&device)?, back), (vec![7; 6], scalar));
    Ok(())
}

#[test]
fn interleaved_parts_of_one_buffer_are_copied_to_each_other() -> Outcome {
    let context = context();
    let numbers = Vec::from_iter(0..600_u16);
    let mut device = context.upload(&numbers)?;
    let (left, right) = StridedMut::packed(&mut device, [100, 6])?.split_at(1, 3)?;
    context.copy(left.flip(0)?.flip(1)?, right)?;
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
    context: &Context,
    stream: &Stream,
    src: V,
    [first, second, third]: [W; 3],
    planned: W,
) -> Result<String, Error>
where
    W: IntoView<'d, Unique, Element = u8, Space = Device>,
{
    context.copy(src, first)?;
    stream.copy(src, second)?;
    stream.scope(|scope| scope.copy(src, third))?;
    Ok(context.plan(src, planned)?.to_string())
}

#[test]
fn code_that_is_generic_over_views_can_copy() -> Outcome {
    let context = context();
    let src = context.upload(&[1_u8, 2])?;
    let mut dst = context.buffer::<u8>(8)?;
    let mut parts = dst.view_mut().tiles(2)?;
    let [first, second, third, last] = [(); 4].map(|()| parts.next().unwrap());
    let plan = in_every_form(&context, &context.stream()?, &src, [first, second, third], last)?;
    drop(parts);
    assert!(plan.starts_with("driver: 2 B"), "{plan}");
    assert_eq!(context.download(&dst)?, [1, 2, 1, 2, 1, 2, 0, 0]);
    Ok(())
}

#[test]
fn sixteen_axes_that_cannot_merge_are_reversed() -> Outcome {
    let context = context();
    let numbers = Vec::from_iter(0..1_u32 << 16);
    let order = Vec::from_iter((0..16).rev());
    let device = context.upload(Strided::packed(&numbers, [2; 16])?.permute(&order)?)?;
    assert_eq!(device.extent(), (2, 2, 1 << 14).into());
    assert!(context.download(&device)?.into_iter().eq((0..=u16::MAX).map(|n| n.reverse_bits().into())));
    if has_kernels() {
        let mut back = context.buffer::<u32>(numbers.len())?;
        context.copy(Strided::packed(&device, [2; 16])?.permute(&order)?, &mut back)?;
        assert_eq!(context.download(&back)?, numbers);
    }
    Ok(())
}

#[test]
fn one_row_with_no_gaps_is_flat_however_many_axes_it_has() -> Outcome {
    let context = context();
    let numbers = Vec::from_iter(0..24_u8);
    let mut row = [0; 8];
    let window = Strided::packed(&numbers, [4, 6])?.slice(0, 1..3)?.slice(1, 2..)?;
    context.copy(window, StridedMut::packed(&mut row, [1, 8])?)?;
    assert_eq!(row, [8, 9, 10, 11, 14, 15, 16, 17]);
    Ok(())
}

#[test]
fn a_part_of_a_tensor_moves_within_it_as_by_memmove() -> Outcome {
    let context = context();
    let mut device = context.upload(&Vec::from_iter(0..12_u16))?;
    context.copy_within(
        StridedMut::packed(&mut device, [2, 1, 3, 2])?.permute([0, 1, 3, 2])?,
        0,
        1,
        (2, 2),
    )?;
    assert_eq!(context.download(&device)?, [0, 1, 0, 1, 2, 3, 6, 7, 6, 7, 8, 9]);
    Ok(())
}
