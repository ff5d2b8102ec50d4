#![allow(unused)]

use cuda_params::*;

fn a_block_cannot_outlive_its_source(destination: &mut [u8]) {
    let source = vec![0_u8; 4];
    let copy = Memcpy2D::new(&source, destination).unwrap();
    drop(source); //~ E0505
    copy.as_raw();
}

fn a_block_cannot_outlive_its_destination(mut buffer: DeviceBuffer<u8>) {
    let copy = Memcpy3D::new(&[0; 4], &mut buffer).unwrap();
    drop(buffer); //~ E0505
    copy.as_raw();
}

fn a_block_cannot_alias_its_destination(buffer: &mut DeviceBuffer<u8>) {
    Memcpy2D::new(buffer.view(), buffer.view_mut()); //~ E0502
}

fn a_destination_cannot_be_cropped_twice(view: ViewMut<u8>) {
    let first = view.crop(0, 4);
    let second = view.crop(2, 4); //~ E0382
}

fn a_stream_cannot_take_borrowed_host_memory(stream: &Stream, buffer: &DeviceBuffer<u8>) {
    let mut host = [0; 4];
    stream.copy(buffer, &mut host); //~ E0597
}

fn a_batch_cannot_either(stream: &Stream, buffer: &DeviceBuffer<u8>) {
    let (mut host, mut batch) = ([0; 4], Batch::new());
    batch.push(buffer, &mut host); //~ E0597
    stream.submit_batch(batch);
}

fn a_scope_cannot_take_memory_that_ends_inside_it(stream: &Stream, buffer: &DeviceBuffer<u8>) {
    stream.scope(|stream| {
        let mut host = [0; 4];
        stream.copy(buffer, &mut host) //~ E0597
    });
}

fn a_download_cannot_be_read_inside_its_scope(stream: &Stream, buffer: &DeviceBuffer<u8>, host: &mut [u8]) {
    stream.scope(|stream| {
        stream.copy(buffer, &mut *host)?;
        Ok(host[0]) //~ E0503
    });
}

fn a_block_cannot_be_queued_twice_on_borrowed_memory(
    stream: &Stream,
    buffer: &DeviceBuffer<u8>,
    host: &mut [u8],
) {
    let mut copy = Memcpy2D::new(buffer, host).unwrap();
    stream.scope(|stream| {
        stream.submit(copy.reborrow())?;
        stream.submit(copy.reborrow()) //~ E0499
    });
}

fn a_slice_cannot_be_alive_when_a_write_is_queued(
    stream: &Stream,
    buffer: &DeviceBuffer<u8>,
    pinned: &mut PinnedBuffer<u8>,
) {
    let slice = pinned.as_slice().unwrap();
    stream.copy(buffer, &mut *pinned); //~ E0502
    slice[0];
}

fn a_member_of_a_batch_cannot_read_what_another_writes(
    a: &DeviceBuffer<u8>,
    b: &mut DeviceBuffer<u8>,
    c: &mut DeviceBuffer<u8>,
) {
    let mut batch = Batch::new();
    batch.push(a, &mut *b);
    batch.push(&*b, c); //~ E0502
}

fn a_graph_cannot_launch_while_it_lends(
    graph: &mut Graph,
    stream: &Stream,
    buffer: &mut Buffer<u8, kind::InGraph<kind::Pinned>>,
) {
    let slice = graph.lend(buffer).unwrap();
    graph.launch(stream); //~ E0502
    slice[0];
}

fn a_texture_on_a_view_cannot_outlive_it(ctx: &Context, buffer: DeviceBuffer<u8>) {
    let texture = ctx.texture(ResourceDesc::linear(buffer.view()).unwrap(), Sampler::new());
    drop(buffer); //~ E0505
    drop(texture);
}

fn a_mutable_tensor_cannot_be_sliced_twice(tensor: StridedMut<u8>) {
    let first = tensor.slice(0, ..4);
    let second = tensor.flip(0); //~ E0382
}

fn a_tensor_cannot_be_transposed_onto_itself(ctx: &Context, mut tensor: StridedMut<u8>) {
    ctx.copy(tensor.view().permute([1, 0]).unwrap(), &mut tensor); //~ E0502
}

fn a_buffer_cannot_lend_two_mutable_tensors(buffer: &mut DeviceBuffer<u8>) {
    let evens = StridedMut::new(&mut *buffer, 0, [2], [2]);
    let odds = StridedMut::new(&mut *buffer, 1, [2], [2]); //~ E0499
    drop(evens);
}

fn a_stream_cannot_take_a_borrowed_tensor(stream: &Stream, buffer: &DeviceBuffer<u8>) {
    let mut host = [0; 4];
    let tensor = StridedMut::packed(&mut host, [2, 2]).unwrap(); //~ E0597
    stream.copy(buffer, tensor);
}

fn a_scope_cannot_take_a_tensor_that_ends_inside_it(stream: &Stream, buffer: &mut DeviceBuffer<u8>) {
    stream.scope(|scope| {
        let host = vec![0; 4];
        let tensor = Strided::packed(&host, [2, 2])?; //~ E0597
        scope.copy(tensor, buffer)
    });
}

fn a_queued_batch_cannot_hold_a_borrowed_tensor(stream: &Stream, buffer: &DeviceBuffer<u8>) {
    let (mut host, mut batch) = ([0; 4], Batch::new());
    batch.push(buffer, StridedMut::packed(&mut host, [2, 2]).unwrap()); //~ E0597
    stream.copy_batch(batch);
}

fn a_function_for_any_target_cannot_lend_it_a_local<'s>(on: &impl Target<'s>, buffer: &mut DeviceBuffer<u8>) {
    let host = vec![0; 4];
    on.copy(&host, buffer); //~ E0597
}

fn main() {}
