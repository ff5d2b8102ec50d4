//! Finds `cuda.h` from what a user is likely to have at hand.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::Error;

/// Where a folder may keep the header: itself, a toolkit, a toolkit of several targets, a conda
/// environment on Windows, and unpacked wheels. `*` is any one folder.
const PLACES: &[&str] = &["", "include", "targets/*/include", "Library/include", "nvidia/*/include"];

/// `path` if it is a file, or else the `cuda.h` that it holds.
pub fn locate(path: &Path) -> Result<PathBuf, Error> {
    if !fs::metadata(path).map_err(Error::at(path))?.is_dir() {
        return Ok(path.to_owned());
    }
    PLACES
        .iter()
        .flat_map(|place| place.split_terminator('/').fold(vec![path.to_owned()], descend))
        .map(|folder| folder.join("cuda.h"))
        .find(|header| header.is_file())
        .ok_or_else(|| Error::NoHeader(path.to_owned()))
}

fn descend(folders: Vec<PathBuf>, step: &str) -> Vec<PathBuf> {
    if step != "*" {
        return folders.iter().map(|folder| folder.join(step)).collect();
    }
    let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut inner: Vec<_> = entries.map(|entry| entry.path()).collect();
    inner.sort();
    inner
}
