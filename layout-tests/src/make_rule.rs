//! Reads the rule for `make` in which a compiler lists the files that it read.

use std::{
    fs, mem,
    path::{Path, PathBuf},
};

use crate::Error;

/// The prerequisites of the first rule in `file`.
pub fn prerequisites(file: &Path) -> Result<Vec<PathBuf>, Error> {
    let text = String::from_utf8_lossy(&fs::read(file).map_err(Error::at(file))?)
        .replace("\\\r\n", " ")
        .replace("\\\n", " ");
    let (_, list) = text.lines().next().and_then(|rule| rule.split_once(": ")).unwrap_or_default();
    let mut words = Vec::new();
    let mut word = String::new();
    let mut characters = list.chars().chain([' ']).peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.push(characters.next_if(|next| matches!(next, ' ' | '#')).unwrap_or('\\')),
            '$' => word.push(characters.next_if_eq(&'$').unwrap_or('$')),
            ' ' if word.is_empty() => {}
            ' ' => words.push(mem::take(&mut word).into()),
            _ => word.push(character),
        }
    }
    Ok(words)
}
