//! Findings that the user has asked to leave out. docs/watch.md gives the file's format.

use std::path::Path;

use cuda_params_watch::rules;
use wildmatch::WildMatch;

use super::symbols::Frame;

const ANY_RULE: &str = "*";
const MOST_FILE_BYTES: u64 = 1 << 20;

enum Pattern {
    Function(WildMatch),
    File(WildMatch),
    Module(WildMatch),
}

struct Suppression {
    rule: String,
    pattern: Option<Pattern>,
}

#[derive(Default)]
pub struct Suppressions(Vec<Suppression>);

/// A path matches if it does as a whole, or from any of its folders on.
fn matches_path(pattern: &WildMatch, path: &str) -> bool {
    pattern.matches(path) || path.match_indices('/').any(|(index, _)| pattern.matches(&path[index + 1..]))
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        let (kind, pattern) =
            text.split_once(':').map_or(("", ""), |(kind, pattern)| (kind.trim(), pattern.trim()));
        if pattern.contains(char::REPLACEMENT_CHARACTER) {
            return Err("this is not UTF-8; save the file as that".into());
        }
        match (kind, WildMatch::new(pattern)) {
            _ if pattern.is_empty() => None,
            ("function", pattern) => Some(Self::Function(pattern)),
            ("file", pattern) => Some(Self::File(pattern)),
            ("module", pattern) => Some(Self::Module(pattern)),
            _ => None,
        }
        .ok_or_else(|| format!("{text:?} is none of function:NAME, file:PATH and module:PATH"))
    }

    fn matches(&self, frame: &Frame) -> bool {
        match self {
            Self::Function(pattern) => frame.function.as_deref().is_some_and(|name| {
                // C++ names end with their parameters, which the pattern may leave out.
                pattern.matches(name)
                    || name.match_indices('(').any(|(index, _)| pattern.matches(&name[..index]))
            }),
            Self::File(pattern) => frame.file.as_deref().is_some_and(|file| matches_path(pattern, file)),
            Self::Module(pattern) => {
                frame.module.as_deref().is_some_and(|module| matches_path(pattern, module))
            }
        }
    }
}

impl Suppressions {
    pub fn add_rule(&mut self, rule: &str) -> Result<(), String> {
        self.add(rule, None)
    }

    fn add(&mut self, rule: &str, pattern: Option<&str>) -> Result<(), String> {
        if !rules::exists(rule) && (rule != ANY_RULE || pattern.is_none()) {
            return Err(format!("no rule is named {rule:?}"));
        }
        self.0.push(Suppression { rule: rule.into(), pattern: pattern.map(Pattern::parse).transpose()? });
        Ok(())
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), String> {
        use std::io::Read;

        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if bytes.len() as u64 > MOST_FILE_BYTES {
            return Err(format!("{} is larger than {MOST_FILE_BYTES} B", path.display()));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            // A comment starts a line or follows a space, since C++ has names such as `{lambda()#1}`.
            let is_comment =
                |&(index, _): &(usize, _)| index == 0 || line[..index].ends_with(char::is_whitespace);
            let line =
                line.match_indices('#').find(is_comment).map_or(line, |(index, _)| &line[..index]).trim();
            let added = match line.split_once(char::is_whitespace) {
                Some((rule, pattern)) => self.add(rule, Some(pattern.trim())),
                None if line.is_empty() => Ok(()),
                None => self.add(line, None),
            };
            added.map_err(|why| format!("{}, line {number}: {why}", path.display()))?;
        }
        Ok(())
    }

    /// Whether the rule is left out wherever it is found.
    pub fn has_rule(&self, rule: &str) -> bool {
        self.0.iter().any(|each| each.rule == rule && each.pattern.is_none())
    }

    pub fn has_frame(&self, rule: &str, frame: &Frame) -> bool {
        let of_rule = self.0.iter().filter(|each| [rule, ANY_RULE].contains(&&*each.rule));
        of_rule.filter_map(|each| each.pattern.as_ref()).any(|pattern| pattern.matches(frame))
    }
}
