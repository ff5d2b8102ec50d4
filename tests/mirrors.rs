//! Mirrors are plain data: views of bytes, zero by default, and readable when printed.

use std::{fmt::Debug, ptr};

use bytemuck::{Pod, PodCastError};
use cuda_params::raw::{layout::CType, *};
use zerocopy::{ConvertError, FromBytes, Immutable, IntoBytes, KnownLayout};

trait Mirror:
    CType + Debug + Default + Pod + FromBytes + IntoBytes + Immutable + KnownLayout + Send + Sync
{
}

/// Runs `$check::<T>()` for every mirror.
macro_rules! each_mirror {
    ($($mirror:ident)*) => {
        $(impl Mirror for $mirror {})*

        macro_rules! for_each_mirror {
            ($check:ident) => { [$($check::<$mirror>(),)*] };
        }

        #[test]
        fn the_measured_sizes_and_alignments_are_public() {
            $(assert_eq!((measured::$mirror::SIZE, measured::$mirror::ALIGN), (size_of::<$mirror>(), align_of::<$mirror>()));)*
        }
    };
}

each_mirror! {
    CUDA_MEMCPY2D CUDA_MEMCPY3D CUDA_MEMCPY3D_PEER CUDA_MEMSET_NODE_PARAMS
    CUDA_ARRAY_DESCRIPTOR CUDA_ARRAY3D_DESCRIPTOR
    CUDA_RESOURCE_DESC CUDA_TEXTURE_DESC CUDA_RESOURCE_VIEW_DESC
    CUmemLocation CUoffset3D CUextent3D CUmemcpy3DOperand CUDA_MEMCPY3D_BATCH_OP
    CUtensorMap CUuuid CUDA_KERNEL_NODE_PARAMS_v1
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC CUDA_EXTERNAL_MEMORY_BUFFER_DESC CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS
}

/// Random bytes that are aligned for any mirror, and enough for four of the largest.
#[repr(C, align(128))]
struct Buffer([u8; 1024]);

impl Buffer {
    fn random() -> Self {
        let mut bytes = [0; 1024];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        Self(bytes)
    }
}

#[test]
fn these_tests_cover_every_mirror() {
    fn name<T: Mirror>() -> &'static str {
        layout::of::<T>().name
    }
    let tested = for_each_mirror!(name);
    for mirror in layout::mirrors() {
        assert!(tested.contains(&mirror.layout.name), "add {} to each_mirror!", mirror.layout.name);
    }
}

#[test]
fn a_mirror_is_a_view_of_its_bytes() {
    fn check<T: Mirror>() {
        let mut buffer = Buffer::random();
        let bytes = &buffer.0[..size_of::<T>()];
        let block = T::ref_from_bytes(bytes).unwrap();
        assert!(ptr::eq(block.as_bytes(), bytes), "{}", layout::of::<T>().name);
        assert!(ptr::eq(bytemuck::from_bytes::<T>(bytes), block));
        assert!(ptr::eq(bytemuck::bytes_of(block), bytes));

        // A move keeps every byte, those in holes and in a union's tail too.
        let moved = std::hint::black_box(*block);
        assert_eq!(moved.as_bytes(), bytes);

        let after = buffer.0[size_of::<T>()..].to_vec();
        *T::mut_from_prefix(&mut buffer.0).unwrap().0 = T::default();
        assert_eq!(buffer.0[..], [vec![0; size_of::<T>()], after].concat());
    }
    for_each_mirror!(check);
}

#[test]
fn a_slice_of_mirrors_is_a_view_of_its_bytes() {
    fn check<T: Mirror>() {
        let buffer = Buffer::random();
        for count in 0..=4 {
            let bytes = &buffer.0[..count * size_of::<T>()];
            let blocks = <[T]>::ref_from_bytes(bytes).unwrap();
            assert_eq!(blocks.len(), count, "{}", layout::of::<T>().name);
            assert!(ptr::eq(blocks.as_bytes(), bytes));
            assert!(ptr::eq(bytemuck::cast_slice::<u8, T>(bytes), blocks));
        }
    }
    for_each_mirror!(check);
}

#[test]
fn a_short_buffer_is_an_error() {
    fn check<T: Mirror>() {
        let buffer = Buffer::random();
        let size = size_of::<T>();
        for length in 0..size {
            assert!(matches!(T::ref_from_prefix(&buffer.0[..length]), Err(ConvertError::Size(_))));
            assert_eq!(
                bytemuck::try_from_bytes::<T>(&buffer.0[..length]).err(),
                Some(PodCastError::SizeMismatch)
            );
        }
        assert!(matches!(<[T]>::ref_from_bytes(&buffer.0[..3 * size - 1]), Err(ConvertError::Size(_))));
    }
    for_each_mirror!(check);
}

#[test]
fn a_misaligned_buffer_is_an_error_but_can_be_copied_from() {
    fn check<T: Mirror>() {
        let buffer = Buffer::random();
        for start in 1..align_of::<T>() {
            let bytes = &buffer.0[start..][..size_of::<T>()];
            assert!(matches!(T::ref_from_bytes(bytes), Err(ConvertError::Alignment(_))));
            assert!(matches!(<[T]>::ref_from_bytes(bytes), Err(ConvertError::Alignment(_))));
            assert!(bytemuck::try_from_bytes::<T>(bytes).is_err());
            assert_eq!(T::read_from_bytes(bytes).unwrap().as_bytes(), bytes);
        }
    }
    for_each_mirror!(check);
}

