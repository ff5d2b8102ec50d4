//! What a running swap costs a matrix product on another stream.

use std::time::Instant;

use cuda_params::raw::{CUdeviceptr, CUstream};
use cuda_params::{Context, Strided};
use libloading::Library;

use crate::common::Outcome;
use crate::common::timing::median;
use crate::distinct;
use crate::peers::succeeded;

const SWAP: [usize; 2] = [1 << 14, 32 << 10];
const BF16: i32 = 14;
const COMPUTE_F32: i32 = 68;

type Scalar = *const f32;
type Matrix = CUdeviceptr;
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    usize, i32, i32, i32, i32, i32, Scalar, Matrix, i32, i32, Matrix, i32, i32, Scalar, Matrix, i32, i32, i32, i32,
) -> i32;

pub fn measure(context: &Context) -> Outcome {
    // SAFETY: loading cuBLAS has no precondition.
    let Some(cublas) =
        ["libcublas.so.13", "libcublas.so.12"].iter().find_map(|&name| unsafe { Library::new(name) }.ok())
    else {
        eprintln!("there is no cuBLAS, so no product is timed");
        return Ok(());
    };
    let ours = context.stream()?;
    let theirs = context.stream()?;
    let mut handle = 0_usize;
    // SAFETY: these are the functions' types, and the library is never unloaded.
    let gemm = unsafe {
        let cublas = Box::leak(Box::new(cublas));
        succeeded(cublas.get::<unsafe extern "C" fn(*mut usize) -> i32>(c"cublasCreate_v2")?(&mut handle))?;
        succeeded(cublas.get::<unsafe extern "C" fn(usize, CUstream) -> i32>(c"cublasSetStream_v2")?(
            handle,
            theirs.as_raw(),
        ))?;
        *cublas.get::<Gemm>(c"cublasGemmEx")?
    };
    let mut device = context.buffer::<u8>(SWAP[0] * SWAP[1])?;
    let mut pinned = context.pinned::<u8>(SWAP[0] * SWAP[1])?;
    let list = context.upload(&distinct(SWAP[0], SWAP[0], 4))?;
    let matrices = context.buffer::<u16>(2 << 26)?;
    let input = matrices.device_ptr();
    let output = CUdeviceptr(matrices.device_ptr().0 + (2 << 26));
    println!(
        "\nproduct,alone_us,beside_swap_out_us,beside_swap_in_us,beside_flat_copy_us,swap_out_us,swap_in_us"
    );
    for (rows, side, count) in [(4096, 4096, 16), (8192, 8192, 2), (256, 8192, 40)] {
        let mut times = [const { Vec::new() }; 6];
        for way in (0..4).cycle().take(12) {
            let begun = Instant::now();
            match way {
                0 => {}
                1 => ours.copy(Strided::packed(&device, SWAP)?.select(0, &list)?, &mut pinned)?,
                2 => ours.copy(Strided::packed(&pinned, SWAP)?.select(0, &list)?, &mut device)?,
                _ => ours.copy(&device, &mut pinned)?,
            }
            let start = Instant::now();
            for _ in 0..count {
                // SAFETY: each matrix has room for the largest.
                succeeded(unsafe {
                    gemm(
                        handle,
                        0,
                        0,
                        side,
                        rows,
                        side,
                        &1.0,
                        input,
                        BF16,
                        side,
                        input,
                        BF16,
                        side,
                        &0.0,
                        output,
                        BF16,
                        side,
                        COMPUTE_F32,
                        -1,
                    )
                })?;
            }
            theirs.synchronize()?;
            times[way].push(start.elapsed().as_secs_f64() * 1e6 / f64::from(count));
            ours.synchronize()?;
            if matches!(way, 1 | 2) {
                times[3 + way].push(begun.elapsed().as_secs_f64() * 1e6);
            }
        }
        println!(
            "bf16 {rows} x {side} x {side},{}",
            times.map(|times| format!("{:.0}", median(times))).join(",")
        );
    }
    Ok(())
}
