//! Contexts and their settings.

use super::device::{check_context_flags, check_device};
use super::streams::{GREATEST_PRIORITY, LEAST_PRIORITY};
use crate::host::boundary::Out;
use crate::host::objects::new_handle;
use crate::host::probe::Ticket;
use crate::host::state::State;
use crate::host::thread::Stack;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

const API_VERSION: u32 = 3020;

fn limit(state: &mut State, which: CUlimit) -> Answer<&mut usize> {
    which.constant().or_invalid()?;
    state.current_mut()?.limits.get_mut(which.0 as usize).ok_or(CUDA_ERROR_UNSUPPORTED_LIMIT)
}

entries! {
    fn cuCtxCreate(state, context: Out<CUcontext>, flags: ContextFlags, device: CUdevice) {
        check_device(device).and(check_context_flags(flags))?;
        context.make(|| {
            let handle = CUcontext(new_handle());
            Stack::with(|stack| stack.push(handle))?;
            state.open_context(handle, flags, Ticket::issue());
            Ok(handle)
        })
    }

    fn cuCtxDestroy(state, context: CUcontext) {
        if state.primary.handle == Some(context) {
            return Err(CUDA_ERROR_INVALID_CONTEXT);
        }
        state.close_context(context)?;
        if Stack::with(Stack::top) == Some(context) {
            Stack::with(Stack::pop);
        }
        Ok(())
    }

    fn cuCtxPushCurrent(state, context: CUcontext) {
        state.contexts.object_even_if_failed(context.0)?;
        state.refuse_shutdown(context)?;
        Stack::with(|stack| stack.push(context))
    }

    fn cuCtxPopCurrent(_, context: Out<CUcontext>) {
        Stack::with(Stack::pop).map(|popped| context.offer(popped)).ok_or(CUDA_ERROR_INVALID_CONTEXT)
    }

    fn cuCtxGetCurrent(_, context: Out<CUcontext>) {
        context.set(Stack::with(Stack::top).unwrap_or_default())
    }

    fn cuCtxSetCurrent(state, context: CUcontext) {
        if context.0 != 0 {
            state.contexts.object_even_if_failed(context.0)?;
        }
        Stack::with(Stack::pop);
        if context.0 == 0 { Ok(()) } else { Stack::with(|stack| stack.push(context)) }
    }

    fn cuCtxGetDevice(state, device: Out<CUdevice>) {
        state.current()?;
        device.set(CUdevice(0))
    }

    fn cuCtxGetFlags(state, flags: Out<ContextFlags>) {
        flags.set(state.current_mut()?.flags)
    }

    fn cuCtxGetApiVersion(state, context: CUcontext, version: Out<u32>) {
        if context.0 == 0 { state.current_mut()? } else { state.contexts.get(context.0)? };
        version.set(API_VERSION)
    }

    fn cuCtxSynchronize(state) {
        let context = state.current()?;
        state.refuse_captures(context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, |_| true)?;
        state.awaited = Some(state.queue.barrier(context));
        Ok(())
    }

    fn cuCtxGetLimit(state, value: Out<usize>, which: CUlimit) {
        value.set(*limit(state, which)?)
    }

    fn cuCtxSetLimit(state, which: CUlimit, value: usize) {
        state.current_unrestricted()?;
        limit(state, which).map(|limit| *limit = value)
    }

    fn cuCtxGetCacheConfig(state, config: Out<CUfunc_cache>) {
        config.set(state.current_mut()?.cache)
    }

    fn cuCtxSetCacheConfig(state, config: CUfunc_cache) {
        config.constant().or_invalid()?;
        state.current_mut().map(|context| context.cache = config)
    }

    // Banks have a fixed size on the device that the back end stands in for.
    fn cuCtxGetSharedMemConfig(state, config: Out<CUsharedconfig>) {
        state.current()?;
        config.set(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)
    }

    fn cuCtxSetSharedMemConfig(state, config: CUsharedconfig) {
        state.current()?;
        require(config.constant().is_some())
    }

    fn cuCtxGetStreamPriorityRange(state, least: Out<i32>, greatest: Out<i32>) {
        state.current()?;
        least.offer(LEAST_PRIORITY);
        greatest.offer(GREATEST_PRIORITY);
        Ok(())
    }

    fn cuCtxEnablePeerAccess(state, peer: CUcontext, flags: u32) {
        state.current()?;
        state.contexts.get(peer.0)?;
        require(flags == 0).and(Err(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED))
    }

    fn cuCtxDisablePeerAccess(state, peer: CUcontext) {
        state.current()?;
        state.contexts.get(peer.0).and(Err(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED))
    }
}
