//! Mistakes of the kinds that people report in other CUDA bindings. Those that do not compile, such as
//! RGB arrays and downloads into `bool`, are in `compile_fail`.

use bytemuck::Pod;
use cuda_params::host::Probe;
use cuda_params::*;
use zerocopy::IntoBytes;

use crate::common::{Outcome, context, random};
use crate::{refusal, rule};

#[test]
fn a_pitch_below_the_row_is_refused_and_zero_never_means_packed() {
    for pitch in [0, 31] {
        let refused = refusal(View::pitched(&[[0_u8; 4]; 32], (8, 4), pitch));
        assert_eq!((refused.rule, refused.value, refused.limit), (Rule::PitchBelowRow, pitch as u64, 32));
    }
}

#[test]
fn a_sub_view_keeps_its_parents_pitch_and_slice_height() -> Outcome {
    let volume = [0.0_f32; 64];
    let mut corner = [0.0; 8];
    let copy = Memcpy3D::new(View::packed(&volume, (4, 4, 4))?.crop((1, 1, 1), (2, 2, 2))?, &mut corner)?;
    assert_eq!((copy.as_raw().srcPitch, copy.as_raw().srcHeight, copy.as_raw().WidthInBytes), (16, 4, 8));
    Ok(())
}

#[test]
fn a_slice_stride_must_be_whole_rows() -> Outcome {
    let refused = refusal(Pitched::from_strides(4, (3, 2, 2), [4, 16, 40]));
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::SliceStrideNotRows, 40, 16));
    assert_eq!(Pitched::from_strides(4, (3, 2, 2), [4, 16, 48])?.slice_height(), 3);
    Ok(())
}

#[test]
fn the_stride_of_an_axis_of_length_one_means_nothing() -> Outcome {
    let values = random::<u32>(24, 4);
    let view = View::<u32>::with_layout(&values, 0, Pitched::from_strides(4, (8, 1, 3), [4, 4, 32])?)?;
    assert_eq!(context().download(view)?, values);
    Ok(())
}

#[test]
fn the_last_row_needs_no_padding() -> Outcome {
    let ctx = context();
    let bytes = random::<u8>(126, 5);
    let mut packed = [[0_u8; 3]; 40];
    let device = ctx.upload(&bytes)?;
    let source = View::<[u8; 3], _>::with_layout(&device, 0, Pitched::new(3, (10, 4), 32, 4)?)?;
    let destination = ViewMut::packed(&mut packed, (10, 4))?;
    assert_eq!((source.layout().span_bytes(), destination.layout().span_bytes()), (126, 120));
    let copy = Memcpy2D::new(source, destination)?;
    assert_eq!(copy.as_raw().WidthInBytes, 30);
    ctx.submit(copy)?;
    assert!(packed.as_flattened().chunks(30).eq(bytes.chunks(32).map(|row| &row[..30])));
    Ok(())
}

#[test]
fn an_x_plane_starts_into_each_row() -> Outcome {
    let volume = std::array::from_fn::<_, 64, _>(|index| index as f64);
    let mut plane = [0.0; 16];
    let copy = Memcpy3D::new(View::packed(&volume, (4, 4, 4))?.slice(Axis::X, 1)?, &mut plane)?;
    let raw = *copy.as_raw();
    assert_eq!(
        (raw.srcHost.0 + raw.srcXInBytes - volume.as_ptr().addr(), raw.WidthInBytes, raw.Height, raw.Depth),
        (8, 8, 4, 4)
    );
    context().submit(copy)?;
    assert_eq!(plane, std::array::from_fn(|index| (4 * index + 1) as f64));
    Ok(())
}

#[test]
fn a_short_buffer_for_an_array_names_the_size_needed() -> Outcome {
    let ctx = context();
    let refused = refusal(ctx.copy(&[[F16(0); 4]; 4], &mut ctx.array((4, 4))?));
    assert_eq!(
        (refused.rule, refused.side, refused.value, refused.limit),
        (Rule::BufferTooShort, Some(Side::Source), 32, 128)
    );
    Ok(())
}

#[test]
fn a_pitched_copy_cannot_transpose() {
    let refused = refusal(Pitched::from_strides(4, (4, 3), [12, 4, 0]));
    assert!(refused.rule == Rule::TransposedStrides && refused.to_string().contains("cannot transpose"));
}

