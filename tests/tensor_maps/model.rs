//! The model on cases that are worked out by hand. An H100 gave those that it can run.

use cuda_params::raw::*;
use cuda_params::{BoxElement, BoxLayout, Rule};

use crate::common::{Outcome, refusal, rule};

fn tiled(
    data_type: CUtensorMapDataType,
    sizes: &[u64],
    strides: &[u64],
    sides: &[u32],
) -> TensorMapTiledArgs {
    let mut args = TensorMapTiledArgs {
        tensorDataType: data_type,
        tensorRank: sizes.len() as u32,
        globalAddress: CUdeviceptr(4096),
        elementStrides: [1; 5],
        ..Default::default()
    };
    args.globalDim[..sizes.len()].copy_from_slice(sizes);
    args.globalStrides[..strides.len()].copy_from_slice(strides);
    args.boxDim[..sides.len()].copy_from_slice(sides);
    args
}

/// For each 16 B piece of a box of 4 B elements, in the order of shared memory, where it starts in the tensor.
fn pieces(elements: impl Iterator<Item = BoxElement>) -> Vec<Option<usize>> {
    let mut starts = Vec::from_iter(elements.filter(|element| element.shared % 16 == 0));
    starts.sort_by_key(|element| element.shared);
    starts.into_iter().map(|element| element.global).collect()
}

#[test]
fn rows_narrower_than_the_swizzle_need_more_room_than_the_barrier_counts() -> Outcome {
    let args = tiled(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, &[64, 64], &[256], &[8, 16]);
    for (swizzle, room, alignment) in [(0, 512, 128), (1, 512, 256), (2, 1024, 512), (3, 2048, 1024)] {
        let layout = TensorMapTiledArgs { swizzle: CUtensorMapSwizzle(swizzle), ..args }.box_layout()?;
        assert_eq!(
            (layout.barrier_bytes(), layout.shared_bytes(), layout.shared_alignment()),
            (512, room, alignment)
        );
        assert_eq!(
            [&[8, 0][..], &[0, 16], &[0], &[0, 0, 0]].map(|index| layout.shared_offset(index)),
            [None; 4]
        );
    }
    Ok(())
}

#[test]
fn each_swizzle_has_its_documented_pattern() -> Outcome {
    let args = tiled(CU_TENSOR_MAP_DATA_TYPE_UINT8, &[128, 16], &[128], &[128, 16]);
    // Where the first byte of each of 8 lines goes.
    for (swizzle, places) in [
        (CU_TENSOR_MAP_SWIZZLE_128B, [0, 16, 32, 48, 64, 80, 96, 112]),
        (CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, [0, 32, 64, 96, 0, 32, 64, 96]),
        (CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B, [0, 40, 64, 104, 0, 40, 64, 104]),
        (CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B, [0, 64, 0, 64, 0, 64, 0, 64]),
    ] {
        let layout = TensorMapTiledArgs { swizzle, ..args }.box_layout()?;
        assert!((0..16).all(|line| layout.shared_offset(&[0, line]) == Some(128 * line + places[line % 8])));
    }
    Ok(())
}

#[test]
fn padded_values_take_a_byte_each_but_count_as_packed() -> Outcome {
    for (data_type, barrier, room, places) in [
        (CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, 128, 128, [7, 8, 64]),
        (CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, 128, 256, [7, 16, 128]),
        (CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, 192, 256, [11, 16, 128]),
    ] {
        let layout = tiled(data_type, &[256, 4], &[256], &[128, 2]).box_layout()?;
        assert_eq!((layout.barrier_bytes(), layout.shared_bytes()), (barrier, room));
        assert_eq!([[15, 0], [16, 0], [0, 1]].map(|index| layout.shared_offset(&index)), places.map(Some));
        assert_eq!(layout.load(&[128, 1], &[])?.next().unwrap().global, Some(256 + barrier / 2));
    }
    Ok(())
}

#[test]
fn a_store_writes_to_the_end_of_a_rows_last_piece_and_a_load_fills_there() -> Outcome {
    let args = tiled(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, &[5, 9], &[64], &[12, 3]);
    let layout = TensorMapTiledArgs { elementStrides: [1, 2, 0, 0, 0], ..args }.box_layout()?;
    let touched =
        |elements: &mut dyn Iterator<Item = BoxElement>| Vec::from_iter(elements.filter_map(|e| e.global));
    assert_eq!(touched(&mut layout.load(&[4, 6], &[])?), [400, 528]);
    assert_eq!(touched(&mut layout.store(&[4, 7])?), [464, 468, 472, 476]);
    assert_eq!(layout.fill(), 0);
    assert_eq!(
        TensorMapTiledArgs { oobFill: CUtensorMapFloatOOBfill(1), ..args }.box_layout()?.fill(),
        0x7ff7
    );
    Ok(())
}

