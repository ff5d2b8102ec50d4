//! Each driver call of each operation fails in turn, on the host back end.
//!
//! The operation must give the driver's error, leave its objects usable and the thread's context as it
//! was, free nothing twice or early, and leak only after a failed wait or free.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cuda_params::host::{self, Probe};
use cuda_params::kind::{InGraph, Pinned};
use cuda_params::raw::{self, CUcontext, EventFlags};
use cuda_params::*;
use pollster::block_on;

const SIZE: (usize, usize) = (8, 4);
const COUNT: usize = SIZE.0 * SIZE.1;

/// Objects of every kind, most with work pending on `busy`, so that an operation has to wait for it.
struct Scene {
    ctx: Context,
    idle: Stream,
    busy: Stream,
    event: Event,
    packed: DeviceBuffer<u32>,
    pitched: DeviceBuffer<u32>,
    remote: DeviceBuffer<u32>,
    pinned: PinnedBuffer<u32>,
    managed: ManagedBuffer<u32>,
    array: Array<u32>,
    mipmap: AnyArray,
    texture: Texture<'static>,
    surface: Surface,
    graph: Graph,
    download: NodeId,
    owned: Buffer<u32, InGraph<Pinned>>,
    host: Vec<u32>,
    /// What an operation has made, and whose drop would wait.
    kept: Vec<Arc<dyn std::any::Any>>,
}

fn mipmap() -> ArrayBuilder {
    ArrayDesc::builder(Format::of::<u8>(), (4, 4)).surface().all_levels()
}

impl Scene {
    fn new(version: u32) -> Result<Self, Error> {
        let ctx = Context::host_of_version(version)?
            .with_options(CopyOptions::new().threads(1).staging_bytes(64 << 10))?;
        let mut builder = ctx.graph();
        let packed = ctx.buffer(SIZE)?;
        let mipmap = ctx.create_array(&mipmap().build()?)?;
        let mut owned = builder.own(ctx.pinned(SIZE)?);
        let download = builder.node(|node| node.copy(&packed, &mut owned))?;
        let mut s = Self {
            idle: ctx.stream()?,
            busy: ctx.stream()?,
            event: ctx.event(EventFlags::empty())?,
            pitched: ctx.pitched(SIZE)?,
            remote: Context::host_of_version(version)?.buffer(SIZE)?,
            pinned: ctx.pinned(SIZE)?,
            managed: ctx.managed(SIZE)?,
            array: ctx.array(SIZE)?,
            texture: mipmap.texture(Sampler::new().view_levels(0..2))?,
            surface: mipmap.surface(0)?,
            graph: builder.build()?,
            kept: Vec::new(),
            host: vec![7; COUNT],
            ctx,
            packed,
            mipmap,
            download,
            owned,
        };
        s.busy.fill(&mut s.packed, 7)?;
        s.busy.record(&mut s.event)?;
        s.busy.copy(&s.packed, &mut s.pitched)?;
        s.busy.copy(&s.packed, &mut s.pinned)?;
        s.busy.copy(&s.packed, &mut s.managed)?;
        s.busy.copy(&s.packed, &mut s.array)?;
        s.busy.copy(&s.packed, &mut s.remote)?;
        s.graph.launch(&s.busy)?;
        Ok(s)
    }

    /// The operations move only sevens, so any other value was read or written out of order.
    fn check_contents(&mut self) -> Result<(), Error> {
        let mut copies = vec![self.host.clone(), self.graph.lend(&mut self.owned)?.to_vec()];
        copies.extend([self.pinned.as_slice()?.to_vec(), self.managed.as_slice()?.to_vec()]);
        for buffer in [&self.packed, &self.pitched, &self.remote] {
            copies.push(self.ctx.download(buffer)?);
        }
        copies.push(self.ctx.download(&self.array)?);
        assert_eq!(copies, [[7; COUNT]; 8]);
        Ok(())
    }
}