#[test]
fn the_layers_of_a_1d_array_are_z() -> Outcome {
    let ctx = context();
    let values = random::<u32>(24, 9);
    let desc = ArrayDesc::builder(Format::of::<f32>(), Shape::Layered1D(8, 3)).build()?;
    assert_eq!((desc.as_raw().Height, desc.as_raw().Depth), (0, 3));
    let mut array = ctx.create_array(&desc)?.typed::<f32>()?;
    let copy = Memcpy3D::new(&values, array.view_mut().cast()?)?;
    assert_eq!((copy.as_raw().WidthInBytes, copy.as_raw().Height, copy.as_raw().Depth), (32, 1, 3));
    ctx.submit(copy)?;
    assert_eq!(ctx.download(array.view().slice(Axis::Z, 2)?.cast::<u32>()?)?, values[16..]);
    Ok(())
}

#[test]
fn empty_work_succeeds_with_no_driver_call() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let mut full = ctx.pitched::<u32>((4, 4))?;
    let probe = Probe::start();
    for extent in [(0, 1, 1), (3, 0, 1), (3, 3, 0)] {
        let mut packed = ctx.buffer::<u32>(extent)?;
        let pitched = ctx.pitched(extent)?;
        let mut pinned = ctx.pinned(extent)?;
        ctx.copy(&pitched, &mut packed)?;
        ctx.fill(&mut packed, 1)?;
        ctx.copy_within(&mut full, 0, 1, extent)?;
        stream.copy(&packed, &mut pinned)?;
        stream.fill(&mut packed, 1)?;
        let mut batch = Batch::new();
        batch.push(&pitched, &mut packed)?;
        stream.submit_batch(batch)?;
        assert!(pinned.as_slice()?.is_empty() && ctx.download(&ctx.managed::<u8>(extent)?)?.is_empty());
    }
    ctx.copy(&[(); 3], &mut [(); 3])?;
    assert_eq!(probe.calls(), [""; 0]);
    Ok(())
}

#[test]
fn three_channels_at_run_time_are_refused_with_the_fix() {
    assert!(refusal(Format::new(raw::CU_AD_FORMAT_FLOAT, 3)).to_string().contains("use 4 channels"));
}

#[test]
fn a_cast_cannot_change_an_arrays_element_size() -> Outcome {
    let refused = refusal(context().array::<[u8; 4]>((8, 2))?.view_mut().cast::<[u8; 3]>());
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::ElementSize, 3, 4));
    Ok(())
}

#[test]
fn a_foreign_array_is_held_to_the_descriptor_that_the_driver_has() -> Outcome {
    let ctx = context();
    let array = ctx.array::<[u8; 4]>((8, 2))?;
    let Resource::Array(handle) = array.as_raw() else { panic!("a plain array") };
    // SAFETY: `array` outlives each wrapper.
    let foreign = || unsafe { AnyArray::from_raw(&ctx, handle, ()) };
    assert_eq!(rule(foreign()?.typed::<[f32; 4]>()), Rule::ElementSize);
    assert_eq!(rule(foreign()?.typed::<f32>()), Rule::ElementType);
    assert_eq!(foreign()?.typed::<[u8; 4]>()?.extent(), (8, 2).into());
    Ok(())
}

#[test]
fn pitched_memory_takes_any_element_size() -> Outcome {
    fn round_trip<T: Pod + PartialEq>() -> Result<bool, Error> {
        let ctx = context();
        let values = random::<T>(35, 14);
        let mut buffer = ctx.pitched((7, 5))?;
        ctx.copy(&values, &mut buffer)?;
        Ok(ctx.download(&buffer)? == values)
    }
    assert!(round_trip::<u8>()? && round_trip::<u16>()? && round_trip::<[u8; 3]>()?);
    Ok(())
}

#[test]
fn chroma_rounds_up() -> Outcome {
    let (luma, chroma) = Frame::nv12((6, 5)).pitch_bytes(16).planes(&[0_u8; 8 * 16])?;
    assert_eq!((luma.extent(), chroma.extent()), ((6, 5).into(), (3, 3).into()));
    let [_, u, v] = Frame::yuv420((5, 5)).planes(&[0_u8; 25 + 9 + 9])?;
    assert_eq!([u.extent(), v.extent()], [(3, 3).into(); 2]);
    Ok(())
}

