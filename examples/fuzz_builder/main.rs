//! Fuzzes a hand-written builder with no GPU, and shows what a mistake in it would look like.
//!
//! cargo run --example fuzz_builder --features arbitrary

mod builder;
#[cfg(test)]
mod tests;

use builder::{Place, Texel, Window};
use cuda_params::interop::arbitrary::{Array3D, Copy3D, CopyEnd, Memory, ResourceRequest, search};
use cuda_params::raw::{CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC};
use cuda_params::{Extent, Format, Origin, Shape};

const REQUESTS: u64 = 10_000;

fn window(end: CopyEnd) -> Window {
    let place = match end.memory {
        Memory::Pageable(address) | Memory::Pinned(address) => Place::Host(address.0),
        Memory::Device(address) | Memory::Managed(address) => Place::Device(address.0),
        Memory::Array(array, ..) => Place::Array(array),
    };
    let Origin { x, y, z } = end.origin;
    Window { place, pitch_bytes: end.pitch_bytes, slice_rows: end.slice_height, corner: [x, y, z] }
}

fn texel(format: Format) -> Option<Texel> {
    Some(Texel { format: format.code(), channels: format.channels(), bytes: format.element_bytes()? })
}

fn copy(request: &Copy3D) -> CUDA_MEMCPY3D {
    let Extent { width, height, depth } = request.extent;
    builder::copy(window(request.src), window(request.dst), [width, height, depth], request.element_bytes)
}

/// `None` for what the builder cannot make.
fn array(request: &Array3D) -> Option<CUDA_ARRAY3D_DESCRIPTOR> {
    let (size, layers) = match request.shape {
        _ if request.surface || request.gather => return None,
        Shape::D2(width, height) => ([width, height], None),
        Shape::Layered2D(width, height, layers) => ([width, height], Some(layers)),
        _ => return None,
    };
    Some(builder::pictures(texel(request.format)?, size, layers))
}

fn resource(request: &ResourceRequest) -> Option<CUDA_RESOURCE_DESC> {
    let ResourceRequest::Pitch2D { base, format, origin, extent, pitch_bytes } = *request else {
        return None;
    };
    Some(builder::crop(
        texel(format)?,
        base.0,
        pitch_bytes,
        [origin.x, origin.y],
        [extent.width, extent.height],
    ))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    search(REQUESTS, |request: &Copy3D| request.judge(copy(request)))?;
    search(REQUESTS, |request: &Array3D| array(request).map_or(Ok(()), |block| request.judge(block)))?;
    search(REQUESTS, |request| resource(request).map_or(Ok(()), |block| request.judge(block)))?;
    println!("The builder is right.");

    let with_mistake =
        |request: &Copy3D| CUDA_MEMCPY3D { dstPitch: request.src.pitch_bytes, ..copy(request) };
    let finding = search(REQUESTS, |request: &Copy3D| request.judge(with_mistake(request)));
    println!("With the source's pitch at both ends: {}", finding.err().ok_or("the mistake was missed")?);
    Ok(())
}
