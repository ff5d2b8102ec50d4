//! DLPack tensors from a producer that the test plays, and to a consumer that it plays.

use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cuda_params::host::Probe;
use cuda_params::interop::dlpack::Tensor;
use cuda_params::interop::dlpack::ffi::*;
use cuda_params::space::{Device, Host, Pinned};
use cuda_params::*;

use crate::common::{Outcome, context, refusal, rule};

/// What a produced tensor keeps alive.
struct Produced {
    _memory: DeviceBuffer<i32>,
    _lists: [Vec<i64>; 2],
    deletions: Arc<AtomicUsize>,
}

unsafe extern "C" fn delete(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `produce` boxed both.
    unsafe { Box::from_raw(Box::from_raw(managed).manager_ctx.cast::<Produced>()) }
        .deletions
        .fetch_add(1, SeqCst);
}

/// Imports a tensor over the numbers 0 to 23, after `change`. Empty `strides` are null. It also counts the deleter's calls.
fn produce(
    ctx: &Context,
    shape: &[i64],
    strides: &[i64],
    change: impl FnOnce(&mut DLManagedTensorVersioned),
) -> (Result<Tensor, Error>, Arc<AtomicUsize>) {
    let memory = ctx.upload(&Vec::from_iter(0..24)).unwrap();
    let deletions = Arc::default();
    let mut shape = shape.to_vec();
    let mut strides = strides.to_vec();
    let dl_tensor = DLTensor {
        data: memory.device_ptr().0 as *mut _,
        device: DLDevice { device_type: DLDeviceType::kDLCUDA, device_id: 0 },
        ndim: shape.len() as i32,
        dtype: DLDataType { code: 0, bits: 32, lanes: 1 },
        shape: shape.as_mut_ptr(),
        strides: if strides.is_empty() { null_mut() } else { strides.as_mut_ptr() },
        byte_offset: 0,
    };
    let manager_ctx = Box::into_raw(Box::new(Produced {
        _memory: memory,
        _lists: [shape, strides],
        deletions: Arc::clone(&deletions),
    }))
    .cast();
    let version = DLPackVersion { major: 1, minor: 9 };
    let mut managed =
        DLManagedTensorVersioned { version, manager_ctx, deleter: Some(delete), flags: 0, dl_tensor };
    change(&mut managed);
    // SAFETY: the tensor is valid, or is refused before its memory is touched.
    (unsafe { Tensor::from_versioned(ctx, NonNull::from(Box::leak(Box::new(managed))), None) }, deletions)
}

fn elements(tensor: &Tensor) -> Result<Vec<i32>, Error> {
    tensor.context().download(tensor.view::<i32, Device>()?)
}

#[test]
fn strides_offset_and_lanes_place_each_element() -> Outcome {
    let ctx = context();
    let read = |shape, strides, offset: u64, lanes| {
        let change = |managed: &mut DLManagedTensorVersioned| {
            (managed.dl_tensor.byte_offset, managed.dl_tensor.dtype.lanes) = (4 * offset, lanes)
        };
        let tensor = produce(&ctx, shape, strides, change).0?;
        Ok::<_, Error>((tensor.shape().to_vec(), elements(&tensor)?))
    };
    assert_eq!(read(&[2, 3], &[], 0, 1)?, (vec![2, 3], vec![0, 1, 2, 3, 4, 5]));
    assert_eq!(read(&[2, 3], &[1, -4], 10, 1)?, (vec![2, 3], vec![10, 6, 2, 11, 7, 3]));
    assert_eq!(read(&[2], &[(-8_i64 as u64 / 4) as i64], 5, 1)?, (vec![2], vec![5, 3]), "as CuPy gives -2");
    assert_eq!(read(&[2], &[3], 1, 2)?, (vec![2, 2], vec![1, 2, 7, 8]));
    assert_eq!(read(&[2], &[], 0, 2)?, (vec![2, 2], vec![0, 1, 2, 3]));
    assert_eq!(read(&[], &[], 23, 1)?, (vec![], vec![23]));
    let empty = produce(&ctx, &[3, 0], &[], |managed| managed.dl_tensor.data = null_mut()).0?;
    assert_eq!(elements(&empty)?, []);
    Ok(())
}

