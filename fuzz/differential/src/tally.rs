//! Holds recorded answers against today's rules.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use cuda_params::{Limits, Rule};

use crate::kinds::Kind;
use crate::record::{self, Answer};
use crate::verdict::Refusal;

/// Cases that the crate and the driver treated alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub kind: &'static str,
    pub refusal: Option<Refusal>,
    pub call: &'static str,
    pub finding: Finding,
    /// The answer, without the numbers of a wrong result.
    pub answer: String,
}

/// How the crate's verdict stands to the driver's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    BothAccept,
    /// Both accept, and the result is the expected one.
    Verified,
    BothRefuse,
    /// The driver accepts what a rule marked as stricter refuses.
    Stricter,
    Skipped,
    Disagreement,
}

impl Finding {
    fn of(refusal: Option<Refusal>, answer: &Answer) -> Self {
        match (refusal, answer) {
            (_, Answer::Skipped(_)) => Self::Skipped,
            (None, Answer::Accepted) => Self::BothAccept,
            (None, Answer::Verified) => Self::Verified,
            (None, _) => Self::Disagreement,
            (Some(_), Answer::Refused(_)) => Self::BothRefuse,
            (Some(refusal), _) if refusal.rule.ground().is_stricter_than_driver() => Self::Stricter,
            (Some(_), _) => Self::Disagreement,
        }
    }
}

/// A group's size, and its first lines.
#[derive(Debug, Default)]
pub struct Members {
    pub count: usize,
    pub lines: Vec<String>,
}

/// Distinct cases, grouped.
#[derive(Default)]
pub struct Tally {
    /// The last `device` line, and its limits.
    pub device: Option<(String, Limits)>,
    pub groups: BTreeMap<Group, Members>,
    hasher: RandomState,
    seen: HashSet<u64>,
}

/// Lines kept of each group.
const KEPT: usize = 400;

fn split(line: &str) -> crate::Result<(&str, &str, &str)> {
    let parts = line.split_once(" =").and_then(|(case, answer)| Some((case.split_once(' ')?, answer.trim())));
    let ((kind, words), answer) = parts.ok_or_else(|| format!("`{line}` is not `KIND WORDS = ANSWER`"))?;
    Ok((kind, words, answer))
}

impl Tally {
    /// Judges one line. A case whose blocks were seen before, in any call, counts only if it disagrees.
    pub fn add(&mut self, line: &str) -> crate::Result<()> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let (name, words, answer) = split(line)?;
        if name == "device" {
            self.device = Some((line.to_owned(), record::device_limits(words)?));
            return Ok(());
        }
        let kind = Kind::named(name)?;
        let bytes = record::case_bytes(words)?;
        let answer = answer.parse::<Answer>()?;
        let (_, limits) = self.device.as_ref().ok_or("a case comes before the device line")?;
        let malformed = || format!("`{line}` is no {name} case");
        let refusal = (kind.judge)(&bytes, limits).ok_or_else(malformed)?.err();
        let call = *kind.calls.get(usize::from(bytes[0])).ok_or_else(malformed)?;
        let finding = Finding::of(refusal, &answer);
        let refusal = refusal.filter(|_| finding != Finding::Skipped);
        if self.seen.insert(self.hasher.hash_one((name, &bytes[8..]))) || finding == Finding::Disagreement {
            let mut answer = answer.to_string();
            answer.truncate(
                answer.find([':', '{']).filter(|_| finding != Finding::Skipped).unwrap_or(answer.len()),
            );
            let members =
                self.groups.entry(Group { kind: kind.name, refusal, call, finding, answer }).or_default();
            members.count += 1;
            if members.lines.len() < KEPT {
                members.lines.push(line.to_owned());
            }
        }
        Ok(())
    }

    /// The number of cases in the groups that `wanted` picks.
    pub fn count(&self, wanted: impl Fn(&Group) -> bool) -> usize {
        self.groups.iter().filter(|(group, _)| wanted(group)).map(|(_, members)| members.count).sum()
    }

    /// The number of cases that `rule` refused with this finding.
    pub fn fired(&self, rule: Rule, finding: Finding) -> usize {
        self.count(|group| {
            group.finding == finding && group.refusal.is_some_and(|refusal| refusal.rule == rule)
        })
    }

    /// The device line, and some lines of every group: more of a larger one.
    pub fn sample(&self) -> impl Iterator<Item = &str> {
        let answered = self.groups.iter().filter(|(group, _)| group.finding != Finding::Skipped);
        let cases =
            answered.flat_map(|(_, members)| members.lines.iter().take(3 + members.count.isqrt() / 2));
        self.device.iter().map(|(line, _)| line).chain(cases).map(String::as_str)
    }

    fn write_kinds(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Kind | Blocks | Accepted | Results verified | Refused by both | Stricter | Disagreements |"
        )?;
        writeln!(f, "|---|--:|--:|--:|--:|--:|--:|")?;
        for name in crate::kinds::KINDS.iter().map(|kind| kind.name).chain(["all"]) {
            let [accepted, verified, refused, stricter, disagreements] = [
                Finding::BothAccept,
                Finding::Verified,
                Finding::BothRefuse,
                Finding::Stricter,
                Finding::Disagreement,
            ]
            .map(|finding| {
                self.count(|group| group.finding == finding && [group.kind, "all"].contains(&name))
            });
            let blocks = accepted + verified + refused + stricter + disagreements;
            let share = 100 * (accepted + verified) / blocks.max(1);
            writeln!(
                f,
                "| {name} | {blocks} | {share}% | {verified} | {refused} | {stricter} | {disagreements} |"
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, limits)) = &self.device {
            let name = split(line).map_or("", |(_, _, name)| name);
            writeln!(f, "{name}, driver for CUDA {}\n", limits.driver_version)?;
        }
        self.write_kinds(f)?;
        writeln!(f, "\n| Rule | Refused by both | Stricter |\n|---|--:|--:|")?;
        for &rule in Rule::ALL {
            match [Finding::BothRefuse, Finding::Stricter].map(|finding| self.fired(rule, finding)) {
                [0, 0] => {}
                [refused, stricter] => writeln!(f, "| {} | {refused} | {stricter} |", rule.id())?,
            }
        }
        for (group, members) in self.groups.iter().filter(|(group, _)| group.finding >= Finding::Skipped) {
            let Group { call, refusal, finding, answer, .. } = group;
            writeln!(
                f,
                "\n{finding:?} x {}: {call}: the crate says {refusal:?}, the driver {answer}",
                members.count
            )?;
            if let Some(line) = members.lines.iter().min_by_key(|line| line.len()) {
                writeln!(f, "  {}", spell_out(line).map_err(|_| fmt::Error)?)?;
            }
        }
        Ok(())
    }
}

/// A case's line with its blocks' fields by name.
pub fn spell_out(line: &str) -> crate::Result<String> {
    let (kind, words, answer) = split(line)?;
    Ok(format!("{} = {answer}", (Kind::named(kind)?.show)(&record::case_bytes(words)?)))
}