/// Whether the call at `index` is one that `is_meant`, or the switch of context and capture mode around those alone.
fn is_part_of(calls: &[&str], index: usize, is_meant: impl Fn(&str) -> bool) -> bool {
    let mut pushes = Vec::new();
    for (end, &call) in calls.iter().enumerate() {
        match call {
            "cuCtxPushCurrent" => pushes.push(end),
            "cuCtxPopCurrent" => match pushes.pop() {
                Some(start) if (start..=end).contains(&index) && !is_meant(calls[index]) => {
                    return calls[start + 1..end]
                        .iter()
                        .all(|call| is_meant(call) || call.ends_with("CaptureMode"));
                }
                _ => {}
            },
            _ => {}
        }
    }
    is_meant(calls[index])
}

/// Whether the call at `index` is part of a free in stream order, on the stream that is made for it.
fn is_in_free(calls: &[&str], index: usize) -> bool {
    let mut pushes = Vec::new();
    calls.iter().enumerate().any(|(end, &call)| {
        pushes.extend((call == "cuCtxPushCurrent").then_some(end));
        let entered = (call == "cuCtxPopCurrent").then(|| pushes.pop()).flatten().map(|start| start..=end);
        entered.is_some_and(|entered| {
            let has = |name| calls[entered.clone()].contains(&name);
            entered.contains(&index) && has("cuMemFreeAsync") && has("cuStreamDestroy") && !has("cuMemAlloc")
        })
    })
}

/// Whether the call at `index` is part of a drop, which has no way to report a failure.
fn is_in_drop(calls: &[&str], index: usize) -> bool {
    is_part_of(calls, index, |call| ["Destroy", "Free", "Unregister"].iter().any(|word| call.contains(word)))
        || is_in_free(calls, index)
        || calls[index.saturating_sub(1)..].iter().take(3).any(|&call| call == "cuCtxDestroy")
}

/// Whether the call at `index` is part of a drop's question whether a stream still waits for a semaphore.
fn only_times_a_free(calls: &[&str], index: usize) -> bool {
    calls[..index].contains(&"cuWaitExternalSemaphoresAsync")
        && is_part_of(calls, index, |call| call == "cuEventQuery")
}

/// Fails each call of `operation` in turn. It takes the scene if it wants to drop it.
fn sweep(version: u32, operation: impl Fn(&mut Option<Scene>) -> Result<(), Error>) {
    let run = |failing: Option<usize>| {
        let whole = Probe::start();
        let mut scene = Some(Scene::new(version).unwrap());
        let probe = Probe::start();
        failing.inspect(|index| probe.fail_call(*index, raw::CUDA_ERROR_UNKNOWN));
        let result = operation(&mut scene);
        let calls = probe.calls();
        drop(probe);
        let mut current = CUcontext(1);
        // SAFETY: the call only writes the handle.
        unsafe { host::driver().cuCtxGetCurrent(&mut current) }.unwrap();
        assert_eq!(current, CUcontext(0), "a context was left current");
        if let Some(kept) = &mut scene {
            kept.check_contents().unwrap();
            operation(&mut scene).expect("a second try works");
        }
        let is_all_drops = scene.take().is_none();
        assert_eq!(whole.faults(), [""; 0]);
        (result, calls, whole.live_objects(), is_all_drops)
    };
    let (result, calls, leaked, is_all_drops) = run(None);
    assert_eq!((result, leaked, calls.is_empty()), (Ok(()), 0, false));
    for index in 0..calls.len() {
        let checked = catch_unwind(AssertUnwindSafe(|| {
            let (result, _, leaked, _) = run(Some(index));
            let is_in_drop = is_all_drops || is_in_drop(&calls, index);
            match result {
                Err(Error::Driver(cause) | Error::Attribute { cause, .. }) => {
                    assert_eq!(cause.to_string(), format!("{} failed with CUDA_ERROR_UNKNOWN", calls[index]));
                }
                Ok(()) if only_times_a_free(&calls, index) => {}
                other => assert!(other.is_ok() && is_in_drop, "the result was {other:?}"),
            }
            assert!(leaked == 0 || is_in_drop, "{leaked} objects leaked");
        }));
        assert!(checked.is_ok(), "when {} failed, as call {index} of {calls:?}", calls[index]);
    }
    println!("{} failures injected", calls.len());
}

