//! Programs that must not compile. Each `//~ CODE` marks a line that gets that error, and no other line
//! may get one. Codes outlast the wording of the compiler's messages.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const PROGRAMS: [&str; 2] = ["borrows", "types"];

#[test]
fn misuse_does_not_compile() -> Result<(), Box<dyn std::error::Error>> {
    let (root, scratch) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile-fail"));
    fs::create_dir_all(scratch.join("examples"))?;
    let package = "[package]\nname = 'misuse'\nedition = '2024'\n[workspace]\n[dependencies]\n";
    fs::write(
        scratch.join("Cargo.toml"),
        format!("{package}cuda-params = {{ path = {root:?}, features = ['copier'] }}\n"),
    )?;
    fs::copy(root.join("Cargo.lock"), scratch.join("Cargo.lock"))?;

    let mut expected = BTreeSet::new();
    for program in PROGRAMS {
        let source = fs::read_to_string(root.join(format!("tests/compile_fail/{program}.rs")))?;
        let marks =
            (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)));
        expected.extend(marks.map(|(line, code)| format!("{program}.rs:{line} {code}")));
        fs::write(scratch.join(format!("examples/{program}.rs")), source)?;
    }

    let check =
        ["check", "--offline", "--examples", "--keep-going", "--color=never", "--message-format=short"];
    let messages =
        String::from_utf8(Command::new(env!("CARGO")).args(check).current_dir(&scratch).output()?.stderr)?;
    let errors = messages.lines().filter_map(|message| {
        let (place, error) = message.strip_prefix("examples")?[1..].split_once(": error")?;
        Some(format!("{} {}", place.rsplit_once(':')?.0, error.split_once(':')?.0.trim_matches(['[', ']'])))
    });
    assert_eq!(errors.collect::<BTreeSet<_>>(), expected, "{messages}");
    assert!(messages.contains("`[f32; 3]` is not a texel type"), "{messages}");
    Ok(())
}
