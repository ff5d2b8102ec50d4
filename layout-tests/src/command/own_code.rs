//! A user's crate or file against the user's headers and sources.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{
    arguments::{Action, Arguments, OwnCode},
    assertions,
    output::{self, Outcome, Status},
    settings, summary,
};
use crate::{
    Error,
    c::{File, Options},
    names::{self, without_arguments},
    pairing::{self, Checked, Verdict},
    parallel::in_parallel,
    report::Spot,
    rules::Rules,
    rust::{Crate, Item, cargo, rustc},
    types::Type,
};

/// The `Cargo.toml` that `rust` stands for, if it is a package.
pub fn manifest_of(rust: &Path) -> Option<PathBuf> {
    if rust.is_dir() {
        Some(rust.join("Cargo.toml"))
    } else {
        rust.ends_with("Cargo.toml").then(|| rust.into())
    }
}

pub fn run(mut arguments: Arguments, rust: &Path) -> Result<(String, Status), Error> {
    arguments.own.files = std::mem::take(&mut arguments.paths);
    arguments.strict = true;
    let label = arguments.own.files.first().map_or(rust, |file| file).display().to_string();
    check(&mut arguments, rust).or_else(|error| {
        if !matches!(arguments.action, Action::Json) {
            return Err(error);
        }
        eprintln!("error: {error}");
        let header = Outcome { label, result: Err(error) }.json(true);
        Ok((output::document(vec![header], Status::Unchecked, &arguments), Status::Unchecked))
    })
}

fn check(arguments: &mut Arguments, rust: &Path) -> Result<(String, Status), Error> {
    manifest_of(rust)
        .iter()
        .try_for_each(|manifest| settings::add(manifest, &mut arguments.own).map(drop))?;
    let own = &arguments.own;
    let target = arguments.target.as_deref();
    let refusal = |cause| Error::Input { path: rust.into(), cause };
    if own.files.is_empty() && own.libraries.is_empty() {
        let table = settings::TABLE;
        return Err(refusal(format!(
            "there is nothing to check it against; give a header, or list some:\n{table}\nheaders = [\"kernels/api.h\"]"
        )));
    }
    // A header that does not compile is found before the longer build.
    let files = read_files(own, target)?;
    let krate = read_rust(rust, own, target)?;
    if let Some(name) = own.pairs.keys().find(|name| !is_known(name, &krate)) {
        return Err(refusal(format!("it has no {name}, which a pair names")));
    }
    if let Some(name) =
        own.only.iter().chain(&own.scope).find(|name| !krate.items.iter().any(|item| item.is_in(name)))
    {
        return Err(refusal(format!("it has no item or module {name}, which `only` names")));
    }
    let is_in = |item: &Item, names: &[String]| names.is_empty() || names.iter().any(|name| item.is_in(name));
    let items =
        Vec::from_iter(krate.items.iter().filter(|item| is_in(item, &own.only) && is_in(item, &own.scope)));

    let rules = Rules::new(own.pairs.clone(), &own.prefixes, &own.waivers);
    let mut checked = pairing::check(&krate, &items, &files, &rules)?;
    if checked.rows.iter().all(|row| row.header.is_none()) {
        return Err(refusal(nothing_compared(&checked, &files)));
    }
    krate.unread.iter().for_each(|name| {
        checked.reporter.note(format!("the program {name} was not read; `--bin {name}` checks it"))
    });
    // A run over a part cannot tell what the rest needs.
    if own.only.is_empty() {
        checked.reporter.check_waivers(&rules, own.settings.as_ref());
    }
    let written = assertions::write(&krate, &checked, &files);
    let is_checking = !matches!(arguments.action, Action::Write(_)) && checked.reporter.report.passes(true);
    if let Some(file) = own.assertions.as_ref().filter(|_| is_checking)
        && let Some((cause, location)) = written.staleness(file)?
    {
        let fix = format!("run `layout-tests --write {}` with the same options", file.display());
        checked.reporter.leave(&file.display().to_string(), cause, fix, Spot::new(Some(location), [""]));
    }

    let Checked { reporter, rows, .. } = checked;
    let report = reporter.finish();
    let status = if report.passes(true) { Status::Ok } else { Status::Mismatch };
    if matches!(arguments.action, Action::Json) {
        let mut json = Outcome { label: report.header.display().to_string(), result: Ok(report) }.json(true);
        summary::add_to_json(&mut json, &rows, &files);
        return Ok((output::document(vec![json], status, arguments), status));
    }
    let mut text = report.to_string() + &summary::table(&rows, status);
    if let (Action::Write(file), Status::Ok) = (&arguments.action, status) {
        output::replace(file, &written.text)?;
        text +=
            &format!("wrote {}; use it with `include!` in the module `{}`\n", file.display(), written.module);
    }
    Ok((text, status))
}

