//! Copies an NV12 frame from a decoder's pitched pointer into packed planes.

mod common;

use cuda_params::{DeviceBuffer, Error, Frame, Pitched};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    // In place of a decoder: a surface of 1088 luma rows, of which 1080 show.
    let pitch = 2048;
    let chroma_offset = 2048 * 1088;
    let decoded: Vec<u8> = (0..pitch * 1632).map(|index: usize| (index % 251) as u8).collect();
    let decoder = ctx.upload(&decoded)?;
    let pointer = decoder.device_ptr();

    let frame = Frame::nv12((1920, 1080)).pitch_bytes(pitch).offsets_bytes([0, chroma_offset]);
    let bytes = Pitched::packed(1, frame.span_bytes()?)?;
    // SAFETY: the decoder has finished the frame, and the buffer keeps the decoder alive.
    let surface = unsafe { DeviceBuffer::<u8>::from_raw(&ctx, pointer, bytes, decoder)? };
    let (luma, chroma) = frame.planes(&surface)?;
    let luma = ctx.download(luma)?;
    let chroma = ctx.download(chroma)?;

    assert_eq!(luma[1079 * 1920..], decoded[1079 * pitch..][..1920]);
    assert_eq!(chroma[539 * 960..].as_flattened(), &decoded[chroma_offset + 539 * pitch..][..1920]);
    println!("{} luma and {} chroma samples", luma.len(), chroma.len());
    Ok(())
}
