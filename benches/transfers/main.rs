//! Times the driver, `submit` and `copy` on the same copies. docs/speed.md has the method.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod gaps;
mod shape;
mod tiling;

use std::fmt::Write;
use std::process::ExitCode;

use cases::{Case, Contender};
use common::Outcome;
use common::memory::{Memory, footprint};
use common::timing::Pace;
use cuda_params::{Context, CopyOptions, Pitched};
use lexopt::prelude::*;
use shape::Shape;

const USAGE: &str = "usage: cargo bench --bench transfers -- [OPTION...]
  --csv FILE     also write the table to FILE
  --shapes FILE  time these shapes, in the form of shapes.csv, and no tiles or arrays
  --scale        time rgba-8k and ten times its rows, and show what memory the copies took
  --gaps         time `copy` where it gains least: mid sizes, small tiles, busy cores; and opening a context
  --threads N    the most threads for one copy
  --host         use the host back end, to try the benchmark without a GPU";

const PACE: Pace = Pace { rounds: 5..=11, turn_ms: 5, enough_ms: 120 };

#[derive(Default)]
struct Options {
    csv: Option<String>,
    shapes: Option<String>,
    threads: Option<usize>,
    scale: bool,
    gaps: bool,
    host: bool,
}

fn options() -> Outcome<Options> {
    let mut options = Options::default();
    let mut arguments = common::arguments();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("csv") => options.csv = Some(arguments.value()?.string()?),
            Long("shapes") => options.shapes = Some(arguments.value()?.string()?),
            Long("threads") => options.threads = Some(arguments.value()?.parse()?),
            Long("scale") => options.scale = true,
            Long("gaps") => options.gaps = true,
            Long("host") => options.host = true,
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }
    if options.gaps && (options.csv.is_some() || options.shapes.is_some() || options.scale) {
        return Err("--gaps goes only with --threads and --host".into());
    }
    Ok(options)
}

fn shapes(options: &Options) -> Outcome<Vec<Shape>> {
    if let Some(path) = &options.shapes {
        return Shape::parse(&common::read(path)?);
    }
    let mut shapes = Shape::parse(include_str!("shapes.csv"))?;
    if options.scale {
        shapes.retain(|shape| shape.name == "rgba-8k");
        let Shape { name, layout, offset } = shapes[0].clone();
        let width = layout.row_bytes();
        let rows = 10 * layout.extent().height;
        let layout = Pitched::new(1, (width, rows), layout.pitch_bytes(), rows)?;
        shapes.push(Shape { name: name + "-x10", layout, offset });
    }
    Ok(shapes)
}

fn measure(context: &Context, options: &Options) -> Outcome<String> {
    let ours = Contender::Copy(context);
    let shapes = shapes(options)?;
    let most = |size: fn(&Shape) -> usize| shapes.iter().map(size).fold(cases::PICTURE_BYTES, usize::max);
    let mut memory = Memory::new(context, most(Shape::end), most(Shape::bytes))?;
    // `plain_us` is the time of `submit`, and `copier_us` that of `copy`.
    let mut table = String::from("shape,route,bytes,driver_us,plain_us,copier_us,flat_us\n");
    print!("{table}");
    let mut time = |name: &str, route: &str, bytes: usize, mut case: Case| -> Outcome {
        let contenders = [Contender::Driver, Contender::Submit, ours, Contender::Flat];
        let mut line = format!("{name},{route},{bytes}");
        for median in PACE.medians(contenders.len(), |index| case(contenders[index]))? {
            write!(line, ",{median:.1}")?;
        }
        println!("{line}");
        Ok(writeln!(table, "{line}")?)
    };
    for shape in &shapes {
        for route in cases::ROUTES {
            cases::check_strided(&mut memory, shape, route, ours)?;
            time(&shape.name, route, shape.bytes(), cases::strided(&mut memory, shape, route)?)?;
        }
        if options.scale {
            eprintln!("after {}: {}", shape.name, footprint(context)?);
        }
    }
    if options.shapes.is_none() && !options.scale {
        let stream = context.stream()?;
        let mut array = cases::picture_array(context)?;
        for route in ["gather", "batch"] {
            cases::check_tiles(&mut memory, &stream, route, ours)?;
            time("1024-tiles", route, cases::TILING.bytes(), cases::tiles(&mut memory, &stream, route)?)?;
        }
        for route in ["h2a", "pin2a"] {
            cases::check_upload(&memory, &mut array, route, ours)?;
            time("array-4k", route, cases::PICTURE_BYTES, cases::upload(&memory, &mut array, route)?)?;
        }
    }
    Ok(table)
}

fn run() -> Outcome {
    let options = options()?;
    if options.gaps && !options.host {
        gaps::opening()?;
    }
    common::with_context(options.host, |context| {
        let limits = options.threads.into_iter().fold(CopyOptions::new(), CopyOptions::threads);
        let context = context.with_options(limits)?;
        if options.gaps {
            return gaps::measure(&context, limits);
        }
        common::write(options.csv.as_deref(), &measure(&context, &options)?)
    })
}

fn main() -> ExitCode {
    common::main(USAGE, run)
}
