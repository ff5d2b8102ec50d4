//! `--rust`: a user's crate or file against the user's header.

use std::{env, path::Path};

use serde_json::{Value, json};

use super::{
    arguments::{Action, Arguments, OwnTypes},
    assertions,
    output::{self, Outcome, Status},
    pairing::{self, Row},
};
use crate::{
    Error, Header,
    names::without_arguments,
    rust::{
        cargo,
        items::{self, Item},
        rustc,
    },
    types::Types,
};

pub fn run(arguments: &Arguments, rust: &Path) -> Result<(String, Status), Error> {
    let label = arguments.paths[0].display().to_string();
    check(arguments, &arguments.own, rust).or_else(|error| {
        if !matches!(arguments.action, Action::Json) {
            return Err(error);
        }
        eprintln!("error: {error}");
        let header = Outcome { label, result: Err(error) }.json(arguments.strict);
        Ok((output::document(vec![header], Status::Unchecked, arguments), Status::Unchecked))
    })
}

fn check(arguments: &Arguments, own: &OwnTypes, rust: &Path) -> Result<(String, Status), Error> {
    let header = header(arguments, own);
    // A header that does not compile is found before the longer build.
    header.read()?;
    let types = read_rust(rust, own, arguments.target.as_deref())?;
    let mut items = items::read(&types);
    let refusal = |cause| Error::Input { path: rust.into(), cause };
    if let Some(name) = own.pairs.iter().map(|(name, _)| name).find(|name| !is_known(name, &types, &items)) {
        return Err(refusal(format!("it has no {name}, which --pair names")));
    }
    if let Some(name) = own.only.iter().find(|name| !items.iter().any(|item| item.is_in(name))) {
        return Err(refusal(format!("it has no type or module {name}, which --only names")));
    }
    items.retain(|item| own.only.is_empty() || own.only.iter().any(|name| item.is_in(name)));

    let checked = pairing::check(&types, &items, &header)?;
    let count = |wanted| checked.rows.iter().filter(|row| row.status() == wanted).count();
    let [agree, differ, left] = [Status::Ok, Status::Mismatch, Status::Unchecked].map(count);
    if agree + differ == 0 {
        let header = header.path().display();
        return Err(refusal(format!(
            "none of its types has the name of one that {header} defines; see --pair"
        )));
    }
    let status = if differ > 0 || arguments.strict && left > 0 { Status::Mismatch } else { Status::Ok };

    if matches!(arguments.action, Action::Json) {
        let mut json =
            Outcome { label: header.path().display().to_string(), result: Ok(checked.report) }.json(false);
        json["result"] = status.word().into();
        json["types"] = checked.rows.iter().map(Row::json).collect();
        return Ok((output::document(vec![json], status, arguments), status));
    }
    let mut text = checked.report.to_string();
    for row in &checked.rows {
        text.extend(
            row.result
                .as_ref()
                .err()
                .map(|reason| format!("  not compared: {}: {reason}\n", row.item.path())),
        );
    }
    text += &format!("{}: {agree} agree, {differ} differ, {left} not compared\n", status.word());
    if let (Action::Write(file), Status::Ok) = (&arguments.action, status) {
        let (source, module) = assertions::write(&types, &items, &checked, header.path());
        output::replace(file, &source)?;
        text += &format!("wrote {}; use it with `include!` in the module `{module}`\n", file.display());
    }
    Ok((text, status))
}

fn header(arguments: &Arguments, own: &OwnTypes) -> Header {
    let header = own.compiler_arguments.iter().fold(Header::new(&arguments.paths[0]), Header::arg);
    let header = own.pairs.iter().fold(header, |header, (rust, c)| header.pair(rust, c));
    let header = arguments.target.iter().fold(header, Header::target);
    if own.cplusplus { header.cplusplus() } else { header }
}

fn read_rust(path: &Path, own: &OwnTypes, target: Option<&str>) -> Result<Types, Error> {
    let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
    if path.is_dir() {
        cargo::read(&path.join("Cargo.toml"), &own.cargo, target, scratch.path())
    } else if path.ends_with("Cargo.toml") {
        cargo::read(path, &own.cargo, target, scratch.path())
    } else if own.cargo.package.is_some() || !own.cargo.arguments.is_empty() {
        Err(Error::Input {
            path: path.into(),
            cause: "it is no package, so Cargo's options do not apply".into(),
        })
    } else {
        rustc::read_file(path, target, scratch.path())
    }
}

/// Whether the crate has this `Type`, `module::Type` or `Type.field`.
fn is_known(name: &str, types: &Types, items: &[Item]) -> bool {
    let name = name.replace("r#", "");
    let Some((owner, field)) = name.split_once('.') else {
        return items.iter().any(|item| item.name == name || item.path() == name);
    };
    let mut owners = types.declarations.iter().filter(|(_, found)| without_arguments(&found.name) == owner);
    owners.any(|(id, _)| types.members(*id).iter().any(|member| member.rust_name() == field))
}

impl Row<'_> {
    fn status(&self) -> Status {
        match self.result {
            Ok((_, true)) => Status::Ok,
            Ok(_) => Status::Mismatch,
            Err(_) => Status::Unchecked,
        }
    }

    fn json(&self) -> Value {
        let (header, reason) = (self.result.as_ref().ok().map(|(name, _)| name), self.result.as_ref().err());
        json!({ "rust": self.item.path(), "header": header, "result": self.status().word(), "reason": reason })
    }
}
