//! The requests and the judges for users' builders, against the header's address formulas and the crate's own builders.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use arbitrary::{Arbitrary, Unstructured};
use cuda_params::interop::arbitrary::*;
use cuda_params::raw::*;
use cuda_params::{ArrayDesc, ArrayInfo, Check, Limits, Resource, Rule, Shape};
use fastrand::Rng;

const LIMITS: &Limits = &Limits::SM_90;

/// With a low `most_byte`, every number of a request is small.
fn requests<R: for<'a> Arbitrary<'a>>(count: usize, most_byte: u8) -> impl Iterator<Item = R> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |_| {
        let mut input = [(); 96].map(|()| rng.u8(..=most_byte));
        // These choose the kinds of memory.
        rng.fill(&mut input[..2]);
        Unstructured::new(&input).arbitrary().unwrap()
    })
}

fn tag_and_base(memory: Memory) -> (CUmemorytype, usize) {
    match memory {
        Memory::Device(address) | Memory::Managed(address) => (CU_MEMORYTYPE_DEVICE, address.0 as usize),
        Memory::Pageable(address) | Memory::Pinned(address) => (CU_MEMORYTYPE_HOST, address.0),
        Memory::Array(array, ..) => (CU_MEMORYTYPE_ARRAY, array.0),
    }
}

/// With `folds`, an origin in linear memory is added to its pointer.
fn build<const AXES: usize>(request: &CopyRequest<AXES>, folds: bool) -> CUDA_MEMCPY3D {
    let fields = |end: CopyEnd| {
        let (tag, mut base) = tag_and_base(end.memory);
        let mut origin = (end.origin.x * request.element_bytes, end.origin.y, end.origin.z);
        if folds && tag != CU_MEMORYTYPE_ARRAY {
            let (x, y, z) = std::mem::take(&mut origin);
            base += (z * end.slice_height + y) * end.pitch_bytes + x;
        }
        (
            origin,
            (tag, HostPtr(base), CUdeviceptr(base as u64), CUarray(base)),
            end.pitch_bytes,
            end.slice_height,
        )
    };
    let mut b = CUDA_MEMCPY3D::default();
    let size = request.extent;
    (b.WidthInBytes, b.Height, b.Depth) = (size.width * request.element_bytes, size.height, size.depth);
    (
        (b.srcXInBytes, b.srcY, b.srcZ),
        (b.srcMemoryType, b.srcHost, b.srcDevice, b.srcArray),
        b.srcPitch,
        b.srcHeight,
    ) = fields(request.src);
    (
        (b.dstXInBytes, b.dstY, b.dstZ),
        (b.dstMemoryType, b.dstHost, b.dstDevice, b.dstArray),
        b.dstPitch,
        b.dstHeight,
    ) = fields(request.dst);
    b
}

fn keeps_the_rules<const AXES: usize>(request: &CopyRequest<AXES>, block: &CUDA_MEMCPY3D) -> bool {
    let arrays = [request.src, request.dst].map(|end| {
        let Memory::Array(_, shape, format) = end.memory else { return None };
        let array: ArrayInfo = *ArrayDesc::builder(format, shape).build().unwrap().info();
        array.check(LIMITS).unwrap();
        Some(array)
    });
    (block, arrays.each_ref().map(Option::as_ref)).check(LIMITS).is_ok()
}

/// The source of each byte that a valid block writes. A byte is an address, or an array and a position.
fn moves(b: &CUDA_MEMCPY3D) -> BTreeMap<[usize; 4], [usize; 4]> {
    let src = (
        b.srcMemoryType,
        [b.srcHost.0, b.srcDevice.0 as usize, b.srcArray.0],
        [b.srcXInBytes, b.srcY, b.srcZ],
        b.srcPitch,
        b.srcHeight,
    );
    let dst = (
        b.dstMemoryType,
        [b.dstHost.0, b.dstDevice.0 as usize, b.dstArray.0],
        [b.dstXInBytes, b.dstY, b.dstZ],
        b.dstPitch,
        b.dstHeight,
    );
    let byte = |n: usize| {
        [dst, src].map(|(tag, [host, device, array], [x, y, z], pitch, rows)| {
            let pitch = if pitch == 0 { x + b.WidthInBytes } else { pitch };
            let rows = if rows == 0 { y + b.Height } else { rows };
            let x = x + n % b.WidthInBytes;
            let y = y + n / b.WidthInBytes % b.Height;
            let z = z + n / b.WidthInBytes / b.Height;
            match tag {
                CU_MEMORYTYPE_ARRAY => [array, x, y, z],
                CU_MEMORYTYPE_HOST => [0, host + (z * rows + y) * pitch + x, 0, 0],
                _ => [0, device + (z * rows + y) * pitch + x, 0, 0],
            }
        })
    };
    (0..b.WidthInBytes * b.Height * b.Depth).map(|n| byte(n).into()).collect()
}

