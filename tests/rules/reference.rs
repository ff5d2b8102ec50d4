//! The rule table's texts, and the page that is generated from them.

use std::fmt::Write;
use std::{env, fs};

use cuda_params::{Ground, Pitched, Rule};

use crate::with;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
const UPDATE: &str = "CUDA_PARAMS_UPDATE_DOCS";

const INTRODUCTION: &str = "\
# Rules

Every `Rule` that a `Violation` can name; rustdoc explains each one. Words in italics stand for the violation's fields; *rounded* is its
value rounded up to its limit. The rules are [held against a real driver](contributing.md#the-rules-against-a-driver).

| Ground | Meaning |
|---|---|
| Refused | The driver was seen to refuse such a block. |
| Header | `cuda.h` forbids it, though the driver may take it. |
| Wrong result | The driver takes it, and was seen to do what the entry says. |
| Request | It describes no memory that the caller has, so it makes no block; or it is only a warning. |

A *warning* is legal, but almost never meant. `Check` refuses those too, unless their ground is *Request*.

This page is generated from `src/violation/table.rs`: `CUDA_PARAMS_UPDATE_DOCS=1 cargo test --test rules`.

| Rule | Severity | Message | Fix | Ground |
|---|---|---|---|---|
";

fn in_italics(template: &str) -> String {
    let template = template.replace("{unit}", "");
    let pieces = template.split(['{', '}']).enumerate();
    pieces
        .map(|(index, piece)| match index % 2 {
            0 => piece.to_owned(),
            _ => format!("*{}*", piece.split(':').next().unwrap()),
        })
        .collect::<String>()
}

#[test]
fn the_page_of_rules_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for rule in Rule::ALL {
        let ground = match rule.ground() {
            Ground::Header(what) => format!("Header: {what}"),
            Ground::WrongResult(what) => format!("Wrong result: {what}"),
            other => format!("{other:?}"),
        };
        let meaning = in_italics(rule.meaning());
        let fix = in_italics(rule.fix());
        writeln!(page, "| `{}` | {} | {meaning} | {fix} | {ground} |", rule.id(), rule.severity()).unwrap();
    }
    if env::var_os(UPDATE).is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let current = fs::read_to_string(PAGE).unwrap();
    assert!(current.lines().eq(page.lines()), "docs/rules.md is stale; run this test with {UPDATE}=1");
}

#[test]
fn every_rule_prints_one_line_for_any_numbers() {
    let violation = Pitched::new(1, 2, 1, 1).unwrap_err();
    for &rule in Rule::ALL {
        for numbers in [(0, 0), (3, 2), (u64::MAX, 2), (u64::MAX, u64::MAX)] {
            let line = with(violation, |v| (v.rule, (v.value, v.limit)) = (rule, numbers)).to_string();
            assert!(line.contains("; ") && !line.contains(['\n', '{', '}']), "{line}");
        }
    }
}

#[test]
fn only_header_and_wrong_result_are_stricter_than_the_driver() {
    let grounds = [Ground::Refused, Ground::Request, Ground::Header(""), Ground::WrongResult("")];
    assert_eq!(grounds.map(Ground::is_stricter_than_driver), [false, false, true, true]);
}
