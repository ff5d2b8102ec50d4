//! Each refusal says what is wrong, with its numbers, and moves no byte.

use std::fmt::{Debug, Display};

use cuda_params::{Batch, Error, Memset, Rule, Strided, StridedMut, View};
use ndarray::{Array2, Array4, ArrayD, s};

use crate::common::{Outcome, context};
use crate::store::second_context;

#[track_caller]
fn says(verdict: Result<impl Debug, impl Display>, words: &str) {
    match verdict {
        Ok(accepted) => panic!("{accepted:?} was accepted"),
        Err(refusal) => assert!(refusal.to_string().contains(words), "the refusal is: {refusal}"),
    }
}

#[test]
fn unequal_shapes_are_both_named() -> Outcome {
    let context = context();
    let ones = [1_u8; 24];
    let src = Strided::packed(&ones, [4, 6])?;
    let mut device = context.buffer::<u8>((4, 6))?;
    let mut array = context.array::<u8>((4, 6))?;
    let both = "the source has the shape [4, 6], but the destination [6, 4]; permute";
    says(context.copy(src, StridedMut::packed(&mut device, [6, 4])?), both);
    says(context.copy(src, &mut device), both);
    says(context.stream()?.copy(Strided::packed(&device, [4, 6])?, &mut array), both);
    says(Batch::new().push(src, &mut device), "source length of an axis is 6, but the other end's is 4");
    says(context.plan(src, &mut [0; 25]), "[4, 6], but the destination [25]");
    says(
        context.copy(src, StridedMut::packed(&mut device, [4, 1, 6])?),
        "[4, 6], but the destination [4, 1, 6]",
    );
    says(context.copy(src.slice(0, ..0)?, StridedMut::packed(&mut device, [0, 5])?), "[0, 6], but");
    // Only a row with no gaps takes another shape.
    says(context.copy(src, StridedMut::packed(&mut device, [24])?.flip(0)?), "but the destination [24]");
    assert_eq!(context.copy(src, &mut device).unwrap_err().rule(), Some(Rule::ExtentMismatch));
    assert_eq!([context.download(&device)?, context.download(&array)?], [[0; 24]; 2]);
    Ok(())
}

#[test]
fn only_a_shared_tensor_may_repeat_an_element() {
    let mut data = [0_u32; 12];
    for (strides, words) in [
        ([0, 1], "the stride of axis 0 is 0 B, within the 4 B"),
        ([3, 1], "the stride of axis 0 is 12 B, within the 16 B"),
        ([1, 2], "the stride of axis 1 is 8 B, within the 12 B"),
    ] {
        assert!(Strided::new(&data, 0, [3, 4], strides).is_ok());
        says(StridedMut::new(&mut data, 0, [3, 4], strides), words);
    }
    says(StridedMut::new(&mut data, 3, [2, 2], [-1, 1]), "may not name an element twice");
}

#[test]
fn a_tensor_lies_within_its_data() -> Outcome {
    let data = [0_u32; 12];
    Strided::new(&data, 8, [3, 4], [-4, 1])?;
    says(Strided::new(&data, 7, [3, 4], [-4, 1]), "offset is 28 B, but negative strides reach 32 B back");
    for beyond in [Strided::new(&data, 9, [3, 4], [-4, 1]), Strided::packed(&data, [13])] {
        let refusal = beyond.unwrap_err();
        assert_eq!((refusal.rule, refusal.value, refusal.limit), (Rule::BufferTooShort, 48, 52));
    }
    says(Strided::packed(View::pitched(&data, (2, 3), 16)?, [6]), "the buffer has gaps");
    says(Strided::new(&data, 0, [3, 4], [1]), "the number of strides is 1, but 2 is needed");
    Ok(())
}

#[test]
fn seventeen_axes_are_too_many() -> Outcome {
    let sixteen = Strided::packed(&[0_u8], [1; 16])?;
    let words = "rank is 17, but a strided view has at most 16 axes";
    says(Strided::packed(&[0_u8], [1; 17]), words);
    says(sixteen.reshape([1; 17]), words);
    says(sixteen.broadcast([2; 17]), words);
    says(Strided::try_from(ArrayD::<u8>::zeros(&[1; 17][..]).view()), words);
    Ok(())
}

