//! Fetches NVIDIA's wheels with pip.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// Unpacks the Linux wheels that `requirements` pins into a new folder in `scratch`. No code from them runs.
pub fn unpack(requirements: &str, architecture: &str, scratch: &Path) -> Result<PathBuf, String> {
    let list = scratch.join("requirements.txt");
    let into = scratch.join("wheels");
    fs::write(&list, requirements).map_err(|cause| cause.to_string())?;
    let commands: Vec<Vec<OsString>> = match env::var_os("PYTHON").filter(|python| !python.is_empty()) {
        Some(python) => vec![vec![python, "-m".into(), "pip".into()]],
        None => ["python3 -m pip", "python -m pip", "pip3", "pip"]
            .iter()
            .map(|command| command.split(' ').map(OsString::from).collect())
            .collect(),
    };
    let command = |words: &[OsString]| {
        let mut command = Command::new(&words[0]);
        // Nothing is installed into an environment, so a rule that demands one has no bearing.
        command.args(&words[1..]).env("PIP_REQUIRE_VIRTUALENV", "0").stdin(Stdio::null());
        command
    };
    for words in &commands {
        let installed = command(words)
            .args([
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--no-input",
                "--no-user",
                "--no-compile",
            ])
            .args(["--no-deps", "--require-hashes", "--only-binary=:all:"])
            .args(["2014", "2010", "1"].map(|year| format!("--platform=manylinux{year}_{architecture}")))
            .arg("--target")
            .arg(&into)
            .arg("--requirement")
            .arg(&list)
            .output();
        let Ok(output) = installed else { continue };
        if output.status.success() {
            return Ok(into);
        }
        // pip is slow to start, so only a failure asks whether this was pip at all.
        if command(words).arg("--version").output().is_ok_and(|out| out.status.success()) {
            return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
        }
    }
    Err("pip was not found".into())
}

/// Where fetched files are kept.
pub fn cache() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let target_folder = || {
        let program = env::current_exe().ok()?;
        let marked = |folder: &&Path| {
            [".rustc_info.json", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).is_file())
        };
        Some(program.ancestors().find(marked)?.join("cuda-headers"))
    };
    variable("LAYOUT_TESTS_CACHE").or_else(target_folder).unwrap_or_else(|| {
        let user = variable("XDG_CACHE_HOME")
            .or_else(|| variable("LOCALAPPDATA"))
            .or_else(|| Some(env::home_dir()?.join(".cache")));
        user.unwrap_or_else(|| "target".into()).join("cuda-params").join("cuda-headers")
    })
}
