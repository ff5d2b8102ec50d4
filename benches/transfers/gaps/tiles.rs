//! Batches of very many small tiles, and tiles back into a picture.

use cuda_params::space::Lasts;
use cuda_params::{Batch, Stream, View, ViewMut};

use crate::cases::TILING;
use crate::common::Outcome;
use crate::common::flat::Flat;
use crate::common::memory::Memory;
use crate::common::timing::Pace;
use crate::tiling::Tiling;

/// The driver takes about 100 ms for the small tiles, so it gets few rounds.
const PACE: Pace = Pace { rounds: 2..=9, turn_ms: 2, enough_ms: 100 };
const SMALL: Tiling = Tiling { picture: (8192, 1024), tile: (64, 8), count: 16_384 };

fn batch<'a, S: Lasts<'a, 'a>, D: Lasts<'a, 'a>>(
    src: View<'a, u8, S>,
    dst: ViewMut<'a, u8, D>,
) -> Outcome<Batch<'a, 'a>> {
    let mut batch = Batch::new();
    for (from, to) in src.tiles(SMALL.tile)?.zip(dst.tiles(SMALL.tile)?) {
        batch.push(from, to)?;
    }
    Ok(batch)
}

/// Checks and times the small tiles of one route. One end is the picture, and the other the stack.
fn compare<S: for<'a> Lasts<'a, 'a>, D: for<'a> Lasts<'a, 'a>>(
    stream: &Stream,
    (route, flat): (&str, Flat),
    src: View<u8, S>,
    mut dst: ViewMut<u8, D>,
) -> Outcome {
    let context = stream.context();
    context.copy(&context.buffer::<u8>(dst.extent())?, &mut dst)?;
    context.copy_batch(batch(src, dst.view_mut())?)?;
    let sent = context.download(src)?;
    let landed = context.download(&dst)?;
    if src.extent() == SMALL.stack().into() {
        SMALL.check(route, &landed, &sent)?;
    } else {
        SMALL.check(route, &sent, &landed)?;
    }
    let times = PACE.medians(4, |contender| {
        if contender == 3 {
            return flat.run();
        }
        let batch = batch(src, dst.view_mut())?;
        match contender {
            0 => stream.scope(|scope| scope.submit_batch(batch))?,
            1 => context.copy_batch(batch)?,
            _ => drop(std::hint::black_box(batch)),
        }
        Ok(())
    })?;
    let cells = String::from_iter(times.iter().map(|time| format!("{time:.1},")));
    println!("{route},{},{cells}{:.1}", SMALL.bytes(), times[0] / times[1]);
    Ok(())
}

pub fn small(memory: &mut Memory) -> Outcome {
    let Tiling { picture, tile: (width, rows), count } = SMALL;
    println!("\n# {count} tiles of {width} B x {rows} rows; both calls include making the list");
    println!("route,bytes,submit_batch_us,copy_batch_us,list_us,flat_us,gain");
    let [h2d, d2h, h2a, d2a] =
        ["h2d", "d2h", "h2a", "d2a"].map(|route| (route, Flat::new(memory, route, SMALL.bytes())));
    let Memory { context, host_src, host_dst, device_src, device_dst, .. } = memory;
    let stream = context.stream()?;
    let mut atlas = context.array::<u8>(picture)?;
    let stack = SMALL.stack();
    compare(&stream, h2d, View::packed(host_src.get(), picture)?, ViewMut::packed(device_dst, stack)?)?;
    compare(&stream, d2h, View::packed(&*device_src, stack)?, ViewMut::packed(host_dst.get_mut(), picture)?)?;
    compare(&stream, h2a, View::packed(host_src.get(), stack)?, atlas.view_mut())?;
    compare(&stream, d2a, View::packed(&*device_src, stack)?, atlas.view_mut())
}

pub fn gather_and_scatter(memory: &mut Memory) -> Outcome {
    let Tiling { picture, tile: (width, rows), count } = TILING;
    let flat = Flat::new(memory, "d2d", TILING.bytes());
    let Memory { context, host_src, device_src, device_dst, .. } = memory;
    let whole = View::packed(&*device_src, picture)?;
    let stack = View::packed(&*device_src, TILING.stack())?;

    context.fill(&mut *device_dst, 0)?;
    let mut landed = ViewMut::packed(&mut *device_dst, TILING.stack())?;
    context.copy(whole.boxes(TILING.tile, TILING.origins())?, &mut landed)?;
    TILING.check("gather", host_src.get(), &context.download(&landed)?)?;
    context.fill(&mut *device_dst, 0)?;
    let mut landed = ViewMut::packed(&mut *device_dst, picture)?;
    context.copy(stack, landed.view_mut().boxes(TILING.tile, TILING.origins())?)?;
    TILING.check("scatter", &context.download(&landed)?, host_src.get())?;

    let times = PACE.medians(3, |contender| match contender {
        0 => Ok(context.copy(
            whole.boxes(TILING.tile, TILING.origins())?,
            ViewMut::packed(&mut *device_dst, TILING.stack())?,
        )?),
        1 => Ok(context.copy(
            stack,
            ViewMut::packed(&mut *device_dst, picture)?.boxes(TILING.tile, TILING.origins())?,
        )?),
        _ => flat.run(),
    })?;
    println!("\n# {count} tiles of {width} B x {rows} rows, within the device");
    println!("bytes,gather_us,scatter_us,flat_us");
    println!("{},{:.1},{:.1},{:.1}", TILING.bytes(), times[0], times[1], times[2]);
    Ok(())
}
