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
    use cuda_params_watch::message::SOCKET;
    use cuda_params_watch::names::{DRIVER, WATCHED};
    use libloading::Library;

    const ROUNDS: usize = 101;
    /// So few that the stream's queue never fills.
    const CALLS: u32 = 200;

    if std::env::var_os(SOCKET).is_none() {
        let mut watcher = std::process::Command::new(env!("CARGO_BIN_EXE_cuda-params-watch"));
        return Err(watcher.arg(std::env::current_exe()?).exec().into());
    }
    let ctx = Context::new(0)?;
    let (stream, from, to) = (ctx.stream()?, ctx.buffer::<u8>(4096)?, ctx.buffer::<u8>(4096)?);
    let (array, host) = (ctx.array::<u8>((64, 4))?, [0_u8; 256]);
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
    let upload = CUDA_MEMCPY2D { srcMemoryType: CU_MEMORYTYPE_HOST, srcHost: host.as_ptr().into(), ..copy };
    let to_array =
        CUDA_MEMCPY2D { dstMemoryType: CU_MEMORYTYPE_ARRAY, dstArray: array.view().array(), ..copy };
    let (sizes, stride, sides, steps) = ([64_u64; 2], 64_u64, [16_u32; 2], [1_u32; 2]);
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
                        ctx.driver().cuStreamSynchronize(stream.as_raw())?;
                    }
                }
            }
            let [alone, watched] = rounds.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
            println!("| {} | {alone:.0} | {watched:.0} | {:.0} |", $title, watched - alone);
        }};
    }
    println!("| Call | Alone, ns | Watched, ns | Added, ns |\n|---|--:|--:|--:|");
    ctx.with_current(|_| {
        let (queue, mut map, mut device) = (stream.as_raw(), CUtensorMap::default(), CUdevice::default());
        time!("2D copy on the device", "cuMemcpy2DAsync_v2"(&copy => &CUDA_MEMCPY2D, queue => CUstream));
        time!("2D copy from pageable memory", "cuMemcpy2DAsync_v2"(&upload => &CUDA_MEMCPY2D, queue => CUstream));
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
