//! Counts, offsets and strides that pass 2^32.

use cuda_params::{Axis, Context, DeviceBuffer, Error, Route, Strided, StridedMut};

use crate::common::{Outcome, gpu, random};
use crate::store::assert_same;

const FOUR_GIB: usize = 1 << 32;
const MATRIX: [usize; 2] = [66_001, 65_551];
const BYTES: usize = MATRIX[0] * MATRIX[1];
/// A prime, so that an offset that has wrapped finds other bytes.
const PERIOD: usize = 100_003;
const GUARD_BYTES: usize = 4096;

/// Repeats `pattern` by plain copies.
fn patterned(context: &Context, pattern: &[u8]) -> Result<DeviceBuffer<u8>, Error> {
    let mut buffer = context.buffer::<u8>(BYTES)?;
    let mut done = PERIOD;
    context.copy(pattern, buffer.view_mut().crop(0, PERIOD)?)?;
    while done < BYTES {
        let (front, back) = buffer.view_mut().split_at(Axis::X, done)?;
        let more = done.min(BYTES - done);
        context.copy(front.crop(0, more)?, back.crop(0, more)?)?;
        done += more;
    }
    Ok(buffer)
}

#[test]
#[ignore = "needs a GPU, with 9 GiB of memory"]
fn a_matrix_above_4_gib_is_reversed_and_transposed() -> Outcome {
    let context = gpu();
    let pattern = random::<u8>(PERIOD, 1);
    let src = patterned(&context, &pattern)?;
    let mut dst = context.buffer::<u8>(BYTES + GUARD_BYTES)?;
    let mut landing = context.pinned::<u8>(128 << 20)?;
    // The shorter goes first, so that its guard is still zero.
    let reversed = Strided::packed(&src, [BYTES / 4096, 4096])?.flip(0)?;
    for from in [reversed, Strided::packed(&src, MATRIX)?.permute([1, 0])?.flip(0)?] {
        let (&[rows, width], &[pitch, step]) = (from.shape(), from.strides_bytes()) else { unreachable!() };
        assert!(rows * width > FOUR_GIB);
        let mut to = dst.view_mut().crop(0, rows * width)?;
        assert_eq!(context.plan(from, &mut to)?.route(), Route::Kernel);
        context.copy(from, to)?;

        let check = |row: usize, found: &[u8]| {
            let mut at = (rows - 1 - row) * pitch.unsigned_abs() % PERIOD;
            let step = step.unsigned_abs() % PERIOD;
            let wrong = found.iter().position(|&byte| {
                let expected = pattern[at];
                at = if at + step < PERIOD { at + step } else { at + step - PERIOD };
                byte != expected
            });
            assert_eq!(wrong, None, "a column of row {row} of {from:?}");
        };
        let at_once = landing.extent().width / width;
        for first in (0..rows).step_by(at_once) {
            let bytes = at_once.min(rows - first) * width;
            context.copy(dst.view().crop(first * width, bytes)?, landing.view_mut().crop(0, bytes)?)?;
            let found = &landing.as_slice()?[..bytes];
            let share = at_once.div_ceil(16);
            std::thread::scope(|threads| {
                for (first, part) in (first..).step_by(share).zip(found.chunks(share * width)) {
                    threads.spawn(move || {
                        (first..).zip(part.chunks(width)).for_each(|(row, found)| check(row, found))
                    });
                }
            });
        }
        assert_same(&context.download(dst.view().crop(rows * width, GUARD_BYTES)?)?, &[0; GUARD_BYTES], from);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU, with 5 GiB of memory"]
fn a_stride_above_4_gib_is_read_and_written() -> Outcome {
    const WINDOW_BYTES: usize = 1 << 17;
    let context = gpu();
    let pattern = random::<u8>(PERIOD, 2);
    let mut buffer = patterned(&context, &pattern)?;
    let mut windows = [0, FOUR_GIB]
        .map(|start| Vec::from_iter((start..start + WINDOW_BYTES).map(|at| pattern[at % PERIOD])));
    // Short runs and long ones, which take different kernels, with the long stride on the outside and the inside.
    let far = FOUR_GIB.cast_signed() + 48;
    let tensors = [
        (0, [2, 300, 70], [far, 1, 1000]),
        (far, [300, 70, 2], [1, 1000, -far]),
        (far, [2, 70, 256], [-far, 1024, 1]),
    ];
    for (seed, (first, shape, strides)) in (3..).zip(tensors) {
        let index = |n: usize| [n / shape[2] / shape[1], n / shape[2] % shape[1], n % shape[2]];
        let offset =
            |n| first + (0..3).map(|axis| index(n)[axis].cast_signed() * strides[axis]).sum::<isize>();
        let offsets = Vec::from_iter((0..shape.iter().product()).map(|n| offset(n).cast_unsigned()));
        let mut tensor = StridedMut::new(&mut buffer, first.cast_unsigned(), shape, strides)?;
        let mut on_device = context.buffer::<u8>(offsets.len())?;
        let mut on_host = vec![0; offsets.len()];
        context.copy(&tensor, &mut on_device)?;
        context.copy(&tensor, &mut on_host)?;
        let expected = Vec::from_iter(offsets.iter().map(|at| windows[at / FOUR_GIB][at % FOUR_GIB]));
        assert_same(&context.download(&on_device)?, &expected, ("to the device", &tensor));
        assert_same(&on_host, &expected, ("to the host", &tensor));

        let values = random::<u8>(offsets.len(), seed);
        context.copy(&context.upload(&values)?, &mut tensor)?;
        offsets.iter().zip(values).for_each(|(at, value)| windows[at / FOUR_GIB][at % FOUR_GIB] = value);
        for (start, expected) in [0, FOUR_GIB].into_iter().zip(&windows) {
            assert_same(
                &context.download(buffer.view().crop(start, WINDOW_BYTES)?)?,
                expected,
                (start, strides),
            );
        }
    }
    Ok(())
}
