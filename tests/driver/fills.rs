//! Each memset writes its elements and nothing around them.

use cuda_params::raw::*;

use crate::scene::*;

const LEN: usize = 128;
const START: usize = 8;
const PITCH: usize = 32;
const WIDTH: usize = 5;
const HEIGHT: usize = 3;

#[track_caller]
fn fills(scene: Scene, element: &[u8], rows: usize, fill: impl FnOnce(CUdeviceptr, CUstream)) {
    let memory = scene.device(&[0; LEN]);
    let stream = scene.stream();
    fill(past(memory, START), stream);
    call!(cuStreamSynchronize(stream));
    let mut expected = vec![0; LEN];
    let row = element.repeat(WIDTH);
    for y in 0..rows {
        expected[START + y * PITCH..][..row.len()].copy_from_slice(&row);
    }
    assert_eq!(download(memory, LEN), expected);
}

#[test]
fn row_of_u8() {
    fills(checks("cuMemsetD8"), &[1], 1, |dst, _| call!(cuMemsetD8(dst, 0x01, WIDTH)));
}

#[test]
fn row_of_u16() {
    fills(checks("cuMemsetD16"), &[1, 2], 1, |dst, _| call!(cuMemsetD16(dst, 0x0201, WIDTH)));
}

#[test]
fn row_of_u32() {
    fills(checks("cuMemsetD32"), &[1, 2, 3, 4], 1, |dst, _| call!(cuMemsetD32(dst, 0x0403_0201, WIDTH)));
}

#[test]
fn row_of_u8_async() {
    fills(checks("cuMemsetD8Async"), &[1], 1, |dst, stream| call!(cuMemsetD8Async(dst, 0x01, WIDTH, stream)));
}

#[test]
fn row_of_u16_async() {
    fills(checks("cuMemsetD16Async"), &[1, 2], 1, |dst, stream| {
        call!(cuMemsetD16Async(dst, 0x0201, WIDTH, stream))
    });
}

#[test]
fn row_of_u32_async() {
    fills(checks("cuMemsetD32Async"), &[1, 2, 3, 4], 1, |dst, stream| {
        call!(cuMemsetD32Async(dst, 0x0403_0201, WIDTH, stream))
    });
}

#[test]
fn rectangle_of_u8() {
    fills(checks("cuMemsetD2D8"), &[1], HEIGHT, |dst, _| {
        call!(cuMemsetD2D8(dst, PITCH, 0x01, WIDTH, HEIGHT))
    });
}

#[test]
fn rectangle_of_u16() {
    fills(checks("cuMemsetD2D16"), &[1, 2], HEIGHT, |dst, _| {
        call!(cuMemsetD2D16(dst, PITCH, 0x0201, WIDTH, HEIGHT))
    });
}

#[test]
fn rectangle_of_u32() {
    fills(checks("cuMemsetD2D32"), &[1, 2, 3, 4], HEIGHT, |dst, _| {
        call!(cuMemsetD2D32(dst, PITCH, 0x0403_0201, WIDTH, HEIGHT))
    });
}

#[test]
fn rectangle_of_u8_async() {
    fills(checks("cuMemsetD2D8Async"), &[1], HEIGHT, |dst, stream| {
        call!(cuMemsetD2D8Async(dst, PITCH, 0x01, WIDTH, HEIGHT, stream))
    });
}

#[test]
fn rectangle_of_u16_async() {
    fills(checks("cuMemsetD2D16Async"), &[1, 2], HEIGHT, |dst, stream| {
        call!(cuMemsetD2D16Async(dst, PITCH, 0x0201, WIDTH, HEIGHT, stream))
    });
}

#[test]
fn rectangle_of_u32_async() {
    fills(checks("cuMemsetD2D32Async"), &[1, 2, 3, 4], HEIGHT, |dst, stream| {
        call!(cuMemsetD2D32Async(dst, PITCH, 0x0403_0201, WIDTH, HEIGHT, stream))
    });
}