/// Each field but the tags, by its name.
fn numbers(b: &mut CUDA_MEMCPY3D) -> Vec<(&'static str, &mut usize)> {
    macro_rules! named {
        ($($count:ident)*; $($handle:ident)*) => {
            vec![$((stringify!($count), &mut b.$count),)* $((stringify!($handle), bytemuck::cast_mut(&mut b.$handle)),)*]
        };
    }
    named!(srcXInBytes srcY srcZ srcLOD srcPitch srcHeight dstXInBytes dstY dstZ dstLOD dstPitch dstHeight WidthInBytes Height Depth;
        srcHost srcDevice srcArray reserved0 dstHost dstDevice dstArray reserved1)
}

#[test]
fn a_copy_passes_exactly_if_it_keeps_the_rules_and_moves_the_same_bytes() {
    let mut rng = Rng::with_seed(2);
    let mut outcomes = BTreeMap::<_, usize>::new();
    for request in requests::<Copy3D>(15_000, 1).chain(requests(5_000, 2)) {
        let folds = rng.bool();
        let right = build(&request, folds);
        let mut block = right;
        let mut changed = BTreeSet::new();
        if rng.u8(..8) == 0 {
            (block.WidthInBytes, block.Height) = (block.WidthInBytes * block.Height, 1);
            (block.srcPitch, block.dstPitch, block.srcHeight, block.dstHeight) = (0, 0, 0, 0);
            changed.extend(["WidthInBytes", "srcPitch", "dstPitch", "srcHeight", "dstHeight"]);
        }
        for _ in 0..rng.u8(..4) {
            let (name, number) = rng.choice(numbers(&mut block)).unwrap();
            *number = [0, *number + 1, number.saturating_sub(1), *number * 2][rng.usize(..4)];
            changed.insert(name);
        }
        let is_valid = keeps_the_rules(&request, &block);
        let verdict = request.judge(block);
        assert_eq!(
            verdict.is_ok(),
            is_valid && moves(&block) == moves(&right),
            "{verdict:?} for {block:?} and {request:?}"
        );
        if let Err(fault) = verdict {
            assert_eq!(fault.violation.is_none(), is_valid);
            // An origin that is wrong beside a moved pointer may be mended in either.
            assert!(
                folds || changed.len() > 1 || changed.contains(fault.field),
                "{fault} after {changed:?} in {request:?}"
            );
            assert!(numbers(&mut block).contains(&(fault.field, &mut (fault.found as usize))), "{fault}");
            assert_ne!(fault.expected, Some(fault.found));
        }
        let outcome = verdict.map(|()| block == right).map_err(|fault| (is_valid, fault.expected.is_some()));
        *outcomes.entry(outcome).or_default() += 1;
    }
    assert!(outcomes.len() == 5 && outcomes.values().all(|&count| count > 500), "{outcomes:?}");
}

#[test]
fn a_tag_passes_if_the_driver_takes_it_for_that_memory() {
    for request in requests::<Copy3D>(300, 255) {
        let passes = |tag| {
            request
                .judge(CUDA_MEMCPY3D { dstMemoryType: CUmemorytype(tag), ..build(&request, false) })
                .is_ok()
        };
        let expected: &[u32] = match request.dst.memory {
            Memory::Device(_) => &[2, 4],
            Memory::Pageable(_) => &[1, 4],
            Memory::Pinned(_) | Memory::Managed(_) => &[1, 2, 4],
            Memory::Array(..) => &[3],
        };
        assert_eq!(Vec::from_iter((0..6).filter(|&tag| passes(tag))), expected);
    }
}

#[test]
fn copies_are_valid_in_every_kind_of_memory_and_reach_the_limits() {
    let mut kinds = std::collections::HashSet::new();
    let mut most_pitch = 0;
    let mut most_width = 0;
    let mut far = 0;
    for request in requests::<Copy3D>(5_000, 255) {
        for block in [false, true].map(|folds| build(&request, folds)) {
            assert!(keeps_the_rules(&request, &block));
            request.judge(block).unwrap();
        }
        kinds.insert([request.src, request.dst].map(|end| discriminant(&end.memory)));
        most_pitch = most_pitch.max(request.src.pitch_bytes);
        if let Memory::Array(_, Shape::D3(width, ..), _) = request.dst.memory {
            most_width = most_width.max(width);
        }
        far += usize::from(
            build(&request, true).srcDevice.0 - build(&request, false).srcDevice.0 > u32::MAX.into(),
        );
    }
    assert_eq!((kinds.len(), most_pitch, most_width), (25, LIMITS.max_pitch_bytes, LIMITS.texture_3d_width));
    assert!(far > 100, "{far}");
    for request in requests::<Copy2D>(1_000, 255) {
        let block = build(&request, false);
        assert!(keeps_the_rules(&request, &block) && [block.srcZ, block.dstZ, block.Depth] == [0, 0, 1]);
    }
}

#[test]
fn any_struct_gets_a_verdict() {
    let mut rng = Rng::with_seed(3);
    for request in requests::<Copy3D>(5_000, 255) {
        let mut block = build(&request, false);
        for _ in 0..rng.u8(1..6) {
            *rng.choice(numbers(&mut block)).unwrap().1 = usize::MAX >> (rng.u8(..2) * rng.u8(..40));
        }
        assert!(request.judge(block).is_err() || keeps_the_rules(&request, &block));
    }
}