#[test]
fn a_planes_offset_need_not_be_whole_rows() -> Outcome {
    let ctx = context();
    let bytes = random::<u8>(262_144 + 640 * 180, 16);
    let frame = Frame::nv12((640, 360)).pitch_bytes(640);
    let mut surface = ctx.upload(&bytes)?;
    let (_, chroma) = frame.offsets_bytes([0, 262_144]).planes(&surface)?;
    assert_eq!(ctx.download(chroma)?.as_flattened(), &bytes[262_144..]);
    assert_eq!(rule(frame.offsets_bytes([0, 640 * 359]).planes(&mut surface)), Rule::PlanesOverlap);
    Ok(())
}

#[test]
fn small_compressed_levels_are_one_block_each() -> Outcome {
    let desc =
        ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_BC7_UNORM)?, (4, 4)).all_levels().build()?;
    let ctx = context();
    let mut array = ctx.create_array(&desc)?.typed::<[u32; 4]>()?;
    for level in 0..3 {
        ctx.copy(&[[level; 4]], array.level_mut(level)?)?;
    }
    for level in 0..3 {
        assert_eq!(ctx.download(array.level(level)?)?, [[level; 4]]);
    }
    Ok(())
}

#[test]
fn nothing_is_held_in_32_bits() -> Outcome {
    let ctx = context();
    let mut picture = ctx.pitched::<[u8; 4]>((32_768, 32_769))?;
    assert_eq!(picture.view().crop(0, (32_768, 32_768))?.layout().span_bytes(), 1 << 32);
    ctx.copy(&[[7; 4]; 4], picture.view_mut().crop((32_766, 32_767), (2, 2))?)?;
    assert_eq!(ctx.download(picture.view().crop((32_767, 32_766), (1, 3))?)?, [[0; 4], [7; 4], [7; 4]]);
    assert_eq!(ctx.download(picture.view().crop((32_766, 0), 2)?)?, [[0; 4]; 2]);
    Ok(())
}

#[test]
fn unused_fields_holes_and_union_tails_are_zero_on_a_dirty_stack() -> Outcome {
    #[inline(never)]
    fn soil() {
        std::hint::black_box(&mut [0xAA_u8; 1 << 16]);
    }
    let source = [0_u8; 6];
    let mut destination = [0_u8; 6];
    let texels = context().buffer::<f32>(4)?;
    soil();
    let copy = *Memcpy3D::new(&source, &mut destination)?.as_raw();
    soil();
    let resource = *ResourceDesc::linear(&texels)?.as_raw();
    let words = |bytes: &[u8]| {
        bytes
            .as_chunks::<8>()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .filter(|&word| word != 0)
            .collect::<Vec<_>>()
    };
    let from = copy.srcHost.0 as u64;
    let to = copy.dstHost.0 as u64;
    assert_eq!(words(copy.as_bytes()), [1, from, 6, 1, 1, to, 6, 1, 6, 1, 1]);
    assert_eq!(words(resource.as_bytes()), [2, texels.device_ptr().0, 1 << 32 | 0x20, 16]);
    Ok(())
}

#[test]
fn a_tensor_map_on_the_heap_is_aligned() -> Outcome {
    let buffer = context().buffer::<f32>((64, 64))?;
    let maps =
        (0..3).map(|_| buffer.load_map(Tiling::new([8, 8])).map(Box::new)).collect::<Result<Vec<_>, _>>()?;
    assert!(maps.iter().all(|map| std::ptr::from_ref(map.as_raw()).addr() % 128 == 0));
    Ok(())
}

#[test]
fn a_tensor_stride_names_its_padding() -> Outcome {
    let refused = refusal(Tiling::new([64, 8]).for_load(&context().buffer::<Bf16>((511, 64))?));
    assert_eq!(
        refused.to_string(),
        "stride of axis 1 is 1022 B, not a multiple of 16 B, as tensor maps require; pad to 1024 B"
    );
    Ok(())
}

#[test]
fn a_box_may_not_be_wider_than_its_swizzle() -> Outcome {
    let refused =
        refusal(Tiling::new([48, 8]).swizzle(Swizzle::Bytes32).for_load(&context().buffer::<u16>((64, 64))?));
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::TensorSwizzleSpan, 96, 32));
    Ok(())
}

