//! Counting findings by their place, and writing them.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use cuda_params::Severity;
use cuda_params_watch::message::{Finding, Message, Stack};
use serde_json::json;

use super::symbols::{Frame, Symbols};

/// Findings from further places are only counted.
const MOST_PLACES: usize = 1000;

struct Place {
    first: Finding,
    stack: Vec<Frame>,
    count: u64,
}

#[derive(Default)]
pub struct Report<'a> {
    silenced: &'a [String],
    places: Vec<Place>,
    /// From the hash of a rule, its field and its stack to their place.
    indices: HashMap<u64, usize>,
    hasher: RandomState,
    symbols: Symbols,
    errors: u64,
    warnings: u64,
    unsupported: BTreeSet<String>,
    has_seen_a_call: bool,
    fault: Option<String>,
}

/// Writes a line. Text from the program cannot start another, or steer the terminal.
fn write_line(text: &mut String, line: &str) {
    for letter in line.chars() {
        match letter {
            '\\' | '\'' | '"' => text.push(letter),
            _ => text.extend(letter.escape_debug()),
        }
    }
    text.push('\n');
}

/// Writes a headline and the lines below it in one piece, since the program writes there too.
fn say_all(headline: &str, details: impl IntoIterator<Item = String>) {
    let mut text = String::new();
    write_line(&mut text, &format!("cuda-params-watch: {headline}"));
    details.into_iter().for_each(|line| write_line(&mut text, &format!("    {line}")));
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn say(headline: &str) {
    say_all(headline, None);
}

fn severity(finding: &Finding) -> Severity {
    if finding.is_error { Severity::Error } else { Severity::Warning }
}

fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

impl<'a> Report<'a> {
    pub fn new(silenced: &'a [String]) -> Self {
        Self { silenced, ..Self::default() }
    }

    pub const fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn take(&mut self, message: Message) {
        match message {
            Message::Started => self.has_seen_a_call = true,
            Message::Finding(finding, stack) if !self.silenced.contains(&finding.rule) => {
                self.count(finding, &stack)
            }
            Message::Unsupported(name)
                if self.unsupported.len() < MOST_PLACES && !self.unsupported.contains(&name) =>
            {
                say(&format!("the host back end lacks {name}, which answers CUDA_ERROR_NOT_SUPPORTED"));
                self.unsupported.insert(name);
            }
            Message::Fault(why) if self.fault.is_none() => {
                say(&format!("checking is off in one process, after a fault of the watcher's own: {why}"));
                self.fault = Some(why);
            }
            _ => {}
        }
    }

    fn count(&mut self, finding: Finding, stack: &Stack) {
        *if finding.is_error { &mut self.errors } else { &mut self.warnings } += 1;
        let Finding { rule, side, field, call, text, block, process, .. } = &finding;
        let key = self.hasher.hash_one((rule, side, field, call, &stack.files, &stack.frames));
        if let Some(&index) = self.indices.get(&key) {
            self.places[index].count += 1;
        } else if self.places.len() < MOST_PLACES {
            let stack = self.symbols.resolve(stack);
            let details = [format!("call: {call}, in process {process}"), format!("block: {block}")];
            let callers = stack.iter().map(|frame| format!("at {frame}"));
            say_all(&format!("{} {rule}: {text}", severity(&finding)), details.into_iter().chain(callers));
            self.indices.insert(key, self.places.len());
            self.places.push(Place { first: finding, stack, count: 1 });
        }
    }

    fn unlisted(&self) -> u64 {
        self.errors + self.warnings - self.places.iter().map(|place| place.count).sum::<u64>()
    }

    pub fn summarize(&self) {
        let places = self.places.iter().map(|Place { first, stack, count }| {
            let caller = stack.iter().find(|frame| frame.has_line()).or(stack.first());
            let at = caller.map(|frame| format!(" at {frame}")).unwrap_or_default();
            format!("{count} x {} {} in {}{at}", severity(first), first.rule, first.call)
        });
        let rest = (self.unlisted() > 0)
            .then(|| format!("{} more, past the first {MOST_PLACES} places", self.unlisted()));
        let idle = (!self.has_seen_a_call)
            .then(|| "no call that takes a parameter struct came through the watcher".into());
        let totals = format!("{}, {}", counted(self.errors, "error"), counted(self.warnings, "warning"));
        say_all(&totals, places.chain(rest).chain(idle));
    }

    pub fn write_json(&self, mut file: impl Write) -> io::Result<()> {
        let findings = self.places.iter().map(|Place { first, stack, count }| {
            let (problem, fix) = first.text.split_once("; ").unwrap_or((&first.text, ""));
            json!({
                "severity": severity(first).to_string(), "rule": first.rule, "count": count, "problem": problem, "fix": fix,
                "side": first.side, "field": first.field, "value": first.value, "limit": first.limit,
                "call": first.call, "block": first.block, "process": first.process, "stack": stack,
            })
        });
        let all = json!({
            "errors": self.errors, "warnings": self.warnings, "findings": Vec::from_iter(findings),
            "unlisted": self.unlisted(), "unsupported": self.unsupported, "fault": self.fault,
        });
        file.write_all(format!("{all:#}\n").as_bytes())
    }
}
