//! The command line of the differential runner.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, thread};

use cuda_params::driver::Driver;
use differential::Result;
use differential::kinds::{KINDS, Kind, Quota};
use differential::rig::Rig;
use differential::tally::{Finding, Tally};

const USAGE: &str = "usage:
  differential run gpu|host FOLDER SECONDS CASES SEED [KIND...]
      submits up to CASES cases of each kind, one process a kind, and records the answers in FOLDER
  differential report FILE...   holds recorded answers against the rules; fails on a disagreement
  differential sample FILE...   prints a few lines of every sort of answer";

/// How long a worker may overrun before it counts as hung.
const GRACE: Duration = Duration::from_secs(4);

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match command(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("differential: {error}");
            ExitCode::FAILURE
        }
    }
}

fn command(arguments: &[&str]) -> Result<()> {
    match *arguments {
        ["run", backend, folder, seconds, cases, seed, ref names @ ..] => {
            let kinds = names.iter().map(|name| Kind::named(name)).collect::<Result<Vec<_>>>()?;
            let kinds = if kinds.is_empty() { KINDS.iter().collect() } else { kinds };
            driver(backend)?;
            fs::create_dir_all(folder)?;
            run(&kinds, backend, Path::new(folder), quota(seconds, cases)?, seed.parse()?)
        }
        ["work", backend, kind, seconds, cases, seed] => {
            let quota = quota(seconds, cases)?;
            Kind::named(kind)?.run(
                Rig::new(driver(backend)?)?,
                seed.parse()?,
                quota,
                &mut Unbuffered(io::stdout()),
            )
        }
        ["report", ref files @ ..] if !files.is_empty() => {
            let tally = read(files)?;
            write!(io::stdout(), "{tally}")?;
            match tally.count(|group| group.finding == Finding::Disagreement) {
                0 => Ok(()),
                count => Err(format!("{count} disagreements").into()),
            }
        }
        ["sample", ref files @ ..] if !files.is_empty() => {
            Ok(read(files)?.sample().try_for_each(|line| writeln!(io::stdout(), "{line}"))?)
        }
        _ => Err(USAGE.into()),
    }
}

/// Keeps the case that kills a worker from dying with it.
struct Unbuffered(io::Stdout);

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn driver(backend: &str) -> Result<&'static Driver> {
    match backend {
        "gpu" => Ok(Driver::load()?),
        "host" => Ok(cuda_params::host::driver()),
        _ => Err(format!("`{backend}` is neither `gpu` nor `host`").into()),
    }
}

fn quota(seconds: &str, cases: &str) -> Result<Quota> {
    let deadline = Instant::now().checked_add(Duration::try_from_secs_f64(seconds.parse()?)?);
    Ok(Quota { cases: cases.parse()?, deadline: deadline.ok_or("too many seconds")? })
}

fn run(kinds: &[&Kind], backend: &str, folder: &Path, quota: Quota, seed: u64) -> Result<()> {
    thread::scope(|scope| {
        let supervisors: Vec<_> = kinds
            .iter()
            .map(|kind| scope.spawn(move || supervise(kind.name, backend, folder, quota, seed)))
            .collect();
        supervisors
            .into_iter()
            .try_for_each(|supervisor| Ok(supervisor.join().map_err(|_| "a supervisor panicked")??))
    })
}

/// Runs a worker, and another whenever one crashes or loses its context.
fn supervise(kind: &str, backend: &str, folder: &Path, quota: Quota, seed: u64) -> io::Result<()> {
    for attempt in 0..20 {
        let Some(left) = quota.deadline.checked_duration_since(Instant::now()) else { return Ok(()) };
        let numbers = [
            left.as_secs_f64().to_string(),
            quota.cases.to_string(),
            (seed.wrapping_shl(8) | attempt).to_string(),
        ];
        let mut worker = Command::new(env::current_exe()?)
            .args(["work", backend, kind])
            .args(numbers)
            .stdout(File::create(folder.join(format!("{kind}-{seed}-{attempt}.txt")))?)
            .spawn()?;
        while worker.try_wait()?.is_none() {
            if Instant::now() > quota.deadline + GRACE {
                worker.kill()?;
            }
            thread::sleep(Duration::from_millis(20));
        }
        match worker.wait()? {
            status if status.success() => return Ok(()),
            status => eprintln!("differential: the {kind} worker ended with {status}"),
        }
    }
    Err(io::Error::other(format!("the {kind} worker keeps failing")))
}

fn read(files: &[&str]) -> Result<Tally> {
    let mut tally = Tally::default();
    for path in files {
        let file = File::open(path).map_err(|error| format!("{path}: {error}"))?;
        for (number, line) in (1..).zip(BufReader::new(file).lines()) {
            tally.add(&line?).map_err(|error| format!("{path}:{number}: {error}"))?;
        }
    }
    Ok(tally)
}
