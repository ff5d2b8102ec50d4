//! Finds the processes of a run that load a driver behind the stand-in's back.
//!
//! Nothing tells of them, so their memory maps are read now and then. A real driver takes longer to start than that.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use cuda_params_watch::message::IS_WATCHED;

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
enum Process {
    /// It does not descend from the program.
    Other,
    WithoutDriver,
    /// With its auxiliary vector, which changes when it becomes another program. That is far cheaper to read than its maps.
    WithDriver(Vec<u8>),
}

fn parent(process: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

/// A process whose parent has ended can be told only by the environment that it started with.
fn has_in_environment(process: u32, entry: &[u8]) -> bool {
    fs::read(format!("/proc/{process}/environ"))
        .is_ok_and(|all| all.split(|&byte| byte == 0).any(|each| each == entry))
}

/// The files with a driver's name whose code a process has loaded. The stand-in has such a name too, and a linker only
/// reads one.
fn drivers(process: u32) -> Vec<String> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let is_driver = |path: &&str| path.rsplit('/').next().is_some_and(|name| name.starts_with("libcuda.so"));
    String::from_utf8_lossy(&maps)
        .lines()
        .filter(|line| line.contains(" r-xp "))
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .filter(is_driver)
        .map(String::from)
        .collect()
}

/// Calls `tell` with a sentence for each, until `until` is closed.
pub fn find(program: u32, folder: &Path, until: &Receiver<()>, mut tell: impl FnMut(String)) {
    // The maps have the folder's real path, which may differ up to its name.
    let stand_in = format!("/{}/", folder.file_name().unwrap_or_default().to_string_lossy());
    let entry = [IS_WATCHED.as_bytes(), b"=", folder.as_os_str().as_encoded_bytes()].concat();
    let mut known = HashMap::from([(program, Process::WithoutDriver)]);
    while until.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut running =
            Vec::from_iter(entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()));
        running.sort_unstable();
        known.retain(|process, _| running.binary_search(process).is_ok());
        for process in running {
            if !known.contains_key(&process) {
                let ancestors = std::iter::successors(parent(process), |&each| parent(each));
                let nearest = ancestors.take(known.len() + 64).find_map(|each| known.get(&each));
                let is_ours = nearest.is_some_and(|nearest| *nearest != Process::Other)
                    || has_in_environment(process, &entry);
                known.insert(process, if is_ours { Process::WithoutDriver } else { Process::Other });
            }
            if known[&process] == Process::Other {
                continue;
            }
            let with_driver =
                Process::WithDriver(fs::read(format!("/proc/{process}/auxv")).unwrap_or_default());
            let drivers = if known[&process] == with_driver { continue } else { drivers(process) };
            let Some(first) = drivers.first() else { continue };
            known.insert(process, with_driver);
            if !drivers.iter().any(|path| path.contains(&stand_in)) {
                let name = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
                tell(format!(
                    "process {process} ({}) loaded {first} itself, and was not watched",
                    name.display()
                ));
            }
        }
    }
}