fn nothing_compared(checked: &Checked, files: &[File]) -> String {
    let all = names::some_of(files.iter().map(|file| file.path.display().to_string()));
    let reasons = checked.rows.iter().filter_map(|row| match &row.verdict {
        Verdict::Unchecked(reason) => Some(format!("\n  {}: {reason}", row.item.path())),
        _ => None,
    });
    format!("nothing in it could be compared with {all}{}", reasons.take(10).collect::<String>())
}

fn read_files(own: &OwnCode, target: Option<&str>) -> Result<Vec<File>, Error> {
    let options = Options {
        target: target.map(str::to_owned),
        cplusplus: own.cplusplus,
        arguments: own.compiler_arguments.clone(),
        ..Options::default()
    };
    let mut paths = Vec::from_iter(
        own.files.iter().map(|path| (path, false)).chain(own.libraries.iter().map(|path| (path, true))),
    );
    let mut known = std::collections::HashSet::new();
    paths.retain(|(path, _)| known.insert(fs::canonicalize(path).unwrap_or(path.into())));
    in_parallel(&paths, |&(path, is_library)| File::read(path, &Options { is_library, ..options.clone() }))
        .into_iter()
        .collect()
}

fn read_rust(path: &Path, own: &OwnCode, target: Option<&str>) -> Result<Crate, Error> {
    let folder = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
    let scratch = &fs::canonicalize(&folder).map_err(Error::at(folder.path()))?;
    let selection = &own.cargo;
    let features = selection
        .features
        .iter()
        .flat_map(|list| list.split([',', ' ']))
        .map(|name| format!("feature={name:?}"));
    let cfg = Vec::from_iter(selection.cfg.iter().cloned().chain(features));
    let read = match manifest_of(path) {
        Some(manifest) if own.modules.is_empty() => {
            return cargo::read(&manifest, selection, target, scratch);
        }
        Some(manifest) => {
            let root = rustc::write_root(&own.modules, &manifest.with_file_name("src"), scratch)?;
            // The package's dependencies are built only if they are needed.
            rustc::read_alone(&root, &cfg, target, scratch).or_else(|error| {
                match rustc::lacks_imports(&error) {
                    true => cargo::read(&manifest, selection, target, scratch).map_err(|second| {
                        let first = error
                            .to_string()
                            .lines()
                            .find(|line| line.starts_with("error["))
                            .map(str::to_owned);
                        let cause = format!(
                            "its files need its dependencies ({}), but {second}",
                            first.unwrap_or_default()
                        );
                        Error::Input { path: path.into(), cause }
                    }),
                    false => Err(error),
                }
            })
        }
        None if selection.package.is_some() || !selection.arguments.is_empty() => {
            return Err(Error::Input {
                path: path.into(),
                cause: "it is no package, so Cargo's options do not apply".into(),
            });
        }
        None => rustc::read_alone(path, &cfg, target, scratch),
    };
    read.map_err(|error| match rustc::lacks_imports(&error) {
        true => {
            let advice = "it needs other modules or crates. Check its package, with `only` for its module; or list it, and the \
                          files that it uses, under `rust` in the package's settings";
            Error::Input { path: path.into(), cause: format!("{advice}\n{error}") }
        }
        false => error,
    })
}

/// Whether the crate has this `Item`, `module::Item` or `Item.member`. Either part of the last may be `*`.
fn is_known(name: &str, krate: &Crate) -> bool {
    let Some((owner, member)) = name.split_once('.') else {
        return krate.items.iter().any(|item| item.name == name || item.path() == name);
    };
    let types = &krate.types;
    let is_it = |name: &str| member == "*" || name == member;
    let has_it = |id| {
        types.members(id).iter().any(|found| is_it(found.rust_name()))
            || types.parameters.get(&id).is_some_and(|names| names.iter().any(|name| is_it(name)))
            || matches!(types.get(id), Type::Enum { values, .. } if values.iter().any(|(name, _)| is_it(name)))
    };
    let mut owners = types
        .declarations
        .iter()
        .filter(|(_, found)| owner == "*" || without_arguments(&found.name) == owner);
    owners.any(|(id, _)| has_it(*id))
        || krate
            .items
            .iter()
            .any(|item| item.name.split_once("::").is_some_and(|it| it.0 == owner && is_it(it.1)))
}
