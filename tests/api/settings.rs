//! Devices, and the settings of contexts.

use cuda_params::raw::*;
use cuda_params::*;

use crate::common::{Outcome, context, gpu};

#[test]
fn a_device_describes_itself() -> Outcome {
    let ctx = context();
    let device = ctx.device();
    let MemoryInfo { free_bytes: free, total_bytes: total, .. } = ctx.memory_info()?;
    assert!(!device.name()?.is_empty() && free <= total && total == device.total_memory_bytes()?);
    for (attribute, value) in ctx.limits().attributes() {
        assert_eq!(device.attribute(attribute)? as usize, value, "{attribute:?}");
    }
    assert!(device.linear_texture_width(Format::of::<f32>())? >= 1 << 27);
    assert!(!device.can_access_peer(&device)?);
    let unknown = device.attribute(CUdevice_attribute(9999)).unwrap_err().to_string();
    assert!(
        unknown.contains("CUdevice_attribute(9999)")
            && unknown.contains("cuDeviceGetAttribute failed with CUDA_ERROR_INVALID_VALUE"),
        "{unknown}"
    );
    Ok(())
}

#[test]
fn context_settings_read_back() -> Outcome {
    let ctx = Context::create(&context().device(), ContextFlags::SCHED_YIELD)?;
    assert!(ctx.flags()?.contains(ContextFlags::SCHED_YIELD) && ctx.api_version()? >= 3020);
    ctx.set_resource_limit(CU_LIMIT_STACK_SIZE, 2048)?;
    ctx.set_cache_config(CU_FUNC_CACHE_PREFER_SHARED)?;
    ctx.set_bank_config(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)?;
    ctx.synchronize()?;
    assert_eq!(
        (ctx.resource_limit(CU_LIMIT_STACK_SIZE)?, ctx.cache_config()?),
        (2048, CU_FUNC_CACHE_PREFER_SHARED)
    );
    assert_eq!(ctx.bank_config()?, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
    Ok(())
}

#[test]
fn things_of_another_context_are_named() -> Outcome {
    let ctx = context();
    let other = Context::create(&ctx.device(), ContextFlags::empty())?;
    assert_eq!(ctx.fill(&mut other.buffer::<u8>(4)?, 1), Err(Error::WrongContext("memory")));
    assert_eq!(
        ctx.stream()?.record(&mut other.event(EventFlags::empty())?),
        Err(Error::WrongContext("event"))
    );
    let stream = other.stream()?;
    // SAFETY: the handle is refused before it is used.
    let wrapped = unsafe { Stream::from_raw(&ctx, stream.as_raw(), ()) };
    assert_eq!(wrapped.unwrap_err(), Error::WrongContext("stream"));
    Ok(())
}

#[test]
fn managed_memory_can_be_attached_to_one_stream() -> Outcome {
    let ctx = context();
    let stream = ctx.stream()?;
    let mut managed = ctx.managed::<u8>(4)?;
    // SAFETY: only this stream and the host use the buffer.
    unsafe { stream.attach(&mut managed, AttachFlags::SINGLE)? };
    stream.fill(&mut managed, 3)?;
    assert_eq!(managed.as_slice()?, [3; 4]);
    Ok(())
}

#[test]
fn write_combined_memory_uploads() -> Outcome {
    let ctx = context();
    let mut pinned = ctx.pinned_with::<u8>(4, HostAllocFlags::WRITECOMBINED)?;
    pinned.as_mut_slice()?[1] = 5;
    assert_eq!(ctx.download(&ctx.upload(&pinned)?)?, [0, 5, 0, 0]);
    Ok(())
}

#[test]
fn a_missing_driver_or_device_is_named() {
    let error = Context::new(usize::MAX).unwrap_err().to_string();
    assert!(
        ["no CUDA driver: cannot load", "cuInit failed with", "there is no CUDA device"]
            .iter()
            .any(|cause| error.contains(cause)),
        "{error}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_primary_context_is_shared_and_can_be_wrapped() -> Outcome {
    let ctx = gpu();
    // SAFETY: the clone keeps the context alive.
    let wrapped = unsafe { Context::from_raw(ctx.as_raw(), ctx.clone())? };
    assert!(ctx == gpu() && ctx == wrapped && ctx.device().primary_state()?.1);
    assert_eq!(wrapped.download(&ctx.upload(&[1, 2])?)?, [1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs an H100 or H200"]
fn the_constant_limits_are_those_of_the_device() {
    assert!(gpu().limits().attributes().eq(Limits::SM_90.attributes()), "{:?}", gpu().limits());
}
