//! Each 1D copy moves the same span between two buffers of the kinds that it takes.

use std::ffi::c_void;

use cuda_params::raw::*;

use crate::scene::*;

const LEN: usize = 64;
const FROM: usize = 8;
const TO: usize = 16;
const BYTES: usize = 20;

/// A buffer, named by the arguments that a 1D copy takes for a place in it.
trait Buffer: Copy {
    fn new(scene: &Scene, bytes: &[u8], offset: usize) -> Self;
    fn contents(self) -> Vec<u8>;
}

#[derive(Clone, Copy)]
struct Device(CUdeviceptr);
#[derive(Clone, Copy)]
struct Host(*mut c_void, Mapped);
#[derive(Clone, Copy)]
struct Array(CUarray);

impl Buffer for Device {
    fn new(scene: &Scene, bytes: &[u8], offset: usize) -> Self {
        Self(past(scene.device(bytes), offset))
    }

    fn contents(self) -> Vec<u8> {
        download(CUdeviceptr(self.0.0 - TO as u64), LEN)
    }
}

impl Buffer for Host {
    fn new(scene: &Scene, bytes: &[u8], offset: usize) -> Self {
        let memory = scene.pinned(bytes);
        Self(memory.pointer.wrapping_byte_add(offset), memory)
    }

    fn contents(self) -> Vec<u8> {
        self.1.read()
    }
}

impl Buffer for Array {
    fn new(scene: &Scene, bytes: &[u8], _: usize) -> Self {
        Self(scene.row_array(bytes))
    }

    fn contents(self) -> Vec<u8> {
        let mut bytes = vec![0xee; LEN];
        call!(cuMemcpyAtoH(bytes.as_mut_ptr().cast(), self.0, 0, LEN));
        bytes
    }
}

#[track_caller]
fn moves_from<D: Buffer, S>(scene: &Scene, src: S, copy: impl FnOnce(D, S, CUstream)) {
    let dst = D::new(scene, &[0; LEN], TO);
    let stream = scene.stream();
    copy(dst, src, stream);
    call!(cuStreamSynchronize(stream));
    let mut expected = vec![0; LEN];
    expected[TO..][..BYTES].copy_from_slice(&pattern(LEN)[FROM..][..BYTES]);
    assert_eq!(dst.contents(), expected);
}

#[track_caller]
fn moves<D: Buffer, S: Buffer>(scene: Scene, copy: impl FnOnce(D, S, CUstream)) {
    moves_from(&scene, S::new(&scene, &pattern(LEN), FROM), copy);
}

/// The source is in a second context, and the contexts come as destination and source.
#[track_caller]
fn moves_between_contexts(scene: Scene, copy: impl FnOnce(Device, Device, [CUcontext; 2], CUstream)) {
    let other = scene.other_context(ContextFlags::empty());
    let src = within(other, || Device::new(&scene, &pattern(LEN), FROM));
    moves_from(&scene, src, |dst, src, stream| copy(dst, src, [scene.context, other], stream));
}

#[test]
fn unified() {
    moves(checks("cuMemcpy"), |Device(dst), Host(src, _), _| {
        call!(cuMemcpy(dst, CUdeviceptr(src as u64), BYTES))
    });
}

#[test]
fn unified_async() {
    moves(checks("cuMemcpyAsync"), |Host(dst, _), Device(src), stream| {
        call!(cuMemcpyAsync(CUdeviceptr(dst as u64), src, BYTES, stream))
    });
}

#[test]
fn host_to_device() {
    moves(checks("cuMemcpyHtoD"), |Device(dst), Host(src, _), _| call!(cuMemcpyHtoD(dst, src, BYTES)));
}

#[test]
fn host_to_device_async() {
    moves(checks("cuMemcpyHtoDAsync"), |Device(dst), Host(src, _), stream| {
        call!(cuMemcpyHtoDAsync(dst, src, BYTES, stream))
    });
}

#[test]
fn device_to_host() {
    moves(checks("cuMemcpyDtoH"), |Host(dst, _), Device(src), _| call!(cuMemcpyDtoH(dst, src, BYTES)));
}

#[test]
fn device_to_host_async() {
    moves(checks("cuMemcpyDtoHAsync"), |Host(dst, _), Device(src), stream| {
        call!(cuMemcpyDtoHAsync(dst, src, BYTES, stream))
    });
}

#[test]
fn device_to_device() {
    moves(checks("cuMemcpyDtoD"), |Device(dst), Device(src), _| call!(cuMemcpyDtoD(dst, src, BYTES)));
}

#[test]
fn device_to_device_async() {
    moves(checks("cuMemcpyDtoDAsync"), |Device(dst), Device(src), stream| {
        call!(cuMemcpyDtoDAsync(dst, src, BYTES, stream))
    });
}

#[test]
fn host_to_array() {
    moves(checks("cuMemcpyHtoA"), |Array(dst), Host(src, _), _| call!(cuMemcpyHtoA(dst, TO, src, BYTES)));
}

#[test]
fn host_to_array_async() {
    moves(checks("cuMemcpyHtoAAsync"), |Array(dst), Host(src, _), stream| {
        call!(cuMemcpyHtoAAsync(dst, TO, src, BYTES, stream))
    });
}

#[test]
fn array_to_host() {
    moves(checks("cuMemcpyAtoH"), |Host(dst, _), Array(src), _| call!(cuMemcpyAtoH(dst, src, FROM, BYTES)));
}

#[test]
fn array_to_host_async() {
    moves(checks("cuMemcpyAtoHAsync"), |Host(dst, _), Array(src), stream| {
        call!(cuMemcpyAtoHAsync(dst, src, FROM, BYTES, stream))
    });
}

#[test]
fn device_to_array() {
    moves(checks("cuMemcpyDtoA"), |Array(dst), Device(src), _| call!(cuMemcpyDtoA(dst, TO, src, BYTES)));
}

#[test]
fn array_to_device() {
    moves(checks("cuMemcpyAtoD"), |Device(dst), Array(src), _| call!(cuMemcpyAtoD(dst, src, FROM, BYTES)));
}

#[test]
fn array_to_array() {
    moves(checks("cuMemcpyAtoA"), |Array(dst), Array(src), _| call!(cuMemcpyAtoA(dst, TO, src, FROM, BYTES)));
}

#[test]
fn peer() {
    moves_between_contexts(checks("cuMemcpyPeer"), |Device(dst), Device(src), [to, from], _| {
        call!(cuMemcpyPeer(dst, to, src, from, BYTES))
    });
}

#[test]
fn peer_async() {
    moves_between_contexts(checks("cuMemcpyPeerAsync"), |Device(dst), Device(src), [to, from], stream| {
        call!(cuMemcpyPeerAsync(dst, to, src, from, BYTES, stream))
    });
}
