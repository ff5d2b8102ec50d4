//! Splits the preprocessor's output into tokens, and notes its macros and the file that each line came from.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    ops::Range,
    path::Path,
    sync::Arc,
};

use super::compiler::PROBE_FILE;
use crate::types::Location;

pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    /// For a bracket that opens, the number of the token that closes it. For any other token, its own.
    pub end: usize,
    file: usize,
    line: u64,
}

/// Where something is declared.
#[derive(Clone, Debug)]
pub struct Origin {
    pub location: Location,
    /// False for a header of the system or of the toolkit.
    pub is_own: bool,
}

pub struct Macro {
    /// The whole of its `#define` line.
    pub definition: String,
    /// `None` if it takes arguments.
    pub body: Option<String>,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Tokens<'a> {
    pub all: Vec<Token<'a>>,
    /// Those that are still defined at the end.
    pub macros: BTreeMap<String, Macro>,
    /// The parts of the text that a compiler must not see again.
    pub spent: Vec<Range<usize>>,
    /// Each file, and whether it is the user's own.
    pub files: Vec<(Arc<Path>, bool)>,
    numbers: HashMap<(&'a str, bool), usize>,
    file: usize,
    line: u64,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.bytes().next().is_some_and(|first| is_in_word(first) && !first.is_ascii_digit())
    }
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

impl<'a> Tokens<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut tokens = Self { files: vec![(Path::new("").into(), false)], ..Self::default() };
        let bytes = text.as_bytes();
        let mut at = 0;
        let mut open = Vec::new();
        while at < bytes.len() {
            match bytes[at] {
                b'\n' => (tokens.line, at) = (tokens.line.wrapping_add(1), at + 1),
                b' ' | b'\t' | b'\r' => at += 1,
                b'#' => {
                    let line = text[at..].lines().next().unwrap_or_default();
                    tokens.directive(line, at);
                    at += line.len();
                }
                first => {
                    let number = tokens.all.len();
                    let end = at + length(&text[at..]);
                    let file = tokens.file;
                    let line = tokens.line;
                    tokens.all.push(Token { text: &text[at..end], start: at, end: number, file, line });
                    match first {
                        b'(' | b'[' | b'{' => open.push(number),
                        b')' | b']' | b'}' => {
                            open.pop().into_iter().for_each(|at| tokens.all[at].end = number)
                        }
                        b'R' => tokens.line += text[at..end].matches('\n').count() as u64,
                        _ => {}
                    }
                    at = end;
                }
            }
        }
        tokens
    }

    pub fn is_own(&self, token: &Token) -> bool {
        self.files[token.file].1
    }

    pub fn origin(&self, token: &Token) -> Origin {
        self.origin_at(token.file, token.line)
    }

    fn origin_at(&self, file: usize, line: u64) -> Origin {
        let (file, is_own) = self.files[file].clone();
        Origin { location: Location { file, line }, is_own }
    }

    fn directive(&mut self, line: &'a str, start: usize) {
        if let Some((number, file, flags)) = line_marker(line) {
            // Some flags say that a file starts or ends, and the text is compiled again as one file.
            self.spent.push(start + line.len() - flags.len()..start + line.len());
            let is_own = !flags.contains('3') && !file.starts_with('<') && !file.ends_with(PROBE_FILE);
            // gcc marks the text of a system header's macro, within the user's file, as the system's.
            let known = self.numbers.get(&(file, true)).or(self.numbers.get(&(file, is_own)));
            self.file = known.copied().unwrap_or(self.files.len());
            if self.file == self.files.len() {
                let path = unescape(file);
                self.files.push((fs::canonicalize(&path).unwrap_or(path.into()).into(), is_own));
                self.numbers.insert((file, is_own), self.file);
            }
            self.line = number.wrapping_sub(1);
            return;
        }
        if let Some(rest) = line.strip_prefix("#define ") {
            let (name, body) = rest.split_at(rest.bytes().take_while(|&byte| is_in_word(byte)).count());
            let body = (!body.starts_with('(')).then(|| body.trim().into());
            let origin = self.origin_at(self.file, self.line);
            self.macros.insert(name.into(), Macro { definition: line.into(), body, origin });
        } else if let Some(name) = line.strip_prefix("#undef ") {
            self.macros.remove(name.trim());
        }
        let bears_on_layouts = ["pack", "ms_struct", "scalar_storage_order", "options"];
        let pragma = line.strip_prefix("#pragma").map(str::trim_start);
        if !pragma.is_some_and(|pragma| bears_on_layouts.iter().any(|start| pragma.starts_with(start))) {
            self.spent.push(start..start + line.len());
        }
    }
}

/// The parts of `# 12 "file" 1 3`.
fn line_marker(line: &str) -> Option<(u64, &str, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (file, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, file, flags))
}

/// A marker puts a backslash before a backslash or a quotation mark. clang writes other bytes in octal.
fn unescape(name: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = name;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal.or(escaped.bytes().next()));
        rest = escaped.get(if octal.is_some() { 3 } else { 1 }..).unwrap_or_default();
    }
    String::from_utf8_lossy(&bytes).into_owned() + rest
}

/// The length of the first token of `text`.
fn length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut end = 1;
    match bytes {
        [quote @ (b'"' | b'\''), ..] => {
            while end < bytes.len() && bytes[end] != *quote && bytes[end] != b'\n' {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            if bytes.get(end) == Some(quote) { end + 1 } else { 1 }
        }
        [first, ..] if is_in_word(*first) => {
            let is_number = first.is_ascii_digit();
            while end < bytes.len()
                && (is_in_word(bytes[end]) || is_number && matches!(bytes[end], b'.' | b'\''))
            {
                end += 1;
            }
            let is_raw = bytes[end - 1] == b'R' && bytes.get(end) == Some(&b'"');
            end + is_raw.then(|| raw_string_length(&text[end..])).flatten().unwrap_or(0)
        }
        [b'<', b'<', b'<', ..] | [b'.', b'.', b'.', ..] => 3,
        [b':', b':', ..] | [b'-', b'>', ..] | [b'<', b'<', ..] | [b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        _ => 1,
    }
}

/// `text` starts at the quotation mark of `R"tag(...)tag"`.
fn raw_string_length(text: &str) -> Option<usize> {
    let end = format!("){}\"", &text[1..text.find('(')?]);
    Some(text.find(&end)? + end.len())
}