#[test]
fn the_default_is_all_zero() {
    fn check<T: Mirror>() {
        assert_eq!(T::default().as_bytes(), vec![0; size_of::<T>()], "{}", layout::of::<T>().name);
    }
    for_each_mirror!(check);
}

#[test]
fn any_bytes_can_be_printed() {
    fn check<T: Mirror>() {
        let block = T::read_from_prefix(&Buffer::random().0).unwrap().0;
        assert!(format!("{block:?}").starts_with(layout::of::<T>().name));
    }
    for_each_mirror!(check);
}

#[test]
fn fields_lie_at_their_measured_offsets() {
    let word = |bytes: &[u8], offset: usize| usize::read_from_prefix(&bytes[offset..]).unwrap().0;

    let copy = CUDA_MEMCPY2D { srcPitch: 512, ..Default::default() };
    assert_eq!(word(copy.as_bytes(), measured::CUDA_MEMCPY2D::srcPitch), 512);

    let res = ResourcePitch2D { height: 480, ..Default::default() }.into();
    let resource = CUDA_RESOURCE_DESC { res, ..Default::default() };
    assert_eq!(word(resource.as_bytes(), measured::CUDA_RESOURCE_DESC::res::pitch2D::height), 480);

    let mut member = CUDA_MEMCPY3D_BATCH_OP::default();
    member.dst.op = OperandArray { offset: CUoffset3D { x: 1, y: 2, z: 3 }, ..Default::default() }.into();
    assert_eq!(word(member.as_bytes(), measured::CUDA_MEMCPY3D_BATCH_OP::dst::op::array::offset::z), 3);

    let domain = LocalityDomain { deviceId: 3, localityDomainId: 7 };
    let location = CUmemLocation::from(domain);
    assert_eq!(location.as_bytes()[measured::CUmemLocation::localized::localityDomainId], 7);
    assert_eq!(
        (location.r#type, location.localized()),
        (CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN, domain)
    );
}

#[test]
fn a_short_arm_zeroes_the_rest_of_its_union() {
    let arm = ResourceArray { hArray: CUarray(usize::MAX) };
    let union = ResourceUnion::from(arm);
    assert_eq!(union.array(), arm);
    assert_eq!(union.as_bytes(), [[0xff; 8].as_slice(), &[0; 120]].concat());
}

fn assert_prints(block: impl Debug, shown: &[&str], hidden: &[&str]) {
    let text = format!("{block:?}");
    shown.iter().for_each(|part| assert!(text.contains(part), "{part} is not in {text}"));
    hidden.iter().for_each(|part| assert!(!text.contains(part), "{part} is in {text}"));
}

#[test]
fn debug_names_constants_and_flags() {
    let copy = CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_HOST,
        dstDevice: CUdeviceptr(0x7f00),
        ..Default::default()
    };
    assert_prints(
        copy,
        &["srcMemoryType: CU_MEMORYTYPE_HOST", "dstMemoryType: CUmemorytype(0)", "0x7f00"],
        &[],
    );

    let flags = ArrayFlags::LAYERED | ArrayFlags::CUBEMAP | ArrayFlags::from_bits_retain(0x8000);
    let array = CUDA_ARRAY3D_DESCRIPTOR { Format: CU_AD_FORMAT_HALF, Flags: flags, ..Default::default() };
    assert_prints(array, &["Format: CU_AD_FORMAT_HALF", "Flags: LAYERED | CUBEMAP | 0x8000"], &[]);
}

#[test]
fn debug_shows_the_live_union_arm() {
    let res = ResourceLinear { format: CU_AD_FORMAT_FLOAT, sizeInBytes: 4096, ..Default::default() }.into();
    let resource = |tag| CUDA_RESOURCE_DESC { resType: tag, res, ..Default::default() };
    let linear = ["CU_RESOURCE_TYPE_LINEAR", "res.linear", "CU_AD_FORMAT_FLOAT", "sizeInBytes: 4096"];
    assert_prints(resource(CU_RESOURCE_TYPE_LINEAR), &linear, &["hArray", "pitchInBytes"]);
    assert_prints(resource(CU_RESOURCE_TYPE_PITCH2D), &["res.pitch2D", "width: 4096"], &["sizeInBytes"]);
    assert_prints(resource(CU_RESOURCE_TYPE_ARRAY), &["res.array", "hArray"], &["4096"]);
    assert_prints(resource(CU_RESOURCE_TYPE_MIPMAPPED_ARRAY), &["res.mipmap", "hMipmappedArray"], &["4096"]);
    assert_prints(resource(CUresourcetype(9)), &["CUresourcetype(9)", "4096"], &["res."]);

    let op = OperandPointer { rowLength: 640, ..Default::default() }.into();
    let operand = |r#type| CUmemcpy3DOperand { r#type, op, ..Default::default() };
    assert_prints(operand(CU_MEMCPY_OPERAND_TYPE_POINTER), &["op.ptr", "rowLength: 640"], &["offset"]);
    assert_prints(operand(CU_MEMCPY_OPERAND_TYPE_ARRAY), &["op.array", "x: 640"], &["rowLength"]);
}

#[test]
fn a_tensor_map_is_aligned_to_128_on_the_heap() {
    let boxes: Vec<Box<CUtensorMap>> = (0..16).map(|_| Box::default()).collect();
    let mut grown = Vec::new();
    for boxed in &boxes {
        grown.push(**boxed);
        assert_eq!(ptr::from_ref(&**boxed).addr() % 128, 0);
        assert!(grown.iter().all(|map| ptr::from_ref(map).addr() % 128 == 0));
    }
}
