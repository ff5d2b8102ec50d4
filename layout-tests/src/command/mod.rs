//! The command. It is part of the library so that what it needs can stay private.

mod arguments;
mod assertions;
mod output;
mod own_code;
mod settings;
mod summary;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use arguments::{Action, Arguments, USAGE};
use output::{Outcome, Status, replace};

use crate::{CudaHeader, Error, PINNED, Pinned, parallel::in_parallel, rust::cargo};

/// The `main` of the `layout-tests` command.
pub fn run_command() -> ExitCode {
    if let Some(status) = cargo::stand_in() {
        return status;
    }
    let result = match Arguments::parse() {
        Ok(arguments) => run(arguments).map_err(|error| error.to_string()),
        Err(error) => Err(format!("{error}; see --help")),
    };
    let printed = result.and_then(|(text, status)| match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot print the results: {error}"))
        }
        _ => Ok(status),
    });
    let status = printed.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        Status::Unchecked
    });
    ExitCode::from(status as u8)
}

/// The `Cargo.toml` of the package that the command was started in, unless that is `cuda-params` or one beside it.
fn package_around() -> Option<PathBuf> {
    let manifests = Vec::from_iter(
        env::current_dir()
            .ok()?
            .ancestors()
            .map(|folder| folder.join("Cargo.toml"))
            .filter(|file| file.is_file()),
    );
    let has = |manifest: &PathBuf, line: &str| {
        fs::read_to_string(manifest).is_ok_and(|text| text.lines().any(|found| found == line))
    };
    let is_ours = manifests.iter().any(|manifest| has(manifest, "name = \"cuda-params\""));
    manifests.into_iter().next().filter(|nearest| !is_ours || has(nearest, settings::TABLE))
}

fn run(arguments: Arguments) -> Result<(String, Status), Error> {
    let is_check = matches!(arguments.action, Action::Table | Action::Json | Action::Write(_));
    let implied = || arguments.paths.is_empty().then(package_around).flatten();
    if let Some(rust) = arguments.rust.clone().or_else(implied).filter(|_| is_check) {
        return own_code::run(arguments, &rust);
    } else if is_check && arguments.own != Default::default() {
        let cause = "the options for your own code need --rust, or a package around it".into();
        return Err(Error::Input { path: env::current_dir().unwrap_or_default(), cause });
    }
    let (arguments, target, strict) = (&arguments, arguments.target.as_deref(), arguments.strict);
    let outcomes = match &arguments.action {
        Action::Help => return Ok((USAGE.into(), Status::Ok)),
        Action::Version => return Ok((format!("layout-tests {}\n", env!("CARGO_PKG_VERSION")), Status::Ok)),
        Action::Show(block) => {
            let paths =
                if arguments.paths.is_empty() { &vec![Pinned::NEWEST.fetch()?] } else { &arguments.paths };
            let drawings: Result<Vec<_>, _> =
                paths.iter().map(|path| CudaHeader::open(path, target)?.show(block)).collect();
            return Ok((drawings?.join("\n"), Status::Ok));
        }
        Action::Write(file) => {
            let header = CudaHeader::open(Pinned::NEWEST.fetch()?, None)?;
            let report = header.check();
            // Numbers that a mirror disagrees with would stop the crate, and so this tool, from compiling.
            if report.passes(strict) {
                replace(file, &header.measured()?)?;
                return Ok((format!("wrote {}\n", file.display()), Status::Ok));
            }
            vec![Outcome { label: label(&Pinned::NEWEST), result: Ok(report) }]
        }
        Action::Table | Action::Json => check_all(&arguments.paths, target),
    };

    let mut errors: Vec<_> =
        outcomes.iter().filter_map(|outcome| Some(outcome.result.as_ref().err()?.to_string())).collect();
    errors.dedup();
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    let text = match arguments.action {
        Action::Json => {
            let headers = outcomes.iter().map(|outcome| outcome.json(strict)).collect();
            output::document(headers, Status::of(&outcomes, strict), arguments)
        }
        _ => output::table(&outcomes, strict),
    };
    Ok((text, Status::of(&outcomes, strict)))
}

fn check_all(paths: &[PathBuf], target: Option<&str>) -> Vec<Outcome> {
    let check = |path: &Path| Ok(CudaHeader::open(path, target)?.check());
    if !paths.is_empty() {
        return in_parallel(paths, |path| Outcome { label: path.display().to_string(), result: check(path) });
    }
    // What stops one fetch would stop the rest, each after its own long wait.
    let mut fetched = Vec::new();
    for pinned in PINNED {
        match pinned.fetch() {
            Ok(path) => fetched.push((label(pinned), path)),
            Err(error) => return vec![Outcome { label: label(pinned), result: Err(error) }],
        }
    }
    in_parallel(&fetched, |(label, path)| Outcome { label: label.clone(), result: check(path) })
}

fn label(pinned: &Pinned) -> String {
    format!("{} {}", pinned.package, pinned.release)
}
