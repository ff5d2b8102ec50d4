//! Counting findings by their place, and writing them.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;

use cuda_params::Severity;
use cuda_params_watch::message::{Finding, Message};
use cuda_params_watch::shared::Shared;
use serde_json::json;

use super::suppressions::Suppressions;
use super::symbols::{Frame, Symbols, own_frame};

/// Findings from further places are only counted.
const MOST_PLACES: usize = 1000;
/// What becomes of the findings from so many places is remembered.
const MOST_KEYS: usize = 1 << 16;
const NO_CALL: &str =
    "no call came through the watcher: the program made none, or loaded the driver by another path";

struct Place {
    first: Finding,
    stack: Vec<Frame>,
    earlier_stack: Vec<Frame>,
    count: u64,
}

#[derive(Clone, Copy)]
enum Fate {
    Listed(usize),
    Unlisted,
    Silenced,
}

pub struct Report<'a> {
    suppressions: &'a Suppressions,
    shared: &'a Shared,
    places: Vec<Place>,
    /// By the hash of a rule, its field and its stacks.
    fates: HashMap<u64, Fate>,
    hasher: RandomState,
    symbols: Symbols,
    errors: u64,
    warnings: u64,
    silenced: u64,
    unsupported: BTreeSet<String>,
    fault: Option<String>,
    /// A sentence for each part of the run that was not watched.
    unseen: Vec<String>,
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

/// In a summary: where a stack comes from.
fn at(stack: &[Frame]) -> String {
    own_frame(stack).map(|frame| format!(" at {frame}")).unwrap_or_default()
}

impl Place {
    fn tell(&self) {
        let Finding { rule, problem, fix, block, process, place, earlier, .. } = &self.first;
        let callers = |stack: &[Frame]| Vec::from_iter(stack.iter().map(|frame| format!("at {frame}")));
        let mut details = vec![match &*place.call {
            "" => format!("in process {process}"),
            call => format!("call: {call}, in process {process}"),
        }];
        details.extend((!block.is_empty()).then(|| format!("block: {block}")));
        details.extend(callers(&self.stack));
        details.extend(earlier.as_ref().map(|earlier| format!("earlier call: {}", earlier.call)));
        details.extend(callers(&self.earlier_stack));
        say_all(&format!("{} {rule}: {problem}; {fix}", severity(&self.first)), details);
    }

    fn summary(&self) -> String {
        let Self { first, stack, earlier_stack, count } = self;
        let call =
            if first.place.call.is_empty() { String::new() } else { format!(" in {}", first.place.call) };
        let earlier =
            first.earlier.as_ref().map(|earlier| format!(", after {}{}", earlier.call, at(earlier_stack)));
        format!(
            "{count} x {} {}{call}{}{}",
            severity(first),
            first.rule,
            at(stack),
            earlier.unwrap_or_default()
        )
    }
}

impl<'a> Report<'a> {
    pub fn new(suppressions: &'a Suppressions, shared: &'a Shared) -> Self {
        Self {
            suppressions,
            shared,
            places: Vec::new(),
            fates: HashMap::new(),
            hasher: RandomState::new(),
            symbols: Symbols::default(),
            errors: 0,
            warnings: 0,
            silenced: 0,
            unsupported: BTreeSet::new(),
            fault: None,
            unseen: Vec::new(),
        }
    }

    /// A run that was not wholly seen is no pass.
    pub const fn has_passed(&self) -> bool {
        self.errors == 0 && self.unseen.is_empty()
    }

    pub fn take(&mut self, message: Message) {
        match message {
            Message::Finding(finding) => self.count(*finding),
            Message::Unsupported(name)
                if self.unsupported.len() < MOST_PLACES && !self.unsupported.contains(&name) =>
            {
                say(&format!("the host back end lacks {name}, which answers CUDA_ERROR_NOT_SUPPORTED"));
                self.unsupported.insert(name);
            }
            Message::Fault(why) if self.fault.is_none() => {
                self.take(Message::Unseen(format!("checking is off in one process: {why}")));
                self.fault = Some(why);
            }
            Message::Unseen(sentence) if self.unseen.len() < MOST_PLACES => {
                say(&sentence);
                self.unseen.push(sentence);
            }
            _ => {}
        }
    }

