//! The results as a table and as JSON.

use layout_tests::{Error, Report};
use serde_json::{Value, json};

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

    fn word(self) -> &'static str {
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

    fn json(&self, strict: bool) -> Value {
        let result = self.status(strict).word();
        let report = match &self.result {
            Ok(report) => report,
            Err(error) => {
                return json!({ "header": self.label, "result": result, "error": error.to_string() });
            }
        };
        let mismatches = report.mismatches.iter().map(|found| {
            json!({ "item": found.item, "field": found.field, "property": found.property, "rust": found.rust, "header": found.header })
        });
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
            "mismatches": mismatches.collect::<Value>(),
            "new_values": new_values.collect::<Value>(),
            "notes": report.notes,
        })
    }
}

pub fn json(outcomes: &[Outcome], target: Option<&str>, strict: bool) -> String {
    let headers: Value = outcomes.iter().map(|outcome| outcome.json(strict)).collect();
    let result = Status::of(outcomes, strict).word();
    format!("{:#}\n", json!({ "result": result, "target": target, "strict": strict, "headers": headers }))
}

/// One row for each header, with its findings under it. Empty if no header could be checked.
pub fn table(outcomes: &[Outcome], strict: bool) -> String {
    if outcomes.iter().all(|outcome| outcome.result.is_err()) {
        return String::new();
    }
    let mut text = String::from("CUDA  blocks  fields  constants  functions  result     header\n");
    for outcome in outcomes {
        let (result, label) = (outcome.status(strict).word(), &outcome.label);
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
