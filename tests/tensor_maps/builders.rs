//! What the builders make of views, and the maps that the encoder takes but a kernel gets wrong.

use cuda_params::raw::*;
use cuda_params::*;

use crate::common::{Outcome, context, refusal, rule};

const BOX: [u32; 2] = [16, 4];

#[test]
fn the_box_sets_the_rank_and_the_view_must_fit_it() -> Outcome {
    let volume = context().buffer::<f32>((8, 4, 2))?;
    let args = *Tiling::new([4, 2, 2, 1]).for_load(&volume)?.as_raw();
    assert_eq!((args.tensorRank, args.globalDim, args.globalStrides), (4, [8, 4, 2, 1, 0], [32, 128, 0, 0]));
    assert_eq!(rule(Tiling::new([4, 2]).for_load(&volume)), Rule::TooManyAxes);
    assert_eq!(
        rule(Tiling::new([4, 2, 2]).data_type(CU_TENSOR_MAP_DATA_TYPE_FLOAT64).for_load(&volume)),
        Rule::ElementSize
    );
    volume.load_map(Tiling::new([4, 2, 2]).data_type(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32))?;
    Ok(())
}

#[test]
fn a_shape_cannot_skip_along_its_innermost_axis() -> Outcome {
    let buffer = context().buffer::<f32>(1024)?;
    let with_stride = |stride| buffer.load_map(Tiling::new(BOX).shape([16, 8], [stride, 128])).map(drop);
    [0, 1, 4].into_iter().try_for_each(with_stride)?;
    assert_eq!(rule(with_stride(8)), Rule::TensorInnerStride);
    buffer.load_map(Tiling::new(BOX).shape([1, 8], [8, 128]))?;
    Ok(())
}

#[test]
fn strides_in_the_headers_order_are_refused_by_that_name() -> Outcome {
    let refused = refusal(context().buffer::<f32>(1024)?.load_map(Tiling::new(BOX).shape([32, 8], [128, 0])));
    assert!(refused.rule == Rule::TensorStrideOrder && refused.to_string().contains("order"), "{refused}");
    let one_column = Tiling::new(BOX).shape([1, 8], [16, 0]);
    assert_eq!(rule(context().buffer::<f32>(1024)?.load_map(one_column)), Rule::TensorStrideOrder);
    Ok(())
}

#[test]
fn rows_may_overlap_for_loads_but_not_for_stores() -> Outcome {
    let mut buffer = context().buffer::<f32>(1024)?;
    let overlapping = Tiling::new(BOX).shape([32, 8], [4, 32]);
    buffer.load_map(overlapping)?;
    let in_elements = Tiling::new(BOX).shape([32, 8], [1, 32]);
    assert_eq!(rule(buffer.load_map(in_elements)), Rule::TensorInnerStride);
    let refused = refusal(buffer.store_map(overlapping));
    assert_eq!((refused.rule, refused.field, refused.limit), (Rule::TensorOverlap, "stride of axis 1", 128));
    Ok(())
}

