//! The lines of source code that a finding is about, shown as rustc shows them.

use std::{
    collections::HashMap,
    env, fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::types::Location;

/// No declaration is taken to be longer.
const MOST_LINES: usize = 5000;

/// A line, and the words that lead from there to a place, such as the names of a struct and of its field.
#[derive(Default)]
pub struct Spot {
    start: Option<Location>,
    words: Vec<String>,
}

impl Spot {
    pub fn new(start: Option<Location>, words: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            start,
            words: words.into_iter().map(Into::into).filter(|word: &String| !word.is_empty()).collect(),
        }
    }
}

/// It is taken when a finding is made, since the file may be gone when that is shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub file: PathBuf,
    pub line: u64,
    text: String,
    span: Range<usize>,
}

#[derive(Default)]
pub struct Lines(HashMap<Arc<Path>, Vec<String>>);

/// Where `word` stands by itself in `line`, from `start` on and outside a comment.
fn find(line: &str, start: usize, word: &str) -> Option<Range<usize>> {
    let is_comment = ["/*", "* "].iter().any(|mark| line.trim_start().starts_with(mark));
    let code = line.split("//").next().filter(|_| !is_comment)?;
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole = |at: &usize| {
        *at >= start && !code[..*at].ends_with(is_in_word) && !code[at + word.len()..].starts_with(is_in_word)
    };
    code.match_indices(word).map(|(at, _)| at).find(is_whole).map(|at| at..at + word.len())
}

impl Lines {
    pub fn excerpt(&mut self, Spot { start, words }: Spot) -> Option<Excerpt> {
        let Location { file, line } = start?;
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
            text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
        });
        let mut at = line.saturating_sub(1) as usize;
        let mut span = 0..0;
        for word in words {
            let mut later = lines.iter().enumerate().skip(at).take(MOST_LINES);
            let found = later.find_map(|(number, line)| {
                Some((number, find(line, if number == at { span.end } else { 0 }, &word)?))
            });
            let Some(found) = found else { break };
            (at, span) = found;
        }
        let text = lines.get(at).cloned().unwrap_or_default();
        let span = if span.is_empty() { text.len() - text.trim_start().len()..text.len() } else { span };
        Some(Excerpt { file: file.to_path_buf(), line: at as u64 + 1, text, span })
    }
}

/// One finding, with a label for each excerpt.
pub fn render(kind: &str, title: &str, excerpts: &[(&Option<Excerpt>, &str)], help: Option<&str>) -> String {
    let folder = env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
    let mut group = Group::with_title(Level::ERROR.primary_title(title).id(kind));
    let kinds = [AnnotationKind::Primary, AnnotationKind::Context];
    for ((excerpt, label), kind) in
        excerpts.iter().filter_map(|(excerpt, label)| Some((excerpt.as_ref()?, *label))).zip(kinds)
    {
        let path = excerpt.file.strip_prefix(&folder).unwrap_or(&excerpt.file).display().to_string();
        let snippet = Snippet::source(&excerpt.text).path(path).line_start(excerpt.line as usize);
        group = group.element(
            snippet
                .annotation(kind.span(excerpt.span.clone()).label(Some(label).filter(|it| !it.is_empty()))),
        );
    }
    Renderer::plain().render(&[group.elements(help.map(|help| Level::HELP.message(help)))])
}