#[test]
fn a_tensor_dimension_of_zero_is_named_and_strides_come_in_any_order() -> Outcome {
    let buffer = context().buffer::<u8>(4096)?;
    let tiling = Tiling::new([16, 2, 2]);
    assert_eq!(refusal(tiling.shape([16, 0, 4], [1, 16, 64]).for_load(&buffer)).field, "dimension 1");
    buffer.load_map(tiling.shape([16, 4, 4], [1, 1024, 16]))?;
    Ok(())
}

#[test]
fn a_store_needs_the_bytes_after_each_row() -> Outcome {
    let mut buffer = context().pitched::<i8>((466, 32))?;
    let tiling = Tiling::new([64, 8]);
    assert_eq!(buffer.pitch_bytes(), 512);
    buffer.load_map(tiling)?;
    assert_eq!(rule(tiling.for_store(&mut buffer)), Rule::TensorStoreTail);
    buffer.store_map(tiling)?;
    let shaped = tiling.shape([466, 32], [1, 512]);
    assert_eq!(rule(context().buffer::<i8>(31 * 512 + 479)?.store_map(shaped)), Rule::TensorStoreTail);
    context().buffer::<i8>(31 * 512 + 480)?.store_map(shaped)?;
    Ok(())
}

#[test]
fn a_pinned_buffer_dropped_under_its_upload_still_delivers() -> Outcome {
    let ctx = context();
    let values = random::<u32>(1 << 20, 26);
    let mut pinned = ctx.pinned(values.len())?;
    let mut device = ctx.buffer(values.len())?;
    pinned.as_mut_slice()?.copy_from_slice(&values);
    ctx.stream()?.copy(&pinned, &mut device)?;
    drop(pinned);
    assert!(ctx.download(&device)? == values);
    Ok(())
}

#[test]
fn packed_rows_run_as_flat_copies() -> Outcome {
    let ctx = Context::host()?;
    let bytes = random::<u8>(1 << 20, 27);
    let mut device = ctx.buffer((1, 1 << 20))?;
    let probe = Probe::start();
    ctx.copy(View::pitched(&bytes, (1, 1 << 20), 1)?, &mut device)?;
    let copies = Vec::from_iter(probe.calls().into_iter().filter(|call| call.contains("Memcpy")));
    assert_eq!(copies, ["cuMemcpyHtoDAsync"; 2], "a chunk each");
    assert!(ctx.download(&device)? == bytes);
    Ok(())
}

#[test]
fn every_texel_type_has_the_format_of_its_size_and_kind() {
    fn check<C: Channel + Texel>(code: raw::CUarray_format) {
        let formats =
            [Format::of::<C>(), Format::of::<[C; 1]>(), Format::of::<[C; 2]>(), Format::of::<[C; 4]>()];
        for (format, channels) in formats.into_iter().zip([1, 1, 2, 4]) {
            assert_eq!((format.code(), format.channels()), (code, channels));
            assert_eq!(format.element_bytes(), Some(size_of::<C>() * channels as usize));
        }
    }
    check::<u8>(raw::CU_AD_FORMAT_UNSIGNED_INT8);
    check::<u16>(raw::CU_AD_FORMAT_UNSIGNED_INT16);
    check::<u32>(raw::CU_AD_FORMAT_UNSIGNED_INT32);
    check::<i8>(raw::CU_AD_FORMAT_SIGNED_INT8);
    check::<i16>(raw::CU_AD_FORMAT_SIGNED_INT16);
    check::<i32>(raw::CU_AD_FORMAT_SIGNED_INT32);
    check::<F16>(raw::CU_AD_FORMAT_HALF);
    check::<f32>(raw::CU_AD_FORMAT_FLOAT);
}

#[test]
fn only_memory_that_the_host_sees_must_suit_the_element_alignment() -> Outcome {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(65536))]
    struct Page([u8; 65536]);

    let ctx = context();
    assert_eq!(ctx.buffer::<Page>(2)?.layout().span_bytes(), 2 << 16);
    match ctx.pinned::<Page>(1) {
        Ok(pinned) => assert!(pinned.as_slice()?.as_ptr().is_aligned()),
        Err(error) => assert_eq!(error.rule(), Some(Rule::OverAligned)),
    }
    Ok(())
}