#[test]
fn an_interleaved_tensor_counts_groups_along_axis_0() -> Outcome {
    let args = tiled(CU_TENSOR_MAP_DATA_TYPE_UINT32, &[8, 2, 5], &[288, 608], &[8, 1, 1]);
    let args = TensorMapTiledArgs {
        interleave: CU_TENSOR_MAP_INTERLEAVE_32B,
        swizzle: CU_TENSOR_MAP_SWIZZLE_32B,
        ..args
    };
    let found = pieces(args.box_layout()?.load(&[-1, 0, 2], &[])?);
    assert_eq!(found[..2], [None; 2]);
    let rest = [1216, 1232, 1248, 1264, 1280, 1296, 1328, 1312, 1360, 1344, 1392, 1376, 1424, 1408];
    assert_eq!(found[2..], rest.map(Some));
    Ok(())
}

fn patches() -> TensorMapIm2colArgs {
    TensorMapIm2colArgs {
        tensorDataType: CU_TENSOR_MAP_DATA_TYPE_UINT32,
        tensorRank: 3,
        globalAddress: CUdeviceptr(4096),
        globalDim: [14, 4, 4, 0, 0],
        globalStrides: [128, 576, 0, 0],
        pixelBoxUpperCorner: [-1, 0, 0],
        channelsPerPixel: 4,
        pixelsPerColumn: 3,
        elementStrides: [1, 3, 3, 0, 0],
        ..Default::default()
    }
}

#[test]
fn im2col_pixels_go_on_into_the_next_image_by_its_stride() -> Outcome {
    let layout = patches().box_layout()?;
    assert_eq!(pieces(layout.load(&[0, 0, -1], &[1])?), [None, Some(1280), None]);
    assert_eq!(
        [0, 1, 2].map(|pixel| layout.corner_of_pixel(pixel)),
        [Some([0; 5]), Some([0, 0, 3, 0, 0]), None]
    );
    Ok(())
}

#[test]
fn a_wide_box_keeps_to_its_row_of_each_image() -> Outcome {
    let args = TensorMapIm2colArgs {
        tensorRank: 4,
        globalDim: [4, 3, 5, 2, 0],
        globalStrides: [16, 100 * 16, 1000 * 16, 0],
        elementStrides: [1; 5],
        swizzle: CU_TENSOR_MAP_SWIZZLE_64B,
        ..patches()
    };
    let wide = |mode| TensorMapIm2colWideArgs { args, mode, ..Default::default() }.box_layout();
    let found = pieces(wide(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W)?.load(&[0, 1, 4, 0], &[1])?);
    assert_eq!(found, [402, 1401, 1402].map(|piece| Some(piece * 16)));
    assert_eq!(wide(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128)?.shape(), [4, 128]);
    Ok(())
}

#[test]
fn a_corner_at_which_the_kernel_faults_is_refused() -> Outcome {
    let matrix = tiled(CU_TENSOR_MAP_DATA_TYPE_UINT32, &[8, 8], &[32], &[4, 2]).box_layout()?;
    let images = patches().box_layout()?;
    let load = |layout: &BoxLayout, corner: &[i32]| layout.load(corner, &[]).map(drop);
    load(&matrix, &[-4, i32::MIN])
        .and(load(&matrix, &[i32::MAX - 3, i32::MAX]))
        .and(load(&images, &[0, 2, 9]))?;
    assert!(
        refusal(load(&matrix, &[-1, 0]))
            .to_string()
            .starts_with("coordinate 0 is -1, at which a kernel faults")
    );
    assert_eq!(refusal(matrix.store(&[0, -1])).field, "coordinate 1");
    assert_eq!([[0, 3, 0], [0, -1, 0]].map(|corner| rule(load(&images, &corner))), [Rule::TensorCorner; 2]);
    assert_eq!([rule(load(&matrix, &[0])), rule(matrix.load(&[0, 0], &[1]))], [Rule::WrongCount; 2]);
    Ok(())
}
