//! The driver's exported symbols, and the name, version and flags for which `cuGetProcAddress` gives each.
//!
//! `symbols.txt` has each symbol with the version of its typedef in `cudaTypedefs.h`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// What `cuGetProcAddress` takes to ask for the legacy and for the per-thread form.
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;

#[derive(Clone, Copy)]
pub struct Symbol {
    pub text: &'static str,
    pub version: i32,
}

/// The name in `cuda.h`: `cuMemcpy2D` for `cuMemcpy2D_v2_ptds`.
pub const fn name_of(symbol: &str) -> &str {
    let mut length = 0;
    while length < symbol.len() && symbol.as_bytes()[length] != b'_' {
        length += 1;
    }
    symbol.split_at(length).0
}

/// Whether stream 0 stands for the thread's own default stream.
pub const fn is_per_thread(symbol: &str) -> bool {
    matches!(symbol.as_bytes(), [.., b'_', b'p', b't', _, _])
}

impl Symbol {
    pub fn all() -> impl Iterator<Item = Self> {
        include_str!("../symbols.txt").split_whitespace().filter_map(|entry| {
            let (text, version) = entry.split_once('@')?;
            Some(Self { text, version: version.parse().ok()? })
        })
    }

    /// The forms of one function.
    pub fn named(name: &str) -> &'static [Self] {
        static BY_NAME: LazyLock<FxHashMap<&str, Vec<Symbol>>> = LazyLock::new(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            Symbol::all().for_each(|symbol| all.entry(name_of(symbol.text)).or_default().push(symbol));
            all
        });
        BY_NAME.get(name).map_or(&[], Vec::as_slice)
    }

    /// The newest form that is no newer than `version`. A function with no per-thread form has one for both.
    pub fn find(name: &str, version: i32, flags: u64) -> Option<Self> {
        let forms = Self::named(name)
            .iter()
            .filter(|form| form.version <= version && form.flags() <= flags.max(LEGACY));
        forms.max_by_key(|form| (form.flags(), form.version)).copied()
    }

    pub const fn flags(self) -> u64 {
        if is_per_thread(self.text) { PER_THREAD } else { LEGACY }
    }
}