#[test]
fn sizes_that_overflow_are_refused() -> Outcome {
    let data = [0_u32; 4];
    let one = Strided::packed(&data, [1])?;
    for verdict in [
        Strided::packed(&data, [usize::MAX, 2]),
        Strided::new(&data, usize::MAX, [1], [1]),
        Strided::new(&data, 0, [2], [isize::MAX]),
        Strided::new(&data, 0, [2], [isize::MIN / 4]),
        Strided::new(&data, 0, [3, 3], [isize::MAX / 12; 2]),
        one.broadcast([usize::MAX / 4]),
        one.slice(0, ..=usize::MAX),
    ] {
        assert_eq!(verdict.unwrap_err().rule, Rule::SizeOverflow);
    }
    Ok(())
}

#[test]
fn methods_refuse_what_the_tensor_lacks() -> Outcome {
    let tensor = Strided::packed(&[0_u8; 24], [4, 6])?;
    says(tensor.permute([0]), "the number of axes in the order is 1, but 2 is needed");
    says(tensor.permute([1, 1]), "axis 1 is named twice");
    for verdict in [tensor.permute([0, 2]), tensor.flip(2), tensor.step(2, 1), tensor.slice(2, ..)] {
        assert_eq!(verdict.unwrap_err().rule, Rule::NoSuchIndex);
    }
    assert_eq!(tensor.step(0, 0).unwrap_err().rule, Rule::ZeroSize);
    assert_eq!(tensor.slice(1, 2..7).unwrap_err().rule, Rule::OutOfBounds);
    assert_eq!(tensor.split_at(0, 5).unwrap_err().rule, Rule::OutOfBounds);
    says(tensor.slice(1, 7..), "the range's start 7 is above 6");
    says(tensor.broadcast([8, 6]), "an axis of length 4 cannot be broadcast to 8");
    says(tensor.broadcast([6]), "the new rank is 1, but 2 is needed");
    says(tensor.reshape([5, 5]), "the new element count is 25, but 24 is needed");
    says(tensor.permute([1, 0])?.reshape([24]), "would not be evenly spaced; copy to a packed buffer");
    Ok(())
}

#[test]
fn what_a_view_cannot_say_points_to_strided_views() -> Outcome {
    let matrix = Array2::<f32>::zeros((4, 6));
    let words = "a `Strided` view";
    says(View::try_from(matrix.t()), words);
    says(View::try_from(matrix.slice(s![..;-1, ..])), words);
    says(View::try_from(matrix.row(0).broadcast((4, 6)).unwrap()), words);
    says(View::try_from(Array4::<f32>::zeros((2, 3, 4, 5)).view()), words);
    let tensor = Strided::packed(&[0_u8; 120], [2, 3, 4, 5])?;
    for unsaid in [tensor.flip(3)?, tensor.step(3, 2)?, tensor.slice(1, ..2)?, tensor.permute([0, 1, 3, 2])?]
    {
        says(View::try_from(unsaid), words);
    }
    Ok(())
}

#[test]
fn a_value_that_the_driver_cannot_write_points_to_fill() -> Outcome {
    let context = context();
    says(Memset::new(&mut context.buffer::<f64>(4)?, 1.5), "Context::fill");
    says(Memset::new(&mut context.buffer::<[u8; 3]>(4)?, [1, 2, 3]), "Context::fill");
    Ok(())
}

#[test]
fn a_submitted_batch_takes_only_blocks() -> Outcome {
    let context = context();
    let stream = context.stream()?;
    let src = context.upload(&[1_u8, 2, 3, 4])?;
    let mut plain = context.buffer::<u8>(4)?;
    let mut turned = context.buffer::<u8>(4)?;
    let mut batch = Batch::new();
    batch.push(&src, &mut plain)?;
    batch.push(Strided::packed(&src, [4])?.flip(0)?, &mut turned)?;
    assert_eq!(batch.len(), 2);
    says(stream.submit_batch(batch), "the member is a tensor that no driver call can say; use `copy_batch`");
    assert_eq!([context.download(&plain)?, context.download(&turned)?], [[0; 4]; 2]);

    // Two reversals cancel, so a block can say this one.
    let mut batch = Batch::new();
    batch.push(Strided::packed(&src, [4])?.flip(0)?, StridedMut::packed(&mut turned, [4])?.flip(0)?)?;
    stream.submit_batch(batch)?;
    assert_eq!(context.download(&turned)?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn fills_stay_in_their_context() -> Outcome {
    let context = context();
    let mut theirs = second_context(&context)?.buffer::<f64>(2)?;
    assert!(matches!(context.stream()?.fill(&mut theirs, 1.5), Err(Error::WrongContext(_))));
    assert!(matches!(context.fill(&mut theirs, 1.5), Err(Error::WrongContext(_))));
    assert_eq!(context.download(&theirs)?, [0.0; 2]);
    Ok(())
}