/// The `block` with each of its 32-bit words changed in turn.
fn damaged<T: bytemuck::Pod>(block: T) -> impl Iterator<Item = (usize, T)> {
    (0..size_of::<T>()).step_by(4).map(move |offset| {
        let mut block = block;
        bytemuck::bytes_of_mut(&mut block)[offset] ^= 1;
        (offset, block)
    })
}

/// Whether the field with this `name` holds the byte at `offset`.
fn holds<T: layout::CType>(name: &str, offset: usize) -> bool {
    let start = T::LAYOUT.offset_of(&Vec::from_iter(name.split('.'))).unwrap();
    offset == start || offset == start + 4 && start.is_multiple_of(8)
}

#[test]
fn the_crates_own_arrays_pass_and_no_others() {
    let mut shapes = std::collections::HashSet::new();
    for request in requests::<Array3D>(2_000, 255) {
        let mut builder = ArrayDesc::builder(request.format, request.shape);
        builder = if request.surface { builder.surface() } else { builder };
        builder = if request.gather { builder.gather() } else { builder };
        let block = *builder.build().unwrap().as_raw();
        block.check(LIMITS).unwrap();
        request.judge(block).unwrap();
        for (offset, block) in damaged(block).filter(|(_, each)| each._pad0 == block._pad0) {
            assert!(holds::<CUDA_ARRAY3D_DESCRIPTOR>(request.judge(block).unwrap_err().field, offset));
        }
        let with_surface = CUDA_ARRAY3D_DESCRIPTOR { Flags: block.Flags | ArrayFlags::SURFACE_LDST, ..block };
        assert_eq!(request.judge(with_surface).is_ok(), with_surface.check(LIMITS).is_ok());
        let without = CUDA_ARRAY3D_DESCRIPTOR { Flags: block.Flags - ArrayFlags::SURFACE_LDST, ..block };
        assert_eq!(request.judge(without).is_err(), request.surface);
        shapes.insert(discriminant(&request.shape));
    }
    assert_eq!(shapes.len(), 7);
    for request in requests::<Array2D>(500, 255) {
        request
            .judge(ArrayDesc::builder(request.format, request.shape).build().unwrap().to_raw_2d().unwrap())
            .unwrap();
    }
}

#[test]
fn a_resource_passes_only_with_its_own_fields() {
    for request in requests::<ResourceRequest>(2_000, 255) {
        let (resource, live_bytes) = match request {
            ResourceRequest::Linear { base, format, x, width } => {
                let texel = format.element_bytes().unwrap();
                (
                    Resource::Linear {
                        address: CUdeviceptr(base.0 + (x * texel) as u64),
                        format,
                        size_bytes: width * texel,
                    },
                    24,
                )
            }
            ResourceRequest::Pitch2D { base, format, origin, extent, pitch_bytes } => {
                let offset = origin.y * pitch_bytes + origin.x * format.element_bytes().unwrap();
                assert!((origin.x + extent.width) * format.element_bytes().unwrap() <= pitch_bytes);
                let address = CUdeviceptr(base.0 + offset as u64);
                (
                    Resource::Pitch2D {
                        address,
                        format,
                        width: extent.width,
                        height: extent.height,
                        pitch_bytes,
                    },
                    40,
                )
            }
            ResourceRequest::Array(array) => (Resource::Array(array), 8),
            ResourceRequest::MipmappedArray(mipmap) => (Resource::MipmappedArray(mipmap), 8),
        };
        resource.check(LIMITS).unwrap();
        request.judge(resource).unwrap();
        for (offset, block) in damaged(CUDA_RESOURCE_DESC::from(resource)) {
            let matters = offset == 0 || (8..8 + live_bytes).contains(&offset) || block.flags != 0;
            let verdict =
                request.judge(block).map_err(|fault| holds::<CUDA_RESOURCE_DESC>(fault.field, offset));
            assert_eq!(verdict, if matters { Err(true) } else { Ok(()) }, "{block:?} for {request:?}");
        }
    }
}

#[test]
fn a_fault_gives_the_rule_that_is_broken() {
    let finding =
        search(100, |request: &Copy3D| request.judge(CUDA_MEMCPY3D { srcLOD: 1, ..build(request, false) }));
    let fault = finding.unwrap_err().fault.unwrap();
    assert_eq!(
        (fault.field, fault.expected, fault.violation.unwrap().rule),
        ("srcLOD", None, Rule::UnusedNotZero)
    );
}

#[test]
fn a_panic_is_shrunk_too() {
    let finding = search(100, |request: &Copy2D| {
        assert!(request.extent.height < 5, "too high");
        Ok(())
    });
    let finding = finding.unwrap_err();
    assert_eq!((finding.fault, finding.request.extent), (None, (1, 5).into()));
    assert!(finding.to_string().starts_with("panicked: too high\nfor "));
}