    fn count(&mut self, finding: Finding) {
        let Finding { is_error, rule, side, field, place, earlier, .. } = &finding;
        let (is_error, key) =
            (*is_error, self.hasher.hash_one((is_error, rule, side, field, place, earlier)));
        let fate = self.fates.get(&key).copied().unwrap_or_else(|| self.judge(finding));
        if matches!(fate, Fate::Listed(_)) || self.fates.len() < MOST_KEYS {
            self.fates.insert(key, fate);
        }
        match fate {
            Fate::Silenced => return self.silenced += 1,
            Fate::Listed(index) => self.places[index].count += 1,
            Fate::Unlisted => {}
        }
        *if is_error { &mut self.errors } else { &mut self.warnings } += 1;
    }

    /// Takes the first finding from a place.
    fn judge(&mut self, first: Finding) -> Fate {
        if self.suppressions.has_rule(&first.rule) {
            return Fate::Silenced;
        }
        let stack = self.symbols.resolve(&first.place);
        let earlier_stack =
            first.earlier.as_ref().map(|earlier| self.symbols.resolve(earlier)).unwrap_or_default();
        if stack.iter().chain(&earlier_stack).any(|frame| self.suppressions.has_frame(&first.rule, frame)) {
            return Fate::Silenced;
        }
        if self.places.len() == MOST_PLACES {
            return Fate::Unlisted;
        }
        let place = Place { first, stack, earlier_stack, count: 0 };
        place.tell();
        self.places.push(place);
        Fate::Listed(self.places.len() - 1)
    }

    fn unlisted(&self) -> u64 {
        self.errors + self.warnings - self.places.iter().map(|place| place.count).sum::<u64>()
    }

    /// Ends the report, once the program has ended.
    pub fn summarize(&mut self) {
        let checked = self.shared.checked_calls.load(Relaxed);
        let unjudged = self.shared.unjudged_calls.load(Relaxed);
        self.unseen.extend((checked == 0).then(|| NO_CALL.into()));
        let lost = self.shared.lost_messages.load(Relaxed);
        self.unseen.extend((lost > 0).then(|| {
            format!("findings may be missing: {lost} of the messages could not be sent, as when a process has no descriptor left or changes its user")
        }));
        let remarks = [
            (self.unlisted(), format!("more, past the first {MOST_PLACES} places")),
            (self.silenced, "silenced".into()),
            (unjudged, "not checked for order, between contexts or behind a graph, a host function or a wait for a value".into()),
        ];
        let remarks =
            remarks.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        let totals =
            [counted(self.errors, "error"), counted(self.warnings, "warning"), counted(checked, "call")]
                .join(", ");
        let details =
            self.places.iter().map(Place::summary).chain(remarks).chain(self.unseen.iter().cloned());
        say_all(&format!("{totals} checked"), details);
    }

    pub fn write_json(&self, mut file: impl Write) -> io::Result<()> {
        let findings = self.places.iter().map(|Place { first, stack, earlier_stack, count }| {
            let earlier = first.earlier.as_ref().map(|earlier| json!({ "call": earlier.call, "stack": earlier_stack }));
            json!({
                "severity": severity(first).to_string(), "rule": first.rule, "count": count, "problem": first.problem, "fix": first.fix,
                "side": first.side, "field": first.field, "value": first.value, "limit": first.limit,
                "call": first.place.call, "block": first.block, "process": first.process, "stack": stack, "earlier": earlier,
            })
        });
        let all = json!({
            "errors": self.errors, "warnings": self.warnings, "silenced": self.silenced, "findings": Vec::from_iter(findings),
            "checked": self.shared.checked_calls, "unjudged": self.shared.unjudged_calls, "unseen": self.unseen,
            "unlisted": self.unlisted(), "unsupported": self.unsupported, "fault": self.fault,
        });
        file.write_all(format!("{all:#}\n").as_bytes())
    }
}
