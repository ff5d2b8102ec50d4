//! The one device, and its primary context.

use crate::Format;
use crate::host::block::TOTAL_BYTES;
use crate::host::boundary::Out;
use crate::host::objects::new_handle;
use crate::host::probe::{Ticket, fault};
use crate::host::state::State;
use crate::host::{Answer, LIMITS, OrInvalid, require};
use crate::raw::*;

const NAME: &[u8] = b"Host memory (no GPU)";
const LINEAR_TEXTURE_BYTES: usize = 1 << 32;
const LINEAR_TEXTURE_TEXELS: usize = 1 << 30;

pub(super) fn check_device(device: CUdevice) -> Answer {
    if device.0 == 0 { Ok(()) } else { Err(CUDA_ERROR_INVALID_DEVICE) }
}

pub(super) fn check_context_flags(flags: ContextFlags) -> Answer {
    let schedules = ContextFlags::SCHED_SPIN | ContextFlags::SCHED_YIELD | ContextFlags::SCHED_BLOCKING_SYNC;
    require(ContextFlags::all().contains(flags) && (flags & schedules).bits().count_ones() <= 1)
}

pub(super) fn linear_texture_width(element_bytes: usize) -> usize {
    (LINEAR_TEXTURE_BYTES / element_bytes).min(LINEAR_TEXTURE_TEXELS)
}

pub(super) fn attribute(which: CUdevice_attribute) -> Answer<usize> {
    let limit = LIMITS.attributes().find(|(attribute, _)| *attribute == which);
    Ok(match which {
        CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => 1024,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
        | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED => 1,
        _ => limit.map(|(_, value)| value).or_else(|| which.constant().map(|_| 0)).or_invalid()?,
    })
}

fn reset_primary(state: &mut State) -> Answer {
    state.active_primary().map_or(Ok(()), |context| state.close_context(context))?;
    state.primary.flags = ContextFlags::empty();
    Ok(())
}

entries! {
    fn cuInit(_, flags: u32) {
        require(flags == 0)
    }

    fn cuDeviceGetCount(_, count: Out<i32>) {
        count.set(1)
    }

    fn cuDeviceGet(_, device: Out<CUdevice>, ordinal: i32) {
        check_device(CUdevice(ordinal))?;
        device.set(CUdevice(ordinal))
    }

    fn cuDeviceGetName(_, name: Out<Char>, len: i32, device: CUdevice) {
        check_device(device)?;
        require(len > 0)?;
        let text = NAME.iter().take(len as usize - 1).chain(&[0]);
        text.enumerate().try_for_each(|(index, byte)| name.element(index).set(Char(*byte)))
    }

    fn cuDeviceGetUuid(_, uuid: Out<CUuuid>, device: CUdevice) {
        check_device(device)?;
        uuid.set(bytemuck::cast(*b"cuda-params host"))
    }

    fn cuDeviceTotalMem(_, bytes: Out<usize>, device: CUdevice) {
        check_device(device)?;
        bytes.set(TOTAL_BYTES)
    }

    fn cuDeviceGetAttribute(_, value: Out<i32>, which: CUdevice_attribute, device: CUdevice) {
        check_device(device)?;
        value.set(attribute(which)? as i32)
    }

    fn cuDeviceGetTexture1DLinearMaxWidth(
        _,
        width: Out<usize>,
        format: CUarray_format,
        channels: u32,
        device: CUdevice
    ) {
        check_device(device)?;
        let element_bytes = Format::new(format, channels).ok().and_then(Format::element_bytes).or_invalid()?;
        width.set(linear_texture_width(element_bytes))
    }

    fn cuDeviceCanAccessPeer(_, can: Out<i32>, device: CUdevice, peer: CUdevice) {
        check_device(device).and(check_device(peer))?;
        can.set(0)
    }

    fn cuDeviceGetP2PAttribute(
        _,
        _value: Out<i32>,
        _which: CUdevice_P2PAttribute,
        _src: CUdevice,
        _dst: CUdevice
    ) {
        Err(CUDA_ERROR_INVALID_DEVICE)
    }

    fn cuDevicePrimaryCtxRetain(state, context: Out<CUcontext>, device: CUdevice) {
        check_device(device)?;
        context.make(|| {
            let handle = *state.primary.handle.get_or_insert_with(|| CUcontext(new_handle()));
            if state.active_primary().is_none() {
                state.open_context(handle, state.primary.flags, Ticket::default());
            }
            state.primary.retains.push(Ticket::issue());
            Ok(handle)
        })
    }

    fn cuDevicePrimaryCtxRelease(state, device: CUdevice) {
        check_device(device)?;
        state.active_primary().map_or(Ok(()), |context| state.refuse_shutdown(context))?;
        let Some(ticket) = state.primary.retains.pop() else {
            fault(format_args!("the primary context is released more often than retained"));
            return Err(CUDA_ERROR_INVALID_CONTEXT);
        };
        ticket.hand_back();
        if state.primary.retains.is_empty() { reset_primary(state) } else { Ok(()) }
    }

    fn cuDevicePrimaryCtxSetFlags(state, device: CUdevice, flags: ContextFlags) {
        check_device(device).and(check_context_flags(flags))?;
        if let Some(context) = state.active_primary() {
            state.contexts.get(context.0)?.flags = flags;
        }
        state.primary.flags = flags;
        Ok(())
    }

    fn cuDevicePrimaryCtxGetState(state, device: CUdevice, flags: Out<ContextFlags>, active: Out<i32>) {
        check_device(device)?;
        flags.set(state.primary.flags)?;
        active.set(state.active_primary().is_some().into())
    }

    fn cuDevicePrimaryCtxReset(state, device: CUdevice) {
        check_device(device)?;
        reset_primary(state)
    }
}
