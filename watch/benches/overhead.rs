//! What the watcher adds to a call: `cargo bench -p cuda-params-watch`. It needs a GPU.
//!
//! It runs itself under the command, and takes turns between the stand-in's function and the driver's own.

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::os::unix::process::CommandExt;
    use std::time::Instant;

    use cuda_params::Context;
    use cuda_params::raw::*;
    use cuda_params_watch::message::IS_WATCHED;
    use cuda_params_watch::names::{DRIVER, WATCHED};
    use libloading::Library;

    /// It takes four addresses and a count, and does nothing.
    const KERNEL: &std::ffi::CStr = c".version 7.0\n.target sm_75\n.address_size 64\n
        .visible .entry nothing(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u32 n) { ret; }";
    const ROUNDS: usize = 101;
    /// So few that the stream's queue never fills.
    const CALLS: u32 = 200;

    if std::env::var_os(IS_WATCHED).is_none() {
        let mut watcher = std::process::Command::new(env!("CARGO_BIN_EXE_cuda-params-watch"));
        return Err(watcher.arg(std::env::current_exe()?).exec().into());
    }
    let ctx = Context::new(0)?;
    let stream = ctx.stream()?;
    let from = ctx.buffer::<u8>(4096)?;
    let to = ctx.buffer::<u8>(4096)?;
    let array = ctx.array::<u8>((64, 4))?;
    let copy = CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: from.device_ptr(),
        srcPitch: 64,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: to.device_ptr(),
        dstPitch: 128,
        WidthInBytes: 64,
        Height: 4,
        ..Default::default()
    };
    let to_array =
        CUDA_MEMCPY2D { dstMemoryType: CU_MEMORYTYPE_ARRAY, dstArray: array.view().array(), ..copy };
    let sizes = [64_u64; 2];
    let stride = 64_u64;
    let sides = [16_u32; 2];
    let steps = [1_u32; 2];
    let pinned = ctx.pinned::<u8>(1 << 16)?;
    let other = ctx.stream()?;
    let large = ctx.buffer::<u8>(1 << 16)?;
    // SAFETY: both are loaded already.
    let libraries = unsafe { [Library::new(WATCHED)?, Library::new(DRIVER)?] };

    macro_rules! time {
        ($title:literal, $symbol:literal($($argument:expr => $type:ty),*)) => {{
            let mut rounds = [[0.0; ROUNDS]; 2];
            for round in 0..ROUNDS {
                for (library, times) in libraries.iter().zip(&mut rounds) {
                    // SAFETY: that is the symbol's signature, and what the arguments name outlives the wait.
                    unsafe {
                        let function = library.get::<unsafe extern "C" fn($($type),*) -> CUresult>($symbol).unwrap();
                        let start = Instant::now();
                        (0..CALLS).for_each(|_| assert_eq!(function($($argument),*), CUDA_SUCCESS));
                        times[round] = start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS);
                        ctx.driver().cuCtxSynchronize()?;
                    }
                }
            }
            let [alone, watched] = rounds.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
            println!("| {} | {alone:.0} | {watched:.0} | {:.0} |", $title, watched - alone);
        }};
    }
    println!("| Call | Alone, ns | Watched, ns | Added, ns |\n|---|--:|--:|--:|");
    ctx.with_current(|_| {
        let queue = stream.as_raw();
let mut map = CUtensorMap::default();
let mut device = CUdevice::default();
        let driver = ctx.driver();
let mut module = CUmodule(0);
let mut kernel = CUfunction(0);
let mut event = CUevent(0);
        // SAFETY: the texts are C strings, and the outputs are writable.
        unsafe {
            driver.cuModuleLoadDataEx(&mut module, KERNEL.as_ptr().cast(), 0, std::ptr::null_mut(), std::ptr::null_mut())?;
            driver.cuModuleGetFunction(&mut kernel, module, c"nothing".as_ptr().cast())?;
            driver.cuEventCreate(&mut event, EventFlags::DISABLE_TIMING)?;
        }
        let values = [copy.srcDevice.0, copy.srcDevice.0 + 64, copy.dstDevice.0, copy.dstDevice.0 + 64, 1];
        let mut pieces = (0..256).map(|piece| large.device_ptr().0 + piece * 256).zip([queue, other.as_raw()].into_iter().cycle()).cycle();
        let mut piece = (0, queue);
        time!("Launch, with four addresses", "cuLaunchKernel"(
            kernel => CUfunction, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 0 => u32, queue => CUstream,
            &values.each_ref() => &[&u64; 5], 0 => usize
        ));
        time!("Upload from pinned memory", "cuMemcpyHtoDAsync_v2"(
            large.device_ptr() => CUdeviceptr, pinned.device_ptr() => CUdeviceptr, 1 << 16 => usize, queue => CUstream
        ));
        time!("Fill, among 200 on two streams", "cuMemsetD8Async"(
            { piece = pieces.next().unwrap(); piece.0 } => u64, 0 => u8, 256 => usize, piece.1 => CUstream
        ));
        time!("Event record", "cuEventRecord"(event => CUevent, queue => CUstream));
        time!("Stream's wait for an event", "cuStreamWaitEvent"(other.as_raw() => CUstream, event => CUevent, 0 => u32));
        time!("Wait for an idle stream", "cuStreamSynchronize"(queue => CUstream));
        time!("2D copy on the device", "cuMemcpy2DAsync_v2"(&copy => &CUDA_MEMCPY2D, queue => CUstream));
        time!("2D copy to an array", "cuMemcpy2DAsync_v2"(&to_array => &CUDA_MEMCPY2D, queue => CUstream));
        time!("Tensor map", "cuTensorMapEncodeTiled"(
            &mut map => &mut CUtensorMap, 0 => u32, 2 => u32, copy.srcDevice => CUdeviceptr, &sizes => &[u64; 2], &stride => &u64,
            &sides => &[u32; 2], &steps => &[u32; 2], 0 => u32, 0 => u32, 0 => u32, 0 => u32
        ));
        time!("`cuCtxGetDevice`, not checked", "cuCtxGetDevice"(&mut device => &mut CUdevice));
        Ok(())
    })?;
    Ok(())
}
