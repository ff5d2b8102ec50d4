//! Plants the usual mistakes in the builder's structs. Each is found early, named, and shrunk.

use cuda_params::interop::arbitrary::Finding;
use cuda_params::raw::*;

use super::*;

/// A mistake must show within so many requests.
const FEW: u64 = 200;

#[test]
fn the_builder_is_right() {
    main().unwrap();
}

#[track_caller]
fn named<R: std::fmt::Debug>(field: &str, finding: Result<(), Box<Finding<R>>>) -> R {
    let finding = finding.expect_err("the mistake was missed");
    println!("{finding}");
    assert_eq!(finding.fault.unwrap().field, field);
    finding.request
}

fn in_copy(field: &str, mistake: impl Fn(&Copy3D, &mut CUDA_MEMCPY3D)) -> Copy3D {
    let finding = search(FEW, |request| {
        let mut block = copy(request);
        mistake(request, &mut block);
        request.judge(block)
    });
    named(field, finding)
}

#[track_caller]
fn assert_small(request: Copy3D) {
    let Extent { width, height, depth } = request.extent;
    assert!(width * height * depth <= 2 && request.element_bytes <= 2, "{request:?}");
    for CopyEnd { origin, pitch_bytes, slice_height, .. } in [request.src, request.dst] {
        assert!(origin.x + origin.y + origin.z <= 1 && pitch_bytes <= 4 && slice_height <= 2, "{request:?}");
    }
}

#[test]
fn elements_for_bytes() {
    assert_small(in_copy("WidthInBytes", |request, block| block.WidthInBytes = request.extent.width));
    assert_small(in_copy("srcXInBytes", |request, block| block.srcXInBytes = request.src.origin.x));
    assert_small(in_copy("dstPitch", |request, block| block.dstPitch /= request.element_bytes));
}

#[test]
fn the_other_ends_pitch() {
    assert_small(in_copy("dstPitch", |_, block| block.dstPitch = block.srcPitch));
    assert_small(in_copy("srcHeight", |_, block| block.srcHeight = block.dstHeight));
}

#[test]
fn a_forgotten_origin() {
    assert_small(in_copy("dstXInBytes", |_, block| block.dstXInBytes = 0));
    assert_small(in_copy("srcY", |_, block| block.srcY = 0));
    assert_small(in_copy("dstZ", |_, block| block.dstZ = 0));
}

#[test]
fn a_forgotten_slice_height() {
    assert_small(in_copy("srcHeight", |_, block| block.srcHeight = 0));
    assert_small(in_copy("dstHeight", |_, block| block.dstHeight = block.Height));
}

#[test]
fn the_wrong_kind_of_memory() {
    assert_small(in_copy("srcMemoryType", |_, block| block.srcMemoryType = CU_MEMORYTYPE_DEVICE));
}

#[test]
fn a_size_that_is_narrowed() {
    let request = in_copy("Height", |_, block| block.Height = usize::from(block.Height as u16));
    assert_eq!(request.extent, (1, 1 << 16).into());
}

#[test]
fn a_depth_of_1_for_a_picture() {
    let finding = search(FEW, |request| {
        let Some(block) = array(request) else { return Ok(()) };
        request.judge(CUDA_ARRAY3D_DESCRIPTOR { Depth: block.Depth.max(1), ..block })
    });
    assert_eq!(named("Depth", finding).shape, Shape::D2(1, 1));
}

#[test]
fn bytes_for_a_textures_width() {
    let finding = search(FEW, |request| {
        let Some(block) = resource(request) else { return Ok(()) };
        let mut rectangle = block.res.pitch2D();
        rectangle.width *=
            Format::new(rectangle.format, rectangle.numChannels).unwrap().element_bytes().unwrap();
        request.judge(CUDA_RESOURCE_DESC { res: rectangle.into(), ..block })
    });
    let request = named("res.pitch2D.width", finding);
    assert!(
        matches!(request, ResourceRequest::Pitch2D { extent, pitch_bytes: 32, .. } if extent == 1.into())
    );
}