#[test]
fn a_refused_tensor_is_named_and_deleted_once() {
    type Change = fn(&mut DLManagedTensorVersioned);
    let cases: [(&[i64], &[i64], Change, Rule); 14] = [
        (&[4], &[], |managed| managed.version.major = 2, Rule::DlpackVersion),
        (
            &[4],
            &[],
            |managed| managed.dl_tensor.device.device_type = DLDeviceType::kDLVulkan,
            Rule::DlpackUnsupported,
        ),
        (&[4], &[], |managed| managed.dl_tensor.device.device_id = 1, Rule::DlpackDevice),
        (&[4], &[], |managed| managed.dl_tensor.dtype.bits = 4, Rule::DlpackUnsupported),
        (&[4], &[], |managed| managed.dl_tensor.dtype.lanes = 0, Rule::DlpackUnsupported),
        (&[4], &[], |managed| managed.dl_tensor.ndim = -1, Rule::DlpackUnsupported),
        (&[4], &[], |managed| managed.dl_tensor.shape = null_mut(), Rule::NullAddress),
        (&[4], &[], |managed| managed.dl_tensor.data = null_mut(), Rule::NullAddress),
        (&[4], &[], |managed| managed.dl_tensor.byte_offset = u64::MAX, Rule::SizeOverflow),
        (&[4], &[], |managed| managed.dl_tensor.data = managed.manager_ctx, Rule::NotDeviceMemory),
        (&[-1], &[], |_| (), Rule::DlpackUnsupported),
        (&[1; 17], &[], |_| (), Rule::StridedRank),
        (&[3], &[1 << 60], |_| (), Rule::SizeOverflow),
        (&[25], &[], |_| (), Rule::PastAllocation),
    ];
    let ctx = context();
    for (shape, strides, change, expected) in cases {
        let (result, deletions) = produce(&ctx, shape, strides, change);
        assert_eq!((rule(result), deletions.load(SeqCst)), (expected, 1));
    }
}

#[test]
fn a_view_must_have_the_tensors_type_space_and_rights() -> Outcome {
    let ctx = context();
    let mut tensor = produce(&ctx, &[4], &[], |managed| managed.flags = 1).0?;
    let wrong_type = refusal(tensor.view::<f32, Device>()).to_string();
    assert!(wrong_type.starts_with("the tensor's type is int32, but the view's is float32"), "{wrong_type}");
    assert_eq!(rule(tensor.view::<i64, Device>()), Rule::DlpackType);
    assert_eq!(
        [rule(tensor.view::<i32, Host>()), rule(tensor.view::<i32, Pinned>())],
        [Rule::DlpackDevice; 2]
    );
    assert_eq!(rule(tensor.view_mut::<i32, Device>()), Rule::DlpackReadOnly);
    // SAFETY: the tensor was just handed out.
    let again = unsafe { Tensor::from_versioned(&ctx, tensor.into_versioned(None)?, None)? };
    assert_eq!(rule(again.into_legacy(None)), Rule::DlpackReadOnly);
    assert_eq!(rule(produce(&ctx, &[4], &[0], |_| ()).0?.view_mut::<i32, Device>()), Rule::RepeatedElement);
    Ok(())
}

