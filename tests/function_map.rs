//! docs/functions.md has a place for every driver function, and names nothing that is gone.

use std::fs;
use std::path::Path;

use cuda_params::driver::SIGNATURES;

/// The quoted names in one column of the page's table.
fn column(index: usize) -> Vec<&'static str> {
    let rows = include_str!("../docs/functions.md").lines().filter_map(|line| line.strip_prefix("| "));
    rows.flat_map(|row| row.split('|').nth(index).expect("two columns").split('`').skip(1).step_by(2))
        .collect()
}

#[test]
fn the_page_lists_each_table_entry_once() {
    let mut unknown = column(0);
    for entry in SIGNATURES.iter().map(|signature| signature.method) {
        let index = unknown.iter().position(|listed| *listed == entry);
        unknown.remove(index.unwrap_or_else(|| panic!("docs/functions.md lacks {entry}")));
    }
    assert!(unknown.is_empty(), "listed twice, or not in the table: {unknown:?}");
}

/// All the code of the function table and the runtime.
fn source() -> std::io::Result<String> {
    let mut source = String::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths = vec![root.join("src/driver"), root.join("src/runtime")];
    while let Some(path) = paths.pop() {
        if path.is_file() {
            source += &fs::read_to_string(path)?;
        } else {
            paths.extend(
                fs::read_dir(path)?
                    .map(|entry| entry.map(|entry| entry.path()))
                    .collect::<Result<Vec<_>, _>>()?,
            );
        }
    }
    Ok(source)
}

#[test]
fn every_method_on_the_page_exists() -> std::io::Result<()> {
    let source = source()?;
    let mentions = |text: &str, word| text.split(|c: char| !c.is_alphanumeric()).any(|found| found == word);
    let blocks: Vec<_> = source.split("\nimpl").filter_map(|rest| rest.split_once('{')).collect();
    let methods: Vec<_> = column(1).into_iter().filter_map(|name| name.split_once("::")).collect();
    assert!(!methods.is_empty());
    for (owner, method) in methods {
        let spellings = ["pub", "pub const", "pub unsafe"].map(|prefix| format!("{prefix} fn {method}"));
        let declares = |body: &str| {
            let mut heads = body.lines().filter_map(|line| line.trim().split(['(', '<']).next());
            heads.any(|head| spellings.iter().any(|spelling| spelling == head))
        };
        let has_verb =
            |body: &str| body.contains("verbs!(pub") && source.contains(&format!("$visibility fn {method}"));
        assert!(
            blocks.iter().any(|(head, body)| mentions(head, owner) && (declares(body) || has_verb(body))),
            "no {owner}::{method}"
        );
    }
    Ok(())
}

#[test]
fn rustdoc_finds_each_function_that_has_a_method_by_its_c_name() -> std::io::Result<()> {
    let source = source()?;
    let aliases: String =
        source.split("doc(alias(").skip(1).filter_map(|rest| rest.split(')').next()).collect();
    let rows = include_str!("../docs/functions.md")
        .lines()
        .filter(|row| !row.contains("| table only") && !row.contains("| used inside"));
    let names =
        rows.filter_map(|row| row.split('|').nth(1)).flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let lacking = names.filter(|name| !aliases.contains(&format!("\"{}\"", name.trim_end_matches("_v2"))));
    assert_eq!(Vec::from_iter(lacking), [""; 0]);
    Ok(())
}
