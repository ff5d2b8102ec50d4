//! What became of each of a user's items, as counts and as JSON.

use serde_json::{Value, json};

use super::output::Status;
use crate::{
    c::File,
    pairing::{Kind, Row, Verdict},
};

/// Each verdict's word in JSON, and its heading.
const VERDICTS: [(&str, &str); 4] =
    [("ok", "agree"), ("mismatch", "differ"), ("unchecked", "not compared"), ("waived", "waived")];

fn column(verdict: &Verdict) -> usize {
    match verdict {
        Verdict::Agrees => 0,
        Verdict::Differs => 1,
        Verdict::Unchecked(_) => 2,
        Verdict::Waived => 3,
    }
}

fn word(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

fn counts(rows: &[Row]) -> [usize; 4] {
    std::array::from_fn(|wanted| rows.iter().filter(|row| column(&row.verdict) == wanted).count())
}

/// `rows` are sorted by kind.
pub fn table(rows: &[Row], status: Status) -> String {
    let mut text =
        VERDICTS.iter().fold(" ".repeat(9), |line, (_, heading)| format!("{line}  {heading}")) + "\n";
    for rows in rows.chunk_by(|one, next| one.kind == next.kind) {
        let cells = counts(rows)
            .into_iter()
            .zip(VERDICTS)
            .map(|(count, (_, heading))| format!("  {count:0$}", heading.len()));
        text += &format!("{:9}{}\n", word(rows[0].kind) + "s", cells.collect::<String>());
    }
    let [agree, differ, left, waived] = counts(rows);
    text + &format!(
        "{}: {agree} agree, {differ} differ, {left} not compared, {waived} waived\n",
        status.word()
    )
}

pub fn add_to_json(json: &mut Value, rows: &[Row], files: &[File]) {
    let item = |row: &Row| {
        let reason = if let Verdict::Unchecked(reason) = &row.verdict { Some(reason) } else { None };
        let result = VERDICTS[column(&row.verdict)].0;
        json!({ "kind": word(row.kind), "rust": row.item.path(), "header": row.header, "result": result, "reason": reason })
    };
    json["files"] = files.iter().map(|file| file.path.to_string_lossy()).collect();
    json["types"] = rows.iter().filter(|row| matches!(row.kind, Kind::Type | Kind::Enum)).map(item).collect();
    json["items"] = rows.iter().map(item).collect();
    for rows in rows.chunk_by(|one, next| one.kind == next.kind) {
        json["summary"][word(rows[0].kind)] =
            VERDICTS.iter().map(|(word, _)| *word).zip(counts(rows)).collect();
    }
}