macro_rules! operations {
    ($s:ident: $($name:ident $(@ $version:literal)? = $body:expr;)*) => {$(
        #[test]
        #[allow(unused_variables, clippy::needless_question_mark)]
        fn $name() {
            sweep([$($version,)? 13000][0], |scene| {
                let $s = scene.as_mut().unwrap();
                $body.map(drop)
            });
        }
    )*};
}

fn batch<'a>(
    src: &'a DeviceBuffer<u32>,
    dst: &'a mut DeviceBuffer<u32>,
) -> Result<Batch<'a, 'static>, Error> {
    let mut batch = Batch::new();
    for (src, dst) in src.view().tiles((4, 4))?.zip(dst.view_mut().tiles((4, 4))?) {
        batch.push(src, dst)?;
    }
    Ok(batch)
}

/// The scene's box as a tensor that no block can say.
fn reversed<'a, S: space::Linear, A: space::Access>(
    data: impl IntoView<'a, A, Element = u32, Space = S>,
) -> Result<StridedBase<'a, u32, S, A>, Violation> {
    StridedBase::packed(data, [SIZE.1, SIZE.0])?.flip(0)
}

fn mixed_batch(s: &mut Scene) -> Result<(), Error> {
    let mut batch = Batch::new();
    batch.push(reversed(&s.packed)?, &mut s.pitched)?;
    for (src, dst) in View::packed(&s.host, SIZE)?.tiles((4, 2))?.zip(s.array.view_mut().tiles((4, 2))?) {
        batch.push(src, dst)?;
    }
    s.idle.scope(|scope| scope.copy_batch(batch))
}

fn download_tiles(s: &mut Scene) -> Result<(), Error> {
    let mut batch = Batch::new();
    for (src, dst) in s.pitched.view().tiles((4, 2))?.zip(ViewMut::packed(&mut s.host, SIZE)?.tiles((4, 2))?)
    {
        batch.push(src, dst)?;
    }
    s.ctx.copy_batch(batch)
}

fn graph(s: &mut Scene) -> Result<Graph, Error> {
    let mut builder = s.ctx.graph();
    builder.fill(&mut s.pitched, 7)?;
    builder.copy(&s.pitched, &mut s.array)?;
    builder.build()
}

fn graph_with_a_temporary(s: &mut Scene) -> Result<(), Error> {
    let mut builder = s.ctx.graph();
    builder.node(|node| node.copy(&s.array, reversed(&mut s.packed)?))?;
    let mut graph = builder.build()?;
    let launched = graph.launch(&s.idle);
    s.kept.push(Arc::new(graph));
    launched
}

