#![allow(unused)]

use cuda_params::*;

fn element_types_cannot_mix(source: &[u32], destination: &mut [f32]) {
    Memcpy2D::new(source, destination); //~ E0271
}

fn rgb_rows_cannot_go_into_an_rgba_array(ctx: &Context, rows: &[[u8; 3]], array: &mut Array<[u8; 4]>) {
    ctx.copy(rows, array); //~ E0271
}

fn there_is_no_rgb_array(ctx: &Context) {
    ctx.array::<[f32; 3]>((4, 4)); //~ E0277
}

fn a_download_cannot_make_invalid_values(ctx: &Context, flags: &[bool], others: &mut [bool]) {
    ctx.copy(flags, others); //~ E0277
}

fn a_view_for_reading_cannot_be_written(ctx: &Context, source: &[u8], destination: View<u8>) {
    ctx.copy(source, destination); //~ E0277
}

fn a_mirror_cannot_be_submitted(ctx: &Context, block: raw::CUDA_MEMCPY2D) {
    ctx.submit(block); //~ E0308
}

fn a_graph_cannot_hold_borrowed_host_memory(
    graph: &mut GraphBuilder,
    host: &[u8],
    buffer: &mut DeviceBuffer<u8>,
) {
    graph.copy(host, buffer); //~ E0277
}

fn only_the_graph_lends_its_buffers(graph: &mut GraphBuilder, pinned: PinnedBuffer<u8>) {
    graph.own(pinned).as_slice(); //~ E0599
}

fn host_memory_cannot_back_a_texture(host: &[u8]) {
    ResourceDesc::linear(host); //~ E0271
}

fn a_tensor_map_for_stores_needs_the_right_to_write(view: View<u8, space::Device>) {
    Tiling::new([16]).for_store(view); //~ E0277
}

fn a_mutable_tensor_cannot_be_broadcast(tensor: StridedMut<u8>) {
    tensor.broadcast([2, 2]); //~ E0599
}

fn a_tensor_for_reading_cannot_be_written(ctx: &Context, source: &[u8], destination: Strided<u8>) {
    ctx.copy(source, destination); //~ E0277
}

fn boxes_that_may_overlap_cannot_be_written(ctx: &Context, source: &[u8], destination: View<u8>) {
    ctx.copy(source, destination.boxes(1, [0, 0]).unwrap()); //~ E0277
}

fn main() {}