#[test]
fn the_deleter_runs_once_after_queued_work_and_textures() -> Outcome {
    let ctx = context();
    let probe = Probe::start();
    let stream = ctx.stream()?;
    let mut seen = ctx.pinned::<i32>(4)?;
    let (tensor, deletions) = produce(&ctx, &[4], &[], |_| ());
    let tensor = tensor?;
    let row = View::try_from(tensor.view::<i32, Device>()?)?;
    let texture = ctx.texture(ResourceDesc::linear(row)?, Sampler::new())?.into_static()?;
    stream.copy(row, &mut seen)?;
    drop(tensor);
    assert_eq!(deletions.load(SeqCst), 0);
    drop(texture);
    assert_eq!((deletions.load(SeqCst), seen.as_slice()?, probe.faults()), (1, &[0, 1, 2, 3][..], vec![]));
    Ok(())
}

#[test]
fn a_buffer_goes_out_with_its_pitch_and_is_freed_by_the_deleter() -> Outcome {
    let ctx = context();
    let probe = Probe::start();
    let buffer = ctx.pitched::<u16>((3, 2))?;
    let address = buffer.device_ptr().0;
    let pitch = buffer.pitch_bytes() as i64;
    let managed = Tensor::from_buffer_with(buffer, |all| all.slice(2, 1..))?.into_legacy(None)?;
    // SAFETY: the tensor was just handed out, and is deleted once.
    unsafe {
        let DLManagedTensor { dl_tensor: raw, deleter, .. } = *managed.as_ptr();
        let list = |first| std::slice::from_raw_parts(first, raw.ndim as usize);
        assert_eq!((list(raw.shape), list(raw.strides)), (&[1, 2, 2][..], &[4, pitch / 2, 1][..]));
        assert_eq!(
            (raw.data as u64, raw.byte_offset, raw.dtype.code, raw.dtype.bits),
            (address + 2, 0, 1, 16)
        );
        deleter.ok_or("no deleter")?(managed.as_ptr());
    }
    assert_eq!(probe.live_objects(), 0);
    Ok(())
}

#[test]
fn work_is_ordered_through_the_stream_that_both_sides_name() -> Outcome {
    let ctx = context();
    let producer = ctx.stream()?;
    let between = ctx.stream()?;
    let mut pinned = ctx.pinned::<i32>(4)?;
    let source = ctx.upload(&[1, 2, 3, 4])?;
    producer.copy(&source, &mut pinned)?;
    let managed = Tensor::from_buffer(pinned)?.into_legacy(Some(&between))?;
    // SAFETY: the tensor was just handed out, after that stream.
    let tensor = unsafe { Tensor::from_legacy(&ctx, managed, Some(&between))? };
    assert_eq!(ctx.download(View::try_from(tensor.view::<i32, Pinned>()?)?)?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn only_the_buffer_itself_can_go_out() -> Outcome {
    let ctx = context();
    let other = Box::leak(Box::new(ctx.buffer::<u8>(4)?));
    assert_eq!(
        Tensor::from_buffer_with(ctx.buffer::<u8>(4)?, |_| StridedMut::packed(other, [4])).unwrap_err().error,
        Error::NotOwned
    );
    let managed = Tensor::from_buffer(ctx.managed::<u8>(4)?)?;
    assert_eq!(
        (managed.device().device_type, managed.view::<u8, Device>()?.shape()),
        (DLDeviceType::kDLCUDAManaged, &[1, 1, 4][..])
    );
    Ok(())
}

#[test]
fn a_refused_export_hands_back_what_it_was_given() -> Outcome {
    let ctx = context();
    let too_long = Tensor::from_buffer_with(ctx.buffer::<i32>(0)?, |all| all.reshape([0, usize::MAX]));
    assert_eq!(rule(too_long), Rule::OutOfRange);
    let buffer = Tensor::from_buffer_with(ctx.upload(&[1, 2])?, |all| all.permute([0])).unwrap_err().value;
    assert_eq!(ctx.download(&buffer)?, [1, 2]);
    let read_only = produce(&ctx, &[2], &[], |managed| managed.flags = 1).0?;
    assert_eq!(elements(&read_only.into_legacy(None).unwrap_err().value)?, [0, 1]);
    Ok(())
}