/// Only the calls of `add_to_capture` are watched, and the capture must end well whichever of them fails.
#[test]
fn add_to_a_capture() {
    let run = |failing: Option<usize>| {
        let whole = Probe::start();
        let mut s = Scene::new(13000).unwrap();
        let driver = host::driver();
        let stream = s.idle.as_raw();
        let mut graph = Default::default();
        let mut exec = Default::default();
        // SAFETY: the stream is alive.
        unsafe { driver.cuStreamBeginCapture(stream, raw::CU_STREAM_CAPTURE_MODE_GLOBAL) }.unwrap();
        let probe = Probe::start();
        failing.inspect(|index| probe.fail_call(*index, raw::CUDA_ERROR_UNKNOWN));
        let result = s.idle.add_to_capture(|capture| {
            capture.fill(&mut s.packed, 7).and(capture.copy(&s.packed, &mut s.array))
        });
        let calls = probe.calls();
        drop(probe);
        // SAFETY: the graphs are ours, and keep their memory alive.
        let replayed = s.ctx.with_current(|_| unsafe {
            driver.cuStreamEndCapture(stream, &mut graph)?;
            driver.cuGraphInstantiateWithFlags(&mut exec, graph, raw::ULongLong(0))?;
            driver.cuGraphLaunch(exec, stream).and(driver.cuStreamSynchronize(stream))?;
            Ok(driver.cuGraphDestroy(graph).and(driver.cuGraphExecDestroy(exec))?)
        });
        assert_eq!((replayed.and(s.check_contents()), whole.faults()), (Ok(()), vec![]));
        (result.err().and_then(|error| error.code()), calls)
    };
    let (code, calls) = run(None);
    assert!(code.is_none() && calls.contains(&"cuGraphRetainUserObject"));
    for index in 0..calls.len() {
        assert!(
            run(Some(index)).0 == Some(raw::CUDA_ERROR_UNKNOWN) || is_in_drop(&calls, index),
            "{index} of {calls:?}"
        );
    }
}

#[cfg(target_os = "linux")]
fn import(s: &mut Scene) -> Result<(), Error> {
    let file = || tempfile::tempfile().and_then(|file| file.set_len(64).map(|()| file.into())).unwrap();
    // SAFETY: the host back end takes any file.
    let (memory, semaphore) = unsafe {
        let memory = s.ctx.import_memory(file(), MemoryImport::opaque_fd(64))?;
        (
            memory,
            s.ctx.import_semaphore(file(), raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)?,
        )
    };
    memory.buffer::<u8>(0, Pitched::packed(1, 64)?)?;
    memory.array(0, &mipmap().build_image()?)?;
    let semaphore = Arc::new(semaphore);
    s.kept.push(semaphore.clone());
    s.idle.signal_semaphore(&semaphore, 1, &[&s.packed])?;
    s.idle.wait_semaphore(&semaphore, 1, &[&s.packed])
}

fn explain(s: &mut Scene) -> Result<(), Error> {
    let copy = *Memcpy3D::new(&s.packed, &mut s.array)?.as_raw();
    let member = *Memcpy3DBatchOp::new(&s.array, &mut s.packed)?.as_raw();
    let texture = Sampler::new().build(s.mipmap.resource_desc())?;
    // SAFETY: the scene keeps the arrays alive.
    unsafe {
        s.ctx.explain(&copy)?;
        s.ctx.explain(&BatchArgs { members: &[member], stream: s.idle.as_raw() })?;
        s.ctx.explain(&TextureArgs {
            resource: texture.resource().as_raw(),
            texture: texture.as_raw(),
            view: None,
        })?;
        s.ctx.explain(&SurfaceArgs { resource: &s.surface.resource()?.into() })
    }
}

fn wrap_foreign_handles(s: &mut Scene) -> Result<(), Error> {
    let (Resource::Array(array), Resource::MipmappedArray(mipmap)) = (s.array.as_raw(), s.mipmap.as_raw())
    else {
        panic!("the arrays are of the wrong kinds");
    };
    // SAFETY: the scene outlives the wrappers, which touch no memory.
    unsafe {
        DeviceBuffer::<u32>::from_raw(&s.ctx, s.packed.device_ptr(), s.packed.layout(), ())?;
        AnyArray::from_raw(&s.ctx, array, ())?;
        AnyArray::from_raw_mipmap(&s.ctx, mipmap, ())?;
        Stream::from_raw(&s.ctx, raw::CU_STREAM_LEGACY, ())?.fill(&mut s.pitched, 7)
    }
}

