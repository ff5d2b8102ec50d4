//! Findings that a call has made, until they are sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cuda_params::{Rule, Severity, Violation};

use super::send;
use super::site::Site;
use crate::message::{Finding, Message};
use crate::order::{Access, Conflict, Stream, StreamKind};
use crate::rules::OwnRule;

/// A call that a later finding may name.
pub struct EarlierCall {
    pub site: Site,
    pub stream: Option<Stream>,
    /// It has no `Async` in its name, yet returns before its work is done.
    pub returns_early: bool,
    /// A kernel may tell the host that its work is done.
    pub is_in_doubt: AtomicBool,
    /// A warning about a kernel has named it. One is enough, though every later launch may meet it too.
    was_warned_of: AtomicBool,
}

pub struct Notice {
    finding: Box<Finding>,
    earlier: Option<Arc<EarlierCall>>,
}

/// What to say in place of a fix that names the crate's Rust API, since the program calls the driver itself.
const fn plain_fix(rule: Rule) -> Option<&'static str> {
    match rule {
        Rule::Overlap => Some("separate them, or go through a second buffer"),
        Rule::ReservedNotZero | Rule::UnusedNotZero => Some("zero the whole struct first"),
        Rule::FillElementSize => Some("fill with values of 1, 2 or 4 B"),
        Rule::FillAlignment => Some("align it, or fill with smaller values"),
        Rule::HalfBacked => Some("use a plain array with 4 channels of 8 bits, half as wide"),
        _ => None,
    }
}

impl Notice {
    pub fn new(rule: OwnRule, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        let finding = Finding {
            is_error: rule.severity() == Severity::Error,
            rule: rule.id().into(),
            problem: problem.into(),
            fix: fix.into(),
            ..Finding::default()
        };
        Self { finding: finding.into(), earlier: None }
    }

    pub fn of(violation: &Violation, severity: Severity) -> Self {
        let text = violation.to_string();
        let (problem, fix) = text.split_once("; ").unwrap_or((&text, ""));
        let finding = Finding {
            is_error: severity == Severity::Error,
            rule: violation.rule.id().into(),
            problem: problem.into(),
            fix: plain_fix(violation.rule).unwrap_or(fix).into(),
            ..Finding::default()
        };
        Self { finding: finding.into(), earlier: None }.with(
            violation.side,
            violation.field,
            violation.value,
            violation.limit,
        )
    }

    pub fn launch_limit(field: &str, value: u64, limit: u64, fix: Option<&str>) -> Self {
        let fill = |text: &str| {
            text.replace("{field}", field)
                .replace("{value}", &value.to_string())
                .replace("{limit}", &limit.to_string())
        };
        let rule = Rule::LaunchLimit;
        let finding = Finding {
            is_error: true,
            rule: rule.id().into(),
            problem: fill(rule.meaning()),
            fix: fill(fix.unwrap_or(rule.fix())),
            ..Finding::default()
        };
        Self { finding: finding.into(), earlier: None }.with(None, field, value, limit)
    }

    /// The host has not waited for a copy.
    pub fn of_host(rule: OwnRule, problem: String, fix: &str, copy: &Arc<EarlierCall>) -> Self {
        Self::new(rule, problem, fix).after(copy.clone()).in_doubt(copy.is_in_doubt.load(Relaxed))
    }

    /// New work on `stream` that nothing orders with earlier work.
    fn unordered(conflict: Conflict<Arc<EarlierCall>>, stream: Stream) -> Self {
        let rule = if conflict.has_kernel() { OwnRule::UnorderedKernel } else { OwnRule::Unordered };
        let Conflict { earlier, accesses, is_in_doubt, array, address } = conflict;
        let [did, does] = accesses.map(|access| match access {
            Access::Read => "reads",
            Access::Write => "writes",
            Access::Unknown => "has the address of",
        });
        let memory = array
            .map_or_else(|| format!("memory at {address:#x}"), |array| format!("part of array {array:#x}"));
        let call = earlier.site.call;
        let own = stream.kind;
        let other = earlier.stream.map_or(StreamKind::Legacy, |stream| stream.kind);
        let is_apart = earlier.stream.is_some_and(|earlier| earlier.context != stream.context);
        let other = format!("{other}{}", if is_apart { " of another context" } else { "" });
        let early = if earlier.returns_early { " and returns before it is done" } else { "" };
        let problem = format!(
            "this call, on {own}, {does} {memory} that an earlier {call}, on {other}, {did}{early}, and nothing orders them"
        );
        let fix = format!(
            "make {own} wait for an event that {other} records after that call, or synchronize {other} first"
        );
        Self::new(rule, problem, fix).after(earlier).in_doubt(is_in_doubt)
    }

