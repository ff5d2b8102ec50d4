//! Programs that must not compile. Each `//~ CODE` marks a line that gets that error, and no other line
//! may get one. Codes outlast the wording of the compiler's messages.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

const PROGRAMS: [&str; 2] = ["borrows", "types"];

/// Checks one of this folder's programs against a build of the crate.
fn compile(program: &str, library: &Path) -> io::Result<Output> {
    Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_fail"))
        .arg(format!("{program}.rs"))
        .args(["--edition=2024", "--emit=metadata", "--color=never", "--error-format=short"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("--extern=cuda_params={}", library.display()))
        .arg(format!("-Ldependency={}", library.with_file_name("").display()))
        .output()
}

/// The newest build beside this test that has the runtime. It cannot be stale, since cargo has just
/// brought one such build up to date.
fn library() -> Result<PathBuf, Box<dyn Error>> {
    let mut builds = BTreeSet::new();
    for file in fs::read_dir(env::current_exe()?.with_file_name(""))? {
        let file = file?;
        let name = file.file_name().to_string_lossy().into_owned();
        if name.starts_with("libcuda_params-") && name.ends_with(".rlib") {
            builds.insert((file.metadata()?.modified()?, file.path()));
        }
    }
    let mut messages = String::new();
    for (_, build) in builds.into_iter().rev() {
        let output = compile("sound", &build)?;
        if output.status.success() {
            return Ok(build);
        }
        messages += &String::from_utf8(output.stderr)?;
    }
    Err(format!("no build of cuda-params beside this test compiles sound.rs: {messages}").into())
}

#[test]
fn misuse_does_not_compile() -> Result<(), Box<dyn Error>> {
    let (library, mut expected, mut messages) = (library()?, BTreeSet::new(), String::new());
    for program in PROGRAMS {
        let source =
            fs::read_to_string(format!("{}/tests/compile_fail/{program}.rs", env!("CARGO_MANIFEST_DIR")))?;
        let marks =
            (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)));
        expected.extend(marks.map(|(line, code)| format!("{program}.rs:{line} {code}")));
        messages += &String::from_utf8(compile(program, &library)?.stderr)?;
    }

    let errors = messages.lines().filter_map(|message| {
        let (place, error) = message.split_once(": error")?;
        Some(format!("{} {}", place.rsplit_once(':')?.0, error.split_once(':')?.0.trim_matches(['[', ']'])))
    });
    assert_eq!(errors.collect::<BTreeSet<_>>(), expected, "{messages}");
    assert!(messages.contains("`[f32; 3]` is not a texel type"), "{messages}");
    Ok(())
}
