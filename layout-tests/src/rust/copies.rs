//! A copy of a crate's files, with probes in it.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{self, Component, Path, PathBuf},
};

use proc_macro2::TokenStream;
use serde_json::Value;

use super::{
    entry::Entry,
    items::ROOT,
    scan::{Edit, Scanner},
};
use crate::Error;

pub struct Copies {
    pub entries: Vec<Entry>,
    /// The text of each file that has edits, and those, by the place of its copy.
    files: HashMap<PathBuf, (String, Vec<Edit>)>,
}

impl Copies {
    /// Copies the `files` of the build into `folder`. The files of modules that a `cfg` leaves out are scanned too.
    pub fn new(root: &Path, files: &[PathBuf], folder: &Path) -> Result<Self, Error> {
        let source = |file: &Path| {
            let name = file.file_name()?.to_string_lossy();
            let may_be_rust = file == root || [".rs", ".in", ".inc"].iter().any(|end| name.ends_with(end));
            let text = may_be_rust
                .then(|| fs::read_to_string(file))?
                .ok()?
                .trim_start_matches('\u{feff}')
                .to_owned();
            Some((Vec::from_iter(text.parse::<TokenStream>().ok()?), text))
        };
        let mut scanner = Scanner::default();
        let mut sources = HashMap::new();
        for file in files {
            let copy = place_of(file, folder)?;
            fs::read(file).and_then(|bytes| fs::write(&copy, bytes)).map_err(Error::at(file))?;
            if let Some((tokens, text)) = source(file) {
                scanner.macros.add(&tokens);
                sources.insert(fs::canonicalize(file).map_err(Error::at(file))?, (tokens, text, Some(copy)));
            }
        }
        // The tree of modules goes first, since it tells where each file's items belong.
        let mut waiting = Vec::from_iter(
            files.iter().rev().chain([&root.into()]).map(|file| (file.clone(), String::new())),
        );
        let mut done = HashSet::new();
        let mut edited = HashMap::new();
        while let Some((file, modules)) = scanner.module_files.pop().or_else(|| waiting.pop()) {
            let Some(real) = fs::canonicalize(&file).ok().filter(|real| done.insert(real.clone())) else {
                continue;
            };
            let found =
                sources.remove(&real).or_else(|| source(&file).map(|(tokens, text)| (tokens, text, None)));
            let Some((tokens, mut text, copy)) = found else { continue };
            let edits = scanner.scan(&real, &modules, &tokens);
            if file == root {
                text += &format!("\nfn {ROOT}() {{}}");
            }
            edited.extend(copy.map(|copy| (copy, (text, edits))));
        }
        Ok(Self { entries: scanner.entries, files: edited })
    }

    pub fn write(&self) -> Result<(), Error> {
        for (copy, (text, edits)) in &self.files {
            let mut probed = String::new();
            let mut done = 0;
            for edit in edits {
                probed.extend([&text[done..edit.range.start], &edit.text]);
                done = edit.range.end;
            }
            fs::write(copy, probed + &text[done..]).map_err(Error::at(copy))?;
        }
        Ok(())
    }

    /// Takes back the edits that rustc's `errors`, in JSON, blame. Says whether there were any.
    pub fn drop_refused(&mut self, errors: &[Value]) -> bool {
        let mut spans = Vec::from_iter(errors.iter().flat_map(|error| error["spans"].as_array()).flatten());
        let mut blamed = HashMap::<_, Vec<_>>::new();
        while let Some(span) = spans.pop() {
            let file = span["file_name"].as_str().and_then(|name| fs::canonicalize(name).ok());
            blamed
                .entry(file.unwrap_or_default())
                .or_default()
                .extend(span["byte_start"].as_u64().map(|byte| byte as usize));
            spans.extend(span["expansion"].get("span"));
        }
        let mut is_shorter = false;
        for (file, bytes) in blamed {
            let Some((_, edits)) = self.files.get_mut(&file) else { continue };
            let mut shift = 0_isize;
            let is_blamed = |edit: &mut Edit| {
                let start = edit.range.start.wrapping_add_signed(shift);
                shift += edit.text.len() as isize - edit.range.len() as isize;
                bytes.iter().any(|byte| (start..start + edit.text.len()).contains(byte))
            };
            for edit in edits.extract_if(.., is_blamed) {
                self.entries[edit.entries].iter_mut().for_each(|entry| entry.is_probed = false);
                is_shorter = true;
            }
        }
        is_shorter
    }
}

/// Where the copy of `file` goes. Every folder on the way is made, so that relative paths work between copies.
pub fn place_of(file: &Path, copies: &Path) -> Result<PathBuf, Error> {
    let mut place = copies.to_owned();
    for component in path::absolute(file).map_err(Error::at(file))?.components() {
        fs::create_dir_all(&place).map_err(Error::at(&place))?;
        match component {
            Component::Normal(name) => place.push(name),
            Component::ParentDir if place != copies => drop(place.pop()),
            _ => {}
        }
    }
    Ok(place)
}