fn settings(ctx: &Context) -> Result<(), Error> {
    let _ =
        (ctx.is_current()?, ctx.flags()?, ctx.api_version()?, ctx.memory_info()?, ctx.stream_priorities()?);
    ctx.set_resource_limit(raw::CU_LIMIT_STACK_SIZE, ctx.resource_limit(raw::CU_LIMIT_STACK_SIZE)?)?;
    ctx.set_cache_config(ctx.cache_config()?)?;
    ctx.set_bank_config(ctx.bank_config()?)
}

fn device_queries(device: Device) -> Result<(), Error> {
    let _ = (device.name()?, device.total_memory_bytes()?, device.can_access_peer(&device)?);
    device.linear_texture_width(Format::of::<f32>())?;
    device.set_primary_flags(device.primary_state()?.0)
}

operations! { s:
    open_a_context = Context::host();
    read_and_change_settings = settings(&s.ctx);
    ask_about_the_device = device_queries(s.ctx.device());
    wait_for_the_context = s.ctx.synchronize();

    make_a_buffer = s.ctx.buffer::<u8>(9);
    make_a_pitched_buffer = s.ctx.pitched::<u8>((3, 3, 3));
    make_a_pinned_buffer = s.ctx.pinned::<u8>(9);
    make_a_managed_buffer = s.ctx.managed::<u8>(9);
    make_an_array = s.ctx.array::<u8>((3, 3));
    make_a_mipmap = s.ctx.create_array(&mipmap().build()?);
    make_a_planar_array = s.ctx.create_array(&ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_NV12)?, (4, 4)).build()?);
    make_a_stream = s.ctx.stream().and_then(|stream| Ok((stream.flags()?, stream.priority()?)));
    make_an_event = s.ctx.event(EventFlags::empty());
    make_a_graph = graph(s);
    make_textures = (|| Ok((s.array.texture(Sampler::new())?, s.mipmap.level_texture(1, Sampler::new())?)))();
    make_textures_on_buffers = s.pitched.texture(Sampler::new()).and_then(|_| s.packed.linear_texture(Sampler::new()));
    make_a_surface = s.mipmap.surface(1);
    move_an_im2col_map = Im2col::new([1]).for_load(&s.pitched).map_err(Error::from).and_then(|desc| s.pitched.context().im2col_map(desc)?.with_address(&s.pitched).map(drop));
    make_tensor_maps = s.pitched.load_map(Tiling::new([4, 4])).and_then(|_| s.pitched.store_map(Tiling::new([4, 4])));
    wrap_handles = wrap_foreign_handles(s);
    read_descriptors = (|| Ok((s.texture.resource()?, s.texture.texture_desc()?, s.texture.view_desc()?)))();
    explain_blocks = explain(s);

    upload = s.ctx.upload(&s.host);
    download = s.ctx.download(&s.pitched);
    copy_from_a_slice = s.ctx.copy(&s.host, &mut s.array);
    copy_on_the_host = s.ctx.copy(&s.pinned, &mut s.host);
    copy_on_the_device = s.ctx.submit(Memcpy2D::new(&s.packed, &mut s.pitched)?);
    copy_to_a_peer = s.ctx.copy(&s.pitched, &mut s.remote);
    copy_within = s.ctx.copy_within(&mut s.pitched, 0, (1, 1), (4, 2));
    fill = s.ctx.fill(&mut s.pitched, 7);
    write_a_level = s.mipmap.write_level(1, &[1; 4]);
    read_a_level = s.mipmap.read_level(1, &mut [0; 4]);
    lend_a_slice = s.pinned.as_slice();
    lend_a_mutable_slice = s.managed.as_mut_slice();
    lend_from_a_graph = s.graph.lend(&mut s.owned);

    queue_a_copy = s.idle.copy(&s.pitched, &mut s.pinned);
    queue_a_peer_copy = s.idle.copy(&s.remote, &mut s.array);
    queue_a_copy_within = s.idle.copy_within(&mut s.array, 0, (1, 1), (4, 2));
    copy_within_with_no_memory_pool @ 11080 = s.ctx.copy_within(&mut s.array, 0, (1, 1), (4, 2));
    queue_a_copy_within_with_no_memory_pool @ 11080 = s.idle.copy_within(&mut s.array, 0, (1, 1), (4, 2));
    queue_on_an_exposed_stream = (s.idle.as_raw(), s.idle.fill(&mut s.pitched, 7)).1;
    queue_a_fill = s.idle.fill(&mut s.managed, 7);
    queue_a_batch = s.idle.submit_batch(batch(&s.packed, &mut s.pitched)?);
    queue_a_batch_on_cuda_12 @ 12080 = s.idle.submit_batch(batch(&s.packed, &mut s.pitched)?);
    queue_a_batch_on_cuda_11 @ 11080 = s.idle.submit_batch(batch(&s.packed, &mut s.pitched)?);
    queue_in_a_scope = s.idle.scope(|scope| scope.copy(&s.pitched, &mut s.host));
    queue_a_word = s.idle.write_value(s.packed.view_mut().crop(0, 1)?, 7);
    queue_a_wait_for_a_word = s.idle.wait_value(s.packed.view().crop(0, 1)?, WaitUntil::Equal(7));
    // SAFETY: the buffer stays attached `GLOBAL`.
    attach = unsafe { s.idle.attach(&mut s.managed, raw::AttachFlags::GLOBAL) };
    launch_a_graph = s.graph.launch(&s.idle);
    launch_a_graph_with_a_temporary = graph_with_a_temporary(s);
    change_a_node_in_place = s.graph.replace(s.download, |node| node.copy(&s.packed, &mut s.owned)).and_then(|()| s.graph.launch(&s.idle));
    change_a_node_and_rebuild = s.graph.replace(s.download, |node| node.copy(&s.array, &mut s.owned)).and_then(|()| s.graph.launch(&s.idle));
    await_a_stream = block_on(s.busy.completion());
    await_an_event = block_on(s.event.completion());
    await_a_buffer = block_on(s.packed.completion());
    register_a_vec = s.ctx.register(vec![7_u32; COUNT]).map_err(Error::from);
    wait_for_a_stream = s.busy.is_idle().and_then(|_| s.busy.synchronize());
    record_and_await_an_event = s.busy.record(&mut s.event).and_then(|()| s.idle.wait(&s.event));
    time_an_event = s.event.is_done().and_then(|_| s.event.elapsed_since(&s.event));

    upload_a_tensor = s.ctx.copy(reversed(&s.host)?, &mut s.pitched);
    download_a_tensor = s.ctx.copy(&s.pitched, reversed(&mut s.host)?);
    copy_a_tensor_on_the_host = s.ctx.copy(reversed(&s.pinned)?, &mut s.host);
    copy_a_tensor_to_a_peer = s.ctx.copy(reversed(&s.packed)?, &mut s.remote);
    copy_a_tensor_to_an_array = s.ctx.copy(reversed(&s.host)?, &mut s.array);
    queue_a_tensor = s.idle.copy(reversed(&s.packed)?, &mut s.pinned);
    queue_a_tensor_from_an_array = s.idle.copy(&s.array, reversed(&mut s.packed)?);
    queue_a_fill_of_a_tensor = s.idle.fill(reversed(&mut s.packed)?.step(1, 3)?, 7);
    queue_a_tensor_and_a_bundle = mixed_batch(s);
    download_a_bundle = download_tiles(s);
    scatter = s.ctx.copy(View::packed(&s.packed, (4, 4, 2))?, s.pitched.view_mut().boxes((4, 4), [(4, 0), (0, 0)])?);
}

#[cfg(target_os = "linux")]
operations! { s:
    import_memory_and_a_semaphore = import(s);
}

#[test]
fn drop_everything() {
    sweep(13000, |scene| {
        *scene = None;
        Ok(())
    });
}
