//! Times `copy` on strided tensors, beside a flat copy of as many bytes. docs/speed.md has the method.

mod case;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod copies;

use std::cmp::Reverse;
use std::process::ExitCode;

use case::Case;
use common::Outcome;
use common::memory::{Memory, footprint};
use common::timing::{Pace, median};
use copies::{Action, ROUTES, Rig, Route};
use cuda_params::Context;
use lexopt::prelude::*;

const USAGE: &str = "usage: cargo bench --bench strided -- [OPTION...]
  --csv FILE     also write the table to FILE
  --cases FILE   time these cases, in the form of cases.csv
  --routes A,B   time only these of d2d, d2d-scatter, h2d and d2h
  --scale        time the largest case and ten times it, and show what memory the copies took
  --host         use the host back end, to try the benchmark without a GPU";

const COPY_PACE: Pace = Pace { rounds: 3..=9, turn_ms: 2, enough_ms: 60 };
const PLAN_PACE: Pace = Pace { rounds: 5..=5, turn_ms: 0, enough_ms: 0 };
/// The copies within the device that are queued before one wait.
const QUEUED_CALLS: usize = 20;
/// The plans that are timed as one, since the clock is too slow for each.
const PLAN_CALLS: usize = 200;

#[derive(Default)]
struct Options {
    csv: Option<String>,
    cases: Option<String>,
    routes: Vec<Route>,
    scale: bool,
    host: bool,
}

fn route(name: &str) -> Result<Route, String> {
    ROUTES.into_iter().find(|route| route.name == name).ok_or(format!("unknown route {name:?}\n{USAGE}"))
}

fn options() -> Outcome<Options> {
    let mut options = Options { routes: ROUTES.into(), ..Options::default() };
    let mut arguments = common::arguments();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("csv") => options.csv = Some(arguments.value()?.string()?),
            Long("cases") => options.cases = Some(arguments.value()?.string()?),
            Long("routes") => {
                options.routes =
                    arguments.value()?.string()?.split(',').map(route).collect::<Result<_, _>>()?
            }
            Long("scale") => options.scale = true,
            Long("host") => options.host = true,
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }
    Ok(options)
}

fn cases(options: &Options) -> Outcome<Vec<Case>> {
    let cases = match &options.cases {
        Some(path) => Case::parse(&common::read(path)?).map_err(|error| format!("{path}: {error}"))?,
        None => Case::parse(include_str!("cases.csv"))?,
    };
    match cases.iter().min_by_key(|case| Reverse(case.bytes)) {
        Some(largest) if options.scale => Ok(vec![largest.clone(), largest.tenfold()?]),
        _ => Ok(cases),
    }
}

/// The medians of one case over one route, for one call.
struct Times {
    route: Route,
    copy_us: f64,
    flat_us: f64,
    plan_ns: f64,
}

fn time(rig: &mut Rig, case: &Case, route: Route) -> Outcome<Times> {
    check::check(rig, case, route)?;
    let mut copies = rig.copies(case, route)?;
    let contenders = [Action::Copy, Action::Flat];
    let calls = if route.is_on_device { QUEUED_CALLS } else { 1 };
    let times = COPY_PACE.medians(contenders.len(), |index| copies(contenders[index], calls))?;
    let plans = PLAN_PACE.medians(1, |_| copies(Action::Plan, PLAN_CALLS))?;
    let [copy_us, flat_us] = [times[0], times[1]].map(|time| time / calls as f64);
    Ok(Times { route, copy_us, flat_us, plan_ns: plans[0] * 1e3 / PLAN_CALLS as f64 })
}

fn summarize(all: &[Times]) {
    for (is_on_device, routes) in [(true, "device"), (false, "host")] {
        let some = all.iter().filter(|times| times.route.is_on_device == is_on_device);
        let logs = Vec::from_iter(some.map(|times| (times.copy_us / times.flat_us).ln()));
        if !logs.is_empty() {
            let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
            eprintln!("{routes} routes: {mean:.3} times flat, the geometric mean of {}", logs.len());
        }
    }
    let plans = Vec::from_iter(all.iter().map(|times| times.plan_ns));
    if let Some(most) = plans.iter().copied().reduce(f64::max) {
        eprintln!("Context::plan: {:.0} ns in the median case, {most:.0} ns in the slowest", median(plans));
    }
}

fn measure(context: &Context, cases: &[Case], options: &Options) -> Outcome<String> {
    let most = |size: fn(&Case) -> usize| cases.iter().map(size).fold(0, usize::max);
    let memory = Memory::new(context, most(|case| case.end_bytes), most(|case| case.bytes))?;
    let mut rig = Rig { stream: context.stream()?, raw_stream: context.stream()?, memory };
    let mut table = String::from("case,route,bytes,copier_us,flat_us\n");
    let mut all = Vec::new();
    print!("{table}");
    for case in cases {
        for &route in options.routes.iter().filter(|route| !route.writes_strided || case.is_writable()) {
            let times = time(&mut rig, case, route)
                .map_err(|error| format!("{} {}: {error}", case.name, route.name))?;
            let line = format!(
                "{},{},{},{:.2},{:.2}\n",
                case.name, route.name, case.bytes, times.copy_us, times.flat_us
            );
            print!("{line}");
            table += &line;
            all.push(times);
        }
        if options.scale {
            eprintln!("after {}: {}", case.name, footprint(context)?);
        }
    }
    summarize(&all);
    Ok(table)
}

fn run() -> Outcome {
    let options = options()?;
    let cases = cases(&options)?;
    common::with_context(options.host, |context| {
        common::write(options.csv.as_deref(), &measure(context, &cases, &options)?)
    })
}

fn main() -> ExitCode {
    common::main(USAGE, run)
}