    pub fn with(mut self, side: Option<cuda_params::Side>, field: &str, value: u64, limit: u64) -> Self {
        *self.finding = Finding {
            side: side.map(|side| side.to_string()),
            field: field.into(),
            value,
            limit,
            ..*self.finding
        };
        self
    }

    pub fn with_fix(mut self, fix: &str) -> Self {
        self.finding.fix = fix.into();
        self
    }

    /// An error must be true, so one in doubt is a warning.
    fn in_doubt(mut self, is_in_doubt: bool) -> Self {
        if is_in_doubt && std::mem::take(&mut self.finding.is_error) {
            self.finding.problem += ", unless a kernel does the waiting through a flag in pinned memory";
        }
        self
    }

    pub fn after(self, earlier: Arc<EarlierCall>) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    pub fn send(self, site: &Site, block: String) {
        let earlier = self.earlier.map(|earlier| earlier.site.place());
        let finding =
            Finding { block, process: std::process::id(), place: site.place(), earlier, ..*self.finding };
        send::message(&Message::Finding(Box::new(finding)));
    }
}

/// Those of one call. They are sent once no lock is held, since the command may be slow to take them.
pub struct Notices {
    call: &'static str,
    list: Vec<Notice>,
}

impl Notices {
    pub const fn new(call: &'static str) -> Self {
        Self { call, list: Vec::new() }
    }

    pub fn push(&mut self, notice: Notice) {
        self.list.push(notice);
    }

    /// Takes the order's verdict on this call's work. One finding of each rule is enough, however many streams it meets.
    pub fn judged(&mut self, is_judged: bool, conflicts: Vec<Conflict<Arc<EarlierCall>>>, stream: Stream) {
        if !is_judged {
            send::shared().unjudged_calls.fetch_add(1, Relaxed);
        }
        let mut is_named = [false; 2];
        for conflict in conflicts {
            let is_old = conflict.has_kernel() && conflict.earlier.was_warned_of.swap(true, Relaxed);
            if !is_old && !std::mem::replace(&mut is_named[usize::from(conflict.has_kernel())], true) {
                self.push(Notice::unordered(conflict, stream));
            }
        }
    }

    /// This call, for a later finding to name.
    pub fn origin(&self, stream: Option<Stream>, returns_early: bool) -> Arc<EarlierCall> {
        Arc::new(EarlierCall {
            site: Site::here(self.call),
            stream,
            returns_early,
            is_in_doubt: false.into(),
            was_warned_of: false.into(),
        })
    }

    #[inline]
    pub fn send(&mut self, block: impl FnOnce() -> String) {
        if !self.list.is_empty() {
            let site = Site::here(self.call);
            let block = block();
            self.list.drain(..).for_each(|notice| notice.send(&site, block.clone()));
        }
    }
}

#[test]
fn no_fix_for_a_block_names_the_rust_api() {
    use cuda_params::Ground;

    // The others concern views, or calls whose arguments are not checked.
    let of_blocks =
        Rule::ALL.iter().filter(|rule| rule.ground() != Ground::Request && **rule != Rule::CannotRegister);
    for &rule in of_blocks {
        let mut names = plain_fix(rule).unwrap_or(rule.fix()).split('`').skip(1).step_by(2);
        assert!(names.all(|name| name.starts_with("cu") || name.starts_with("vk")), "{rule:?}");
    }
}