#[test]
fn a_store_is_refused_exactly_if_two_rows_share_a_byte() -> Outcome {
    let mut buffer = context().buffer::<u8>(1 << 16)?;
    let mut rng = fastrand::Rng::with_seed(3);
    let mut verdicts = [0; 2];
    for _ in 0..3000 {
        let mut sizes = [0; 4].map(|_| rng.u64(1..=4));
        let mut strides = [0; 4].map(|_| 16 * rng.u64(..24));
        (sizes[0], strides[0]) = (rng.u64(1..=32), 1);
        let mut starts = sizes.into_iter().zip(strides).skip(1).fold(vec![0], |starts, (size, stride)| {
            (0..size).flat_map(|index| starts.iter().map(move |start| start + index * stride)).collect()
        });
        starts.sort_unstable();
        let overlap = starts.windows(2).any(|pair| pair[1] - pair[0] < sizes[0]);
        let verdict = Tiling::new([16, 1, 1, 1]).shape(sizes, strides).for_store(&mut buffer).err();
        assert_eq!(verdict.map(|v| v.rule), overlap.then_some(Rule::TensorOverlap), "{sizes:?}, {strides:?}");
        verdicts[usize::from(overlap)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
    Ok(())
}

#[test]
fn what_the_hardware_would_ignore_is_refused() -> Outcome {
    let volume = context().buffer::<f32>((64, 8, 2))?;
    assert_eq!(
        rule(volume.load_map(Tiling::new([16, 4, 1]).element_strides([2, 1, 1]))),
        Rule::TensorIgnored
    );
    let interleaved = |sides| Tiling::new(sides).interleave(CU_TENSOR_MAP_INTERLEAVE_16B);
    assert_eq!(volume.load_map(interleaved([16, 1, 2]).element_strides([2, 1, 1]))?.box_bytes(), 8 * 16 * 2);
    assert_eq!(rule(volume.load_map(interleaved([16, 4, 1]))), Rule::TensorIgnored);
    let pixels = Im2col::new([1]).interleave(CU_TENSOR_MAP_INTERLEAVE_16B);
    assert_eq!(pixels.for_load(&volume)?.box_layout().shape(), [4, 128]);
    assert_eq!(rule(pixels.channels(8).for_load(&volume)), Rule::TensorIgnored);
    Ok(())
}

#[test]
fn an_interleaved_store_stays_inside_its_view() -> Outcome {
    let mut buffer = context().buffer::<f32>((16, 2, 2))?;
    for (interleave, groups) in [(CU_TENSOR_MAP_INTERLEAVE_16B, 4), (CU_TENSOR_MAP_INTERLEAVE_32B, 2)] {
        let tiling = Tiling::new([16, 1, 2]).interleave(interleave);
        let desc = tiling.for_store(&mut buffer)?;
        assert_eq!(desc.as_raw().globalDim[0], groups);
        assert_eq!(
            desc.box_layout().store(&[0, 1, 0])?.filter_map(|element| element.global).max(),
            Some(252)
        );
        assert_eq!(rule(tiling.shape([16, 2, 2], [0, 64, 128]).for_store(&mut buffer)), Rule::BufferTooShort);
        assert_eq!(rule(tiling.for_store(buffer.view_mut().crop(0, (14, 2, 2))?)), Rule::PartialElement);
    }
    Ok(())
}

#[test]
fn a_dimension_above_2_to_the_31_is_refused() -> Outcome {
    let buffer = context().buffer::<f32>(16)?;
    buffer.load_map(Tiling::new(BOX).shape([16, 1 << 31], [1, 0]))?;
    assert_eq!(
        rule(buffer.load_map(Tiling::new(BOX).shape([16, (1 << 31) + 1], [1, 0]))),
        Rule::TensorDimension
    );
    Ok(())
}

#[test]
fn a_dimension_of_0_is_named_on_an_empty_buffer() -> Outcome {
    let empty = context().buffer::<f32>(0)?;
    assert_eq!(refusal(empty.load_map(Tiling::new(BOX).shape([16, 0], [1, 64]))).field, "dimension 1");
    assert_eq!(refusal(Tiling::new(BOX).for_load(Strided::packed(&empty, [0, 16])?)).field, "dimension 1");
    assert_eq!(refusal(empty.load_map(Tiling::new(BOX))).field, "width");
    Ok(())
}

#[test]
fn a_strided_view_gives_its_axes_in_reverse() -> Outcome {
    let buffer = context().buffer::<F8E4M3>(3 * 5 * 32)?;
    let tensor = Strided::packed(&buffer, [3, 5, 32])?;
    let tiling = Tiling::outermost_first([4, 2, 16]).element_strides([2, 1, 1]);
    let args = *tiling.for_load(tensor.permute([1, 0, 2])?.slice(0, 1..)?)?.as_raw();
    assert_eq!((args.globalDim, args.globalStrides), ([32, 3, 4, 0, 0], [160, 32, 0, 0]));
    assert_eq!((args.boxDim, args.elementStrides), ([16, 2, 4, 0, 0], [1, 1, 2, 0, 0]));
    assert_eq!(
        (args.globalAddress.0 - buffer.device_ptr().0, args.tensorDataType),
        (32, CU_TENSOR_MAP_DATA_TYPE_UINT8)
    );
    assert_eq!(
        tiling.shape([4, 3, 32], [32, 160, 1]).for_load(&buffer)?.as_raw().globalStrides,
        args.globalStrides
    );

    assert_eq!(rule(tiling.for_load(tensor.permute([0, 2, 1])?)), Rule::TensorInnerStride);
    assert_eq!(rule(tiling.for_load(tensor.flip(2)?)), Rule::TensorInnerStride);
    assert_eq!(rule(tiling.for_load(tensor.flip(1)?)), Rule::TensorReversed);
    assert_eq!(rule(tiling.for_load(tensor.broadcast([2, 3, 5, 32])?)), Rule::TooManyAxes);
    assert_eq!(rule(tiling.shape([3, 5, 32], [160, 32, 1]).for_load(tensor.flip(0)?)), Rule::NotContiguous);
    tiling.for_load(tensor.reshape([1, 1, 1, 3, 5, 32])?)?;
    Ok(())
}

#[test]
fn sub_byte_values_lie_packed_in_bytes_and_keep_their_direction() -> Outcome {
    let mut bytes = context().buffer::<u8>((192, 4))?;
    let typed = |data_type| Tiling::new([128, 2]).data_type(data_type);
    let [four, six] =
        [CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B].map(typed);
    assert_eq!(
        [four.for_load(&bytes)?, six.for_load(&bytes)?].map(|desc| desc.as_raw().globalDim[0]),
        [384, 256]
    );
    assert_eq!(rule(six.for_load(bytes.view().crop(0, (97, 4))?)), Rule::TensorPacking);
    assert_eq!(rule(four.for_store(&mut bytes)), Rule::TensorDirection);
    let atoms = six.swizzle(CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B);
    atoms.for_store(&mut bytes)?;
    assert_eq!(rule(atoms.for_load(&bytes)), Rule::TensorDirection);
    let flipped = Tiling::new([128, 2]).swizzle(CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B);
    flipped.for_load(&bytes)?;
    assert_eq!(rule(flipped.for_store(&mut bytes)), Rule::TensorDirection);
    Ok(())
}

#[test]
fn a_convolution_becomes_corners_and_strides() -> Outcome {
    let ctx = context();
    let shape = [2, 9, 7, 8];
    let mut buffer = ctx.buffer::<F16>(shape.iter().product::<usize>())?;
    let images = Strided::packed(&buffer, shape)?;
    let convolution = Im2col::new([3, 2]).uneven_padding([1, 0], [2, 1]).dilation([3, 1]).stride([2, 3]);
    let desc = convolution.for_load(images)?;
    let args = *desc.as_raw();
    assert_eq!((args.pixelBoxLowerCorner, args.pixelBoxUpperCorner), ([0, -1, 0], [0, -4, 0]));
    assert_eq!((args.elementStrides, args.channelsPerPixel, args.pixelsPerColumn), ([1, 3, 2, 1, 0], 8, 128));
    assert_eq!(convolution.output_size([9, 7]), [3, 3]);
    assert_eq!([17, 18].map(|pixel| desc.box_layout().corner_of_pixel(pixel)), [Some([0, 6, 3, 1, 0]), None]);
    assert_eq!([[2, 1], [3, 0]].map(|tap| convolution.offsets(tap)), [Some([1, 6]), None]);
    assert_eq!(ctx.im2col_map(desc)?.box_bytes(), 128 * 16);

    let refused = |convolution: Im2col<2>| refusal(convolution.for_load(images)).to_string();
    assert!(refused(Im2col::new([10, 1])).starts_with("the filter does not fit along H"));
    assert!(refused(Im2col::new([1, 1]).padding([0, 129])).starts_with("the lower corner of W is -129, but"));
    assert!(
        refused(Im2col::new([2, 1]).dilation([256, 1]))
            .starts_with("(filter size - 1) x dilation is 256, above 255")
    );
    assert!(refused(Im2col::new([0, 1])).starts_with("filter size is 0"));
    assert!(
        refused(Im2col::new([1, 1]).uneven_padding([0; 2], [u32::MAX; 2]))
            .starts_with("the upper corner of W")
    );
    assert_eq!(rule(convolution.for_load(images.reshape([18, 7, 8])?)), Rule::WrongCount);
    let mut images = StridedMut::packed(&mut buffer, shape)?;
    Im2col::new([2, 2]).uneven_padding([0, 0], [1, 1]).for_store(&mut images)?;
    assert_eq!(
        rule(Im2col::new([2, 2]).uneven_padding([0, 0], [2, 1]).for_store(&mut images)),
        Rule::Im2colStore
    );
    assert_eq!(rule(Im2col::new([3, 3]).padding([1, 1]).for_store(&mut images)), Rule::Im2colStore);
    Ok(())
}

#[test]
fn a_wide_map_needs_its_device_and_its_swizzle() -> Outcome {
    let ctx = context();
    let mut buffer = ctx.buffer::<u8>(9 * 7 * 64)?;
    let mut images = StridedMut::packed(&mut buffer, [1, 9, 7, 64])?;
    let wide = Im2col::new([3, 3]).padding([1, 1]).wide(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W);
    assert_eq!(refusal(wide.for_load(&images)).field, "swizzle");
    assert_eq!(rule(wide.swizzle(Swizzle::Bytes64).for_store(&mut images)), Rule::TensorDirection);
    let desc = wide.swizzle(Swizzle::Bytes64).for_load(&images)?;
    assert_eq!(
        (desc.wide_mode(), desc.as_raw().pixelBoxLowerCorner),
        (Some(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W), [-1, 0, 0])
    );
    assert_eq!(desc.box_layout().corner_of_pixel(0), None);
    assert_eq!(rule(wide.stride([0, 1]).for_load(&images)), Rule::ZeroSize);
    let lacks_it = ctx.limits().compute_capability_major < 10;
    assert_eq!(
        ctx.im2col_map(desc).err().map(|error| error.rule()),
        lacks_it.then_some(Some(Rule::Im2colWide))
    );
    Ok(())
}
