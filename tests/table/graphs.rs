//! Graphs, built by hand and by capture.

use std::ptr::null;

use cuda_params::raw::*;

use crate::scene::*;

pub fn fill_node(
    scene: &Scene,
    graph: CUgraph,
    after: &[CUgraphNode],
    dst: CUdeviceptr,
    value: u32,
) -> CUgraphNode {
    let fill = CUDA_MEMSET_NODE_PARAMS { dst, pitch: 4, value, elementSize: 2, width: 1, height: 2 };
    let list = if after.is_empty() { null() } else { after.as_ptr() };
    get!(cuGraphAddMemsetNode(_, graph, list, after.len(), &fill, scene.context))
}

pub fn run(scene: &Scene, graph: CUgraph) {
    let exec = make!(scene, cuGraphInstantiateWithFlags(_, graph, ULongLong(0)), cuGraphExecDestroy);
    let stream = scene.stream();
    call!(cuGraphLaunch(exec, stream));
    call!(cuStreamSynchronize(stream));
}

#[test]
fn a_fill_node_runs_at_launch() {
    let scene = checks("cuGraphCreate cuGraphAddMemsetNode cuGraphInstantiateWithFlags cuGraphLaunch");
    let (memory, graph) = (scene.device(&[0; 8]), make!(scene, cuGraphCreate(_, 0), cuGraphDestroy));
    fill_node(&scene, graph, &[], memory, 0x0201);
    assert_eq!(download(memory, 8), [0; 8]);
    run(&scene, graph);
    assert_eq!(download(memory, 8), [1, 2, 0, 0, 1, 2, 0, 0]);
}

#[test]
fn a_copy_node_follows_its_dependency() {
    let scene = checks("cuGraphAddMemcpyNode");
    let (src, dst) = (scene.device(&[9; 8]), scene.device(&[0; 8]));
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    let fill = fill_node(&scene, graph, &[], src, 0x0201);
    let copy = CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: src,
        srcPitch: 4,
        srcHeight: 2,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: dst,
        dstPitch: 4,
        dstHeight: 2,
        WidthInBytes: 3,
        Height: 2,
        Depth: 1,
        ..Default::default()
    };
    get!(cuGraphAddMemcpyNode(_, graph, &fill, 1, &copy, scene.context));
    run(&scene, graph);
    assert_eq!(download(dst, 8), [1, 2, 9, 0, 1, 2, 9, 0]);
}

#[test]
fn a_launch_outlives_its_graphs() {
    let scene = checks("cuGraphDestroy cuGraphExecDestroy");
    let (memory, stream, graph) = (scene.device(&[0; 8]), scene.stream(), get!(cuGraphCreate(_, 0)));
    fill_node(&scene, graph, &[], memory, 0x0707);
    let exec = get!(cuGraphInstantiateWithFlags(_, graph, ULongLong(0)));
    call!(cuGraphDestroy(graph));
    call!(cuGraphLaunch(exec, stream));
    call!(cuGraphExecDestroy(exec));
    call!(cuStreamSynchronize(stream));
    assert_eq!(download(memory, 8), [7, 7, 0, 0, 7, 7, 0, 0]);
}

fn capture(scene: &Scene, stream: CUstream, act: impl FnOnce()) -> CUgraph {
    call!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    act();
    make!(scene, cuStreamEndCapture(stream, _), cuGraphDestroy)
}

#[test]
fn a_stream_says_whether_it_is_capturing() {
    let scene = checks("cuStreamIsCapturing");
    let stream = scene.stream();
    let status = || get!(cuStreamIsCapturing(stream, _));
    let mut seen = vec![status()];
    capture(&scene, stream, || seen.push(status()));
    seen.push(status());
    assert_eq!(
        seen,
        [CU_STREAM_CAPTURE_STATUS_NONE, CU_STREAM_CAPTURE_STATUS_ACTIVE, CU_STREAM_CAPTURE_STATUS_NONE]
    );
}

#[test]
fn captured_work_runs_only_at_launch() {
    let scene = checks("cuStreamBeginCapture cuStreamEndCapture");
    let (memory, stream) = (scene.device(&[0; 4]), scene.stream());
    let graph = capture(&scene, stream, || {
        call!(cuMemsetD8Async(memory, 1, 4, stream));
        call!(cuMemsetD8Async(memory, 2, 2, stream));
    });
    call!(cuStreamSynchronize(stream));
    assert_eq!(download(memory, 4), [0; 4]);
    run(&scene, graph);
    assert_eq!(download(memory, 4), [2, 2, 1, 1]);
}
