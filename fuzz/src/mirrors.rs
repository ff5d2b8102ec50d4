//! Any bytes as each mirror, through `Check`, `Debug` and the safe types and back. What `Check` accepts
//! must be sound by the header's address formulas.

use std::fmt::Debug;

use arbitrary::{Arbitrary, Result, Unstructured};
use bytemuck::Pod;
use cuda_params::raw::*;
use cuda_params::{
    ArrayDesc, ArrayInfo, BoxLayout, Check, Extent, ExternalHandle, Limits, MemoryImport, Origin, Resource,
    Rule, SemaphoreValue, SurfaceArgs, TextureArgs, Violation,
};

use crate::Tally;
use crate::draw::Draw;
use crate::window::{MOST, Window};

/// Draws one block, or the descriptors of one texture.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    match u.int_in_range(0..=19)? {
        0 => judge(u, tally, |block: CUDA_MEMCPY2D| copy(block.into())),
        1 => judge(u, tally, copy),
        2 => judge(u, tally, |block: CUDA_MEMCPY3D_PEER| copy(block.into())),
        3 => judge(u, tally, batch_member),
        4 => judge(u, tally, fill),
        5 => judge(u, tally, |block: CUDA_ARRAY_DESCRIPTOR| {
            assert_eq!(array(block.into()).to_raw_2d(), Ok(block))
        }),
        6 => judge(u, tally, |block| _ = array(block)),
        7 => judge(u, tally, resource),
        8 => judge(u, tally, tensor_map),
        9 => judge(u, tally, |block: CUDA_TEXTURE_DESC| assert_eq!(block.reserved, [0; 12])),
        10 => judge(u, tally, |view: CUDA_RESOURCE_VIEW_DESC| {
            assert!(view.firstMipmapLevel <= view.lastMipmapLevel && view.firstLayer <= view.lastLayer);
        }),
        12 => judge(u, tally, |args: TensorMapIm2colArgs| moves(args.box_layout(), args.tensorRank)),
        // No wide map passes on this device, so its model is tried on any block.
        13 => block(u).map(|wide: TensorMapIm2colWideArgs| moves(wide.box_layout(), wide.args.tensorRank)),
        14 => judge(u, tally, imported_memory),
        15 => judge(u, tally, |block: CUDA_EXTERNAL_MEMORY_BUFFER_DESC| {
            assert_eq!(
                MemoryImport::opaque_fd(u64::MAX)
                    .buffer_desc(block.offset.0, block.size.0)
                    .map(|built| built.size),
                Ok(block.size)
            );
        }),
        16 => judge(u, tally, imported_image),
        17 => judge(u, tally, |block: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC| {
            let handle = ExternalHandle::try_from(&block).unwrap();
            assert_eq!(ExternalHandle::try_from(&handle.semaphore_desc(block.r#type).unwrap()), Ok(handle));
        }),
        18 => judge(u, tally, |block: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS| {
            semaphore_value(
                |kind| SemaphoreValue::of_signal(&block, kind),
                |value, kind| SemaphoreValue::of_signal(&value.signal_params(kind)?, kind),
            );
        }),
        19 => judge(u, tally, |block: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS| {
            semaphore_value(
                |kind| SemaphoreValue::of_wait(&block, kind),
                |value, kind| SemaphoreValue::of_wait(&value.wait_params(kind)?, kind),
            );
        }),
        _ => texture(u, tally),
    }
}

/// The input's bytes as they are, or more often a block that is nearly right.
fn block<T: Pod + Debug + for<'a> Arbitrary<'a>>(u: &mut Unstructured) -> Result<T> {
    let mut block = T::zeroed();
    if u.one_in(8)? {
        u.fill_buffer(bytemuck::bytes_of_mut(&mut block))?;
    } else {
        block = u.arbitrary()?;
    }
    assert!(format!("{block:?}").ends_with('}'));
    Ok(block)
}

fn judge<T: Check + Pod + Debug + for<'a> Arbitrary<'a>>(
    u: &mut Unstructured,
    tally: &mut Tally,
    if_accepted: fn(T),
) -> Result<()> {
    let block: T = block(u)?;
    let anywhere = block.check(&Limits::ANY_DEVICE);
    findings_start_with_the_verdict(&block);
    if tally.note(block.check(&Limits::SM_90)).is_some() {
        assert_eq!(anywhere, Ok(()), "one device takes {block:?}");
        if_accepted(block);
    }
    Ok(())
}

/// Going on past a fault must not panic. Only the warnings that `check` lets pass may come before its verdict.
fn findings_start_with_the_verdict(block: &(impl Check + Debug)) {
    let passes = [Rule::ImpliedPitch, Rule::ImpliedSliceHeight, Rule::EmptyCopy];
    let mut first = None;
    block.findings(&Limits::SM_90, &mut |finding| {
        first = first.or(Some(finding).filter(|finding| !passes.contains(&finding.rule)));
    });
    assert_eq!(first, block.check(&Limits::SM_90).err(), "{block:?}");
}

/// The bytes of one linear end. A pitch or slice height of zero means the least that holds the box.
fn linear(base: u64, origin: Origin, extent: Extent, (pitch, slice_height): (usize, usize)) -> Window {
    let or = |given, packed| if given == 0 { packed } else { given };
    let pitch = or(pitch, origin.x.saturating_add(extent.width));
    let slice_height = or(slice_height, origin.y.saturating_add(extent.height));
    let whole = Window { start: base.into(), element: 1, extent, pitch, slice_height };
    let end = Window { start: whole.address(origin), ..whole };
    assert!(base != 0 && end.end() <= MOST, "{end:?} leaves the address space");
    assert!(origin.x as u128 + end.row_bytes() <= pitch as u128, "the rows of {end:?} pass their pitch");
    assert!(extent.depth == 1 || origin.y as u128 + extent.height as u128 <= slice_height as u128);
    end
}

fn apart(src: Option<Window>, dst: Option<Window>) {
    assert!(!src.zip(dst).is_some_and(|(src, dst)| src.meets_early(dst)), "{src:?} meets {dst:?}");
}

fn copy(b: CUDA_MEMCPY3D) {
    let extent = Extent::from((b.WidthInBytes, b.Height, b.Depth));
    let end = |tag, host: HostPtr, device: CUdeviceptr, origin: (_, _, _), steps| match tag {
        _ if extent.is_empty() => None,
        CU_MEMORYTYPE_HOST => Some(linear(host.0 as u64, origin.into(), extent, steps)),
        CU_MEMORYTYPE_DEVICE | CU_MEMORYTYPE_UNIFIED => Some(linear(device.0, origin.into(), extent, steps)),
        CU_MEMORYTYPE_ARRAY => None,
        _ => panic!("{tag:?} was accepted"),
    };
    apart(
        end(
            b.srcMemoryType,
            b.srcHost,
            b.srcDevice,
            (b.srcXInBytes, b.srcY, b.srcZ),
            (b.srcPitch, b.srcHeight),
        ),
        end(
            b.dstMemoryType,
            b.dstHost,
            b.dstDevice,
            (b.dstXInBytes, b.dstY, b.dstZ),
            (b.dstPitch, b.dstHeight),
        ),
    );
}

fn batch_member(member: CUDA_MEMCPY3D_BATCH_OP) {
    let extent = Extent::from((member.extent.width, member.extent.height, member.extent.depth));
    let [src, dst] = [member.src, member.dst].map(|operand| {
        let OperandPointer { ptr, rowLength, layerHeight, .. } = operand.op.ptr();
        (operand.r#type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
            .then(|| linear(ptr.0, Origin::default(), extent, (rowLength, layerHeight)))
    });
    apart(src, dst);
}

fn fill(block: CUDA_MEMSET_NODE_PARAMS) {
    let packed =
        Window::packed(block.dst.0.into(), block.elementSize as usize, (block.width, block.height).into());
    let window = if block.height > 1 { Window { pitch: block.pitch, ..packed } } else { packed };
    assert!(window.is_valid() && window.end() <= MOST, "{block:?}");
    assert!(window.rows().take(2).all(|row| row.start % window.element as u128 == 0), "{block:?}");
}

fn array(block: CUDA_ARRAY3D_DESCRIPTOR) -> ArrayDesc {
    let desc = ArrayDesc::from_raw(&block, None).unwrap();
    let ArrayInfo { shape, format, .. } = *desc.info();
    assert_eq!(shape.extent(), (block.Width, block.Height.max(1), block.Depth.max(1)).into());
    assert_eq!((format.code(), format.channels()), (block.Format, block.NumChannels));
    assert!(
        u32::try_from(block.Width | block.Height | block.Depth).is_ok(),
        "the driver would cut {block:?}"
    );
    desc
}

fn imported_memory(block: CUDA_EXTERNAL_MEMORY_HANDLE_DESC) {
    let handle = ExternalHandle::try_from(&block).unwrap();
    let import = MemoryImport::new(block.r#type, block.size.0);
    let flagged = if block.flags.is_empty() { import } else { import.dedicated() };
    assert_eq!(ExternalHandle::try_from(&flagged.handle_desc(handle).unwrap()), Ok(handle));
    assert!(import.buffer_desc(0, block.size.0).is_ok() && import.buffer_desc(1, block.size.0).is_err());
}

/// No more levels than halvings, and never none, which would corrupt the driver's heap.
fn imported_image(block: CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC) {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Flags, .. } = block.arrayDesc;
    assert!(block.numLevels > 0 && Width.max(Height).max(Depth) >> (block.numLevels - 1) > 0, "{block:?}");
    array(CUDA_ARRAY3D_DESCRIPTOR { Flags: Flags - ArrayFlags::COLOR_ATTACHMENT, ..block.arrayDesc });
}

/// Whatever the semaphore's type, the value that is read from a block survives being built again.
fn semaphore_value(
    read: impl Fn(CUexternalSemaphoreHandleType) -> Result<SemaphoreValue, Violation>,
    rebuild: impl Fn(SemaphoreValue, CUexternalSemaphoreHandleType) -> Result<SemaphoreValue, Violation>,
) {
    for kind in CUexternalSemaphoreHandleType::CONSTANTS
        .iter()
        .map(|constant| CUexternalSemaphoreHandleType(constant.value))
    {
        assert_eq!(rebuild(read(kind).unwrap(), kind), read(kind));
    }
}

fn resource(block: CUDA_RESOURCE_DESC) {
    let resource = Resource::try_from(&block).unwrap();
    if let Resource::Pitch2D { format, width, pitch_bytes, .. } = resource {
        assert!(width as u128 * format.element_bytes().unwrap() as u128 <= pitch_bytes as u128, "{block:?}");
    }
}

fn tensor_map(args: TensorMapTiledArgs) {
    let rank = args.tensorRank as usize;
    assert!(args.globalAddress.0 != 0 && args.globalAddress.0.is_multiple_of(16));
    assert!(args.globalDim[..rank].iter().all(|size| (1..=1 << 31).contains(size)));
    assert!(args.globalStrides[..rank - 1].iter().all(|stride| stride % 16 == 0 && *stride < 1 << 40));
    assert!(args.boxDim[..rank].iter().all(|size| (1..=256).contains(size)));
    let rules = [Rule::TensorStoreTail, Rule::TensorOverlap, Rule::SizeOverflow];
    assert!(args.check_store().err().is_none_or(|violation| rules.contains(&violation.rule)));
    moves(args.box_layout(), args.tensorRank);
}

/// The first elements of a box lie in its room, wherever the box is.
fn moves(layout: Result<BoxLayout, Violation>, rank: u32) {
    let Ok(layout) = layout else { return };
    assert!(layout.barrier_bytes() <= layout.shared_bytes());
    let far = [0, i32::MAX, i32::MAX, i32::MIN, i32::MAX];
    for corner in
        [0, 7, usize::MAX].into_iter().filter_map(|pixel| layout.corner_of_pixel(pixel)).chain([[0; 5], far])
    {
        let corner = &corner[..rank as usize];
        let loads = layout.load(corner, &[]).into_iter().flatten();
        let stores = layout.store(corner).into_iter().flatten();
        assert!(
            loads.take(300).chain(stores.take(300)).all(|element| element.shared < layout.shared_bytes())
        );
    }
}

fn texture(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let raw = block::<CUDA_RESOURCE_DESC>(u)?;
    let sampling = block::<CUDA_TEXTURE_DESC>(u)?;
    let limits = &Limits::SM_90;
    if let Ok(resource) = Resource::try_from(&raw) {
        let back = CUDA_RESOURCE_DESC { flags: raw.flags, ..resource.into() };
        // `Debug` shows the live arm alone, so junk after it may differ.
        assert_eq!((Resource::try_from(&back), format!("{back:?}")), (Ok(resource), format!("{raw:?}")));
    }
    let descriptor: CUDA_ARRAY3D_DESCRIPTOR = block(u)?;
    let array = ArrayInfo::new(&descriptor, u.arbitrary::<Option<u8>>()?.map(u32::from)).ok();
    let mut view = if u.arbitrary()? { Some(block::<CUDA_RESOURCE_VIEW_DESC>(u)?) } else { None };
    if let Some(view) = view.as_mut().filter(|view| view.width % 4 != 0) {
        (view.width, view.height, view.depth) = (descriptor.Width, descriptor.Height, descriptor.Depth);
    }
    if tally
        .note(
            (TextureArgs { resource: &raw, texture: &sampling, view: view.as_ref() }, array.as_ref())
                .check(limits),
        )
        .is_some()
    {
        assert_eq!(raw.check(limits).and(sampling.check(limits)), Ok(()));
    }
    assert!(
        (SurfaceArgs { resource: &raw }, array.as_ref()).check(limits).is_err()
            || raw.resType == CU_RESOURCE_TYPE_ARRAY
    );
    Ok(())
}
