//! Remembers the last few headers, so that checking each type of a header compiles it once.

use std::{
    collections::VecDeque,
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use super::{Answers, File, Options, View, Wanted};
use crate::Error;

const HEADERS_KEPT: usize = 8;

/// A file, with its types and its kernels.
pub struct Source {
    pub file: File,
    pub answers: Vec<Answers>,
}

#[derive(PartialEq)]
struct Key {
    header: PathBuf,
    options: Options,
    /// Relative paths start here.
    folder: Option<PathBuf>,
}

/// The length and the time of the last change of each file.
type Stamps = Vec<Option<(u64, SystemTime)>>;

/// Locked while its header is compiled, so that other threads wait for the result.
type Slot = Arc<Mutex<Option<(Arc<Source>, Stamps)>>>;

/// The header is compiled again if it, or a file that it includes, has changed.
pub fn read(header: &Path, options: &Options) -> Result<Arc<Source>, Error> {
    let slot = slot(Key { header: header.into(), options: options.clone(), folder: env::current_dir().ok() });
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((source, then)) = &*slot
        && then.iter().all(Option::is_some)
        && *then == stamps(source)
    {
        return Ok(source.clone());
    }
    let file = File::read(header, options)?;
    let answers = file
        .ask(&Wanted { symbols: file.views.iter().flat_map(View::kernels).collect(), ..Wanted::default() })?;
    let source = Arc::new(Source { file, answers });
    *slot = Some((source.clone(), stamps(&source)));
    Ok(source)
}

fn slot(key: Key) -> Slot {
    static RECENT: Mutex<VecDeque<(Key, Slot)>> = Mutex::new(VecDeque::new());

    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = recent.iter().position(|(other, _)| *other == key).and_then(|at| recent.remove(at));
    let slot = known.map(|(_, slot)| slot).unwrap_or_default();
    recent.push_front((key, slot.clone()));
    recent.truncate(HEADERS_KEPT);
    slot
}

fn stamps(source: &Source) -> Stamps {
    let stamp = |file| fs::metadata(file).and_then(|data| Ok((data.len(), data.modified()?))).ok();
    source.file.own_files().map(stamp).collect()
}
