//! Graphs, built by hand and by capture.

use std::ptr::{null, null_mut};
use std::sync::mpsc::{Sender, channel};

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
    let memory = scene.device(&[0; 8]);
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    fill_node(&scene, graph, &[], memory, 0x0201);
    assert_eq!(download(memory, 8), [0; 8]);
    run(&scene, graph);
    assert_eq!(download(memory, 8), [1, 2, 0, 0, 1, 2, 0, 0]);
}

#[test]
fn a_copy_node_follows_its_dependency() {
    let scene = checks("cuGraphAddMemcpyNode");
    let src = scene.device(&[9; 8]);
    let dst = scene.device(&[0; 8]);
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
    let memory = scene.device(&[0; 8]);
    let stream = scene.stream();
    let graph = get!(cuGraphCreate(_, 0));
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
    let memory = scene.device(&[0; 4]);
    let stream = scene.stream();
    let graph = capture(&scene, stream, || {
        call!(cuMemsetD8Async(memory, 1, 4, stream));
        call!(cuMemsetD8Async(memory, 2, 2, stream));
    });
    call!(cuStreamSynchronize(stream));
    assert_eq!(download(memory, 4), [0; 4]);
    run(&scene, graph);
    assert_eq!(download(memory, 4), [2, 2, 1, 1]);
}

#[test]
fn an_executable_graphs_nodes_can_be_changed() {
    let scene = checks("cuGraphExecMemsetNodeSetParams cuGraphExecMemcpyNodeSetParams");
    let src = scene.device(&[9; 8]);
    let dst = scene.device(&[0; 8]);
    let stream = scene.stream();
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    let device = CU_MEMORYTYPE_DEVICE;
    let fill = fill_node(&scene, graph, &[], src, 0);
    let row = CUDA_MEMCPY3D {
        srcMemoryType: device,
        dstMemoryType: device,
        WidthInBytes: 4,
        Height: 1,
        Depth: 1,
        ..Default::default()
    };
    let copy = get!(cuGraphAddMemcpyNode(
        _,
        graph,
        &fill,
        1,
        &CUDA_MEMCPY3D { srcDevice: src, dstDevice: dst, ..row },
        scene.context
    ));
    let exec = make!(scene, cuGraphInstantiateWithFlags(_, graph, ULongLong(0)), cuGraphExecDestroy);
    let new_fill =
        CUDA_MEMSET_NODE_PARAMS { dst: src, pitch: 4, value: 0x0403, elementSize: 2, width: 1, height: 2 };
    call!(cuGraphExecMemsetNodeSetParams(exec, fill, &new_fill, scene.context));
    call!(cuGraphExecMemcpyNodeSetParams(
        exec,
        copy,
        &CUDA_MEMCPY3D { srcDevice: src, dstDevice: past(dst, 4), ..row },
        scene.context
    ));
    call!(cuGraphLaunch(exec, stream));
    call!(cuStreamSynchronize(stream));
    assert_eq!(download(dst, 8), [0, 0, 0, 0, 3, 4, 9, 9]);
}

#[test]
fn a_graph_under_capture_keeps_a_user_object_until_it_is_destroyed() {
    extern "system" fn report(sender: *mut Sender<()>) {
        // SAFETY: the test boxed it for this one call.
        unsafe { Box::from_raw(sender) }.send(()).ok();
    }
    let scene =
        checks("cuStreamGetCaptureInfo cuUserObjectCreate cuGraphRetainUserObject cuUserObjectRelease");
    let stream = scene.stream();
    let (sender, destroyed) = channel::<()>();
    let mut under_capture = CUgraph(0);
    call!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    let status =
        get!(cuStreamGetCaptureInfo(stream, _, null_mut(), &mut under_capture, null_mut(), null_mut()));
    let object = get!(cuUserObjectCreate(
        _,
        Box::into_raw(Box::new(sender)).cast(),
        CUhostFn((report as *const ()).expose_provenance()),
        1,
        1
    ));
    call!(cuGraphRetainUserObject(under_capture, object, 1, 0));
    call!(cuUserObjectRelease(object, 1));
    let graph = get!(cuStreamEndCapture(stream, _));
    assert_eq!(
        (status, graph, destroyed.try_recv().is_ok()),
        (CU_STREAM_CAPTURE_STATUS_ACTIVE, under_capture, false)
    );
    call!(cuGraphDestroy(graph));
    assert_eq!(destroyed.recv_timeout(std::time::Duration::from_secs(10)), Ok(()));
}
