//! Whether `copy` picks the best route for pageable copies of middling size.

use cuda_params::{Context, CopyOptions, Pitched, Route, View, ViewMut};

use super::{PAGEABLE_ROUTES, contiguous};
use crate::cases::{self, Contender};
use crate::common::Outcome;
use crate::common::memory::Memory;
use crate::common::timing::Pace;
use crate::shape::Shape;

const PACE: Pace = Pace { rounds: 9..=9, turn_ms: 2, enough_ms: 0 };
const CONTIGUOUS_KIB: [usize; 8] = [64, 128, 256, 512, 588, 1024, 2048, 4096];
/// The bytes of a row, the rows and the pitch.
const PITCHED: [(usize, usize, usize); 4] =
    [(672, 224, 5760), (600, 500, 2048), (1024, 500, 4096), (1920, 360, 3840)];

fn shapes() -> Outcome<Vec<Shape>> {
    let pitched = |(width, rows, pitch)| {
        let layout = Pitched::new(1, (width, rows), pitch, rows)?;
        Ok(Shape { name: format!("{width}x{rows}-pitch-{pitch}"), layout, offset: 0 })
    };
    CONTIGUOUS_KIB.into_iter().map(|kib| contiguous(kib << 10)).chain(PITCHED.map(pitched)).collect()
}

/// The route that a copy takes with the options of `context`.
fn taken(memory: &mut Memory, context: &Context, shape: &Shape, route: &str) -> Outcome<Route> {
    let host = ViewMut::<u8>::with_layout(memory.host_dst.get_mut(), shape.offset, shape.layout)?;
    let extent = shape.layout.extent();
    let plan = match route {
        "h2d" => context.plan(&host, ViewMut::packed(&mut memory.device_dst, extent)?),
        _ => context.plan(View::packed(&memory.device_src, extent)?, host),
    };
    Ok(plan?.route())
}

pub fn automatic_and_forced(memory: &mut Memory, context: &Context, options: CopyOptions) -> Outcome {
    let columns = String::from_iter(Route::ALL.iter().map(|route| format!("{route}_us,")));
    println!("\n# Pageable copies: the automatic route, and each forced route that carries them");
    println!("shape,route,bytes,picked,automatic_us,{columns}flat_us,automatic/best");
    let forcing = Route::ALL.iter().map(|&route| Ok((route, context.with_options(options.force(route))?)));
    let forcing: Vec<_> = forcing.collect::<Outcome<_>>()?;
    for shape in &shapes()? {
        for route in PAGEABLE_ROUTES {
            let picked = taken(memory, context, shape, route)?;
            cases::check_strided(memory, shape, route, Contender::Copy(context))?;
            let mut settings = vec![(None, context)];
            for (forced, context) in &forcing {
                if taken(memory, context, shape, route)? == *forced {
                    settings.push((Some(*forced), context));
                }
            }
            let mut case = cases::strided(memory, shape, route)?;
            let times = PACE.medians(settings.len() + 1, |index| match settings.get(index) {
                Some((_, context)) => case(Contender::Copy(context)),
                None => case(Contender::Flat),
            })?;
            let automatic = times[0];
            let flat = times[settings.len()];
            let best = times[1..settings.len()].iter().copied().fold(f64::INFINITY, f64::min);
            let cells = String::from_iter(Route::ALL.iter().map(|&forced| {
                let index = settings.iter().position(|setting| setting.0 == Some(forced));
                index.map_or(",".into(), |index| format!("{:.1},", times[index]))
            }));
            let name = &shape.name;
            let bytes = shape.bytes();
            let ratio = automatic / best;
            println!("{name},{route},{bytes},{picked},{automatic:.1},{cells}{flat:.1},{ratio:.2}");
        }
    }
    Ok(())
}
