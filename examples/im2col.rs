//! Gathers a convolution's patches through an im2col map, and checks them against the definition.
//!
//! The kernel needs compute capability 9.0. Without a GPU, the map's model stands in for it.

mod common;

use common::tma::Request;
use cuda_params::{Error, Im2col, Strided, Swizzle};

/// Images, height, width and channels.
const SHAPE: [usize; 4] = [2, 9, 11, 8];
const FILTER: [u32; 2] = [3, 3];
const PADDING: [u32; 2] = [1, 2];
const STRIDE: [u32; 2] = [2, 1];
const DILATION: [u32; 2] = [1, 2];
const BOX_PIXELS: usize = 32;

/// What the filter's `tap` sees at an output pixel.
fn by_definition(images: &[f32], [image, y, x]: [usize; 3], tap: [u32; 2], channel: usize) -> f32 {
    let input = |axis: usize, output: usize| {
        let padded = output * STRIDE[axis] as usize + (tap[axis] * DILATION[axis]) as usize;
        padded.checked_sub(PADDING[axis] as usize).filter(|&at| at < SHAPE[1 + axis])
    };
    let pixel = input(0, y).zip(input(1, x)).map(|(y, x)| (image * SHAPE[1] + y) * SHAPE[2] + x);
    pixel.map_or(0.0, |pixel| images[pixel * SHAPE[3] + channel])
}

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let images: Vec<f32> = (1..=SHAPE.iter().product()).map(|number: usize| number as f32).collect();
    let device = ctx.upload(&images)?;

    let convolution = Im2col::new(FILTER).padding(PADDING).stride(STRIDE).dilation(DILATION);
    let convolution = convolution.pixels(BOX_PIXELS as u32).swizzle(Swizzle::Bytes32);
    let map = ctx.im2col_map(convolution.for_load(Strided::packed(&device, SHAPE)?)?)?;
    let layout = map.box_layout();
    let [height, width] = convolution.output_size([SHAPE[1], SHAPE[2]]);

    let kernel = common::kernel(&ctx, "load_box")?;
    let stream = ctx.stream()?;
    let mut tile = ctx.buffer::<f32>(layout.shared_bytes() / 4)?;
    let mut load = |corner: &[i32], offsets: &[u16]| {
        let Some(kernel) = &kernel else {
            let mut values = vec![0.0; layout.shared_bytes() / 4];
            for element in layout.load(corner, offsets)? {
                values[element.shared / 4] = element.global.map_or(0.0, |offset| images[offset / 4]);
            }
            return Ok(values);
        };
        let request = Request::new(layout, corner, offsets);
        // SAFETY: the kernel takes a map, a request and a tile of the size that it names.
        unsafe { stream.launch(kernel, request.grid(), (&map, request, &mut tile))? };
        ctx.download(&tile)
    };

    let pixels = SHAPE[0] * height * width;
    for first in (0..pixels).step_by(BOX_PIXELS) {
        let corner = layout.corner_of_pixel(first).expect("the pixel exists");
        for tap in (0..FILTER[0]).flat_map(|row| (0..FILTER[1]).map(move |column| [row, column])) {
            let values = load(&corner[..4], &convolution.offsets(tap).expect("the tap exists"))?;
            for pixel in first..pixels.min(first + BOX_PIXELS) {
                let output = [pixel / (height * width), pixel / width % height, pixel % width];
                for channel in 0..SHAPE[3] {
                    let offset = layout.shared_offset(&[channel, pixel - first]).expect("it is in the box");
                    assert_eq!(values[offset / 4], by_definition(&images, output, tap, channel));
                }
            }
        }
    }
    println!("all {pixels} patches of {} x {} x {} values are right", FILTER[0], FILTER[1], SHAPE[3]);
    Ok(())
}
