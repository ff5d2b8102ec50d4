//! Finds the line that declares a type, for a test. Debug information does not give it.

use std::{env, fs, panic, path::Path};

use crate::{
    names::without_arguments,
    types::{Id, Location, Types},
};

/// The line of a test. Its path starts at the workspace, and the test runs in its package's folder.
pub fn caller(at: &panic::Location) -> Option<Location> {
    let file = env::current_dir()
        .ok()?
        .ancestors()
        .map(|folder| folder.join(at.file()))
        .find(|file| file.is_file())?;
    Some(Location { file: fs::canonicalize(file).ok()?.into(), line: at.line().into() })
}

/// The one line in the package that declares a type of this name.
pub fn find(types: &Types, id: Id) -> Option<Location> {
    let name = without_arguments(&types.declared_as(id).next()?.name);
    let declares = |line: &str| {
        let words = Vec::from_iter(line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.windows(2).any(|pair| ["struct", "union", "enum"].contains(&pair[0]) && pair[1] == name)
    };
    let lines_of = |file: &Path| {
        let text = fs::read_to_string(file).unwrap_or_default();
        let numbers = (1..).zip(text.lines()).filter(|(_, line)| line.contains(name) && declares(line));
        Vec::from_iter(
            numbers
                .filter_map(|(line, _)| Some(Location { file: fs::canonicalize(file).ok()?.into(), line })),
        )
    };
    let files = ["src", "tests", "examples"]
        .iter()
        .flat_map(|folder| glob::glob(&format!("{folder}/**/*.rs")))
        .flatten()
        .flatten();
    <[_; 1]>::try_from(Vec::from_iter(files.flat_map(|file| lines_of(&file)))).ok().map(|[only]| only)
}
