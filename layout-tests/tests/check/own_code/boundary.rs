//! The pairs in tests/boundary. The first line of each Rust file has its verdict, and for a failure a word of the output.

use std::{fs, path::Path};

use crate::toolkit::run;

#[test]
fn each_pair_gets_its_verdict() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/boundary");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|end| end == "rs")));
    assert_eq!(files.len(), 13);
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let words = Vec::from_iter(text.split_whitespace().take(3));
        let run = run(|command| command.arg("--rust").arg(&file).arg(file.with_extension("h")));
        let is_right = match words[1] {
            "passes:" => run.status == 0,
            _ => run.status != 0 && (run.out.clone() + &run.err).contains(words[2]),
        };
        assert!(is_right, "{}: {run:#?}", file.display());
    }
}
