//! The results as a table, as JSON, and in a file.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::arguments::Arguments;
use crate::{
    Error, Mismatch, Report, Unchecked,
    report::{Drawing, Row},
};

/// What became of one header, under the name that the user knows it by.
pub struct Outcome {
    pub label: String,
    pub result: Result<Report, Error>,
}

/// The exit status, in rising order of gravity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Mismatch,
    Unchecked,
}

impl Status {
    pub fn of(outcomes: &[Outcome], strict: bool) -> Self {
        outcomes.iter().map(|outcome| outcome.status(strict)).max().unwrap_or(Self::Ok)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Mismatch => "mismatch",
            Self::Unchecked => "unchecked",
        }
    }
}

impl Outcome {
    fn status(&self, strict: bool) -> Status {
        match &self.result {
            Ok(report) if report.passes(strict) => Status::Ok,
            Ok(_) => Status::Mismatch,
            Err(_) => Status::Unchecked,
        }
    }

    pub fn json(&self, strict: bool) -> Value {
        let result = self.status(strict).word();
        let report = match &self.result {
            Ok(report) => report,
            Err(error) => {
                return json!({ "header": self.label, "result": result, "error": error.to_string() });
            }
        };
        let new_values = report
            .new_values
            .iter()
            .map(|new| json!({ "item": new.item, "name": new.name, "value": new.value }));
        json!({
            "header": self.label,
            "path": report.header.to_string_lossy(),
            "result": result,
            "version": report.version.map(|version| version.0),
            "blocks": report.blocks,
            "fields": report.fields,
            "constants": report.constants,
            "functions": report.functions,
            "mismatches": report.mismatches.iter().map(mismatch_json).collect::<Value>(),
            "unchecked": report.unchecked.iter().map(unchecked_json).collect::<Value>(),
            "layouts": report.drawings.iter().map(drawing_json).collect::<Value>(),
            "new_values": new_values.collect::<Value>(),
            "notes": report.notes,
        })
    }
}

pub fn document(headers: Vec<Value>, status: Status, Arguments { target, strict, .. }: &Arguments) -> String {
    format!(
        "{:#}\n",
        json!({ "result": status.word(), "target": target, "strict": strict, "headers": headers })
    )
}

fn mismatch_json(found: &Mismatch) -> Value {
    let Mismatch { item, field, property, rust, header, .. } = found;
    let mut json =
        json!({ "item": item, "field": field, "property": property, "rust": rust, "header": header });
    if let Some(fix) = &found.fix {
        json["fix"] = json!(fix);
        json["file"] = json!(found.location.as_ref().map(|(file, _)| file.to_string_lossy()));
        json["line"] = json!(found.location.as_ref().map(|(_, line)| line));
        json["rust_file"] = json!(found.rust_location.as_ref().map(|(file, _)| file.to_string_lossy()));
        json["rust_line"] = json!(found.rust_location.as_ref().map(|(_, line)| line));
        json["only_on"] = json!(found.only_on);
    }
    json
}

fn unchecked_json(Unchecked { item, reason, fix, location, .. }: &Unchecked) -> Value {
    let (file, line) = location.as_ref().map(|(file, line)| (file.to_string_lossy(), line)).unzip();
    json!({ "item": item, "reason": reason, "fix": fix, "file": file, "line": line })
}

fn drawing_json(drawing: &Drawing) -> Value {
    let mut json = json!({ "item": drawing.item, "first_difference": drawing.first_difference });
    for column in &drawing.columns {
        let field = |row: &Row| json!({ "name": row.name, "type": row.spelling, "offset": row.offset, "size": row.size });
        let fields: Value = column.rows.iter().map(field).collect();
        json[column.title.to_lowercase()] =
            json!({ "size": column.size, "align": column.align, "fields": fields });
    }
    json
}

/// One row for each header, with its findings under it. Empty if no header could be checked.
pub fn table(outcomes: &[Outcome], strict: bool) -> String {
    if outcomes.iter().all(|outcome| outcome.result.is_err()) {
        return String::new();
    }
    let mut text = String::from("CUDA  blocks  fields  constants  functions  result     header\n");
    for outcome in outcomes {
        let result = outcome.status(strict).word();
        let label = &outcome.label;
        text += &match &outcome.result {
            Ok(report @ Report { blocks, fields, constants, functions, .. }) => {
                let version = report.version.map(|version| version.to_string()).unwrap_or_default();
                format!(
                    "{version:4}  {blocks:6}  {fields:6}  {constants:9}  {functions:9}  {result:9}  {label}\n{report}"
                )
            }
            Err(_) => format!("{:42}  {result:9}  {label}\n", "-"),
        };
    }
    text
}

/// Replaces a file in one step, so that a failure leaves the old one.
pub fn replace(file: &Path, text: &str) -> Result<(), Error> {
    let mut draft = file.as_os_str().to_owned();
    draft.push(format!(".{}.new", std::process::id()));
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, file)).map_err(|cause| {
        let _ = fs::remove_file(&draft);
        Error::Io { path: file.to_owned(), cause }
    })
}
