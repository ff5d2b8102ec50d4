//! The size of pageable memory, which only AddressSanitizer knows, in a program that was built with it.

use std::sync::OnceLock;

use cuda_params::Side;

use super::driver::program_symbol;
use super::notice::Notice;
use crate::order::Region;
use crate::rules::OwnRule;

/// Gives the first address in a range that the program may not touch, or 0.
type FirstPoisoned = extern "C" fn(usize, usize) -> usize;

/// Of a taller box, only so many rows at each end are asked about.
const MOST_ROWS: u64 = 1 << 12;

pub fn sanitizer() -> Option<FirstPoisoned> {
    static FOUND: OnceLock<Option<FirstPoisoned>> = OnceLock::new();
    // The search needs the loader's lock, so no thread may wait here for another's.
    if FOUND.get().is_none() {
        // SAFETY: this is its signature.
        let _ = FOUND.set(unsafe { program_symbol(c"__asan_region_is_poisoned") });
    }
    *FOUND.get()?
}

pub fn check(region: &Region, side: Side) -> Option<Notice> {
    let first_poisoned = sanitizer()?;
    let span = region.span();
    let rows = region.rows();
    let ask = |start: u64, bytes: u64| {
        Some(first_poisoned(start as usize, bytes as usize) as u64).filter(|&bad| bad != 0)
    };
    let bad = if region.has_gaps() {
        let mut rows = (0..rows.min(MOST_ROWS)).chain(rows.saturating_sub(MOST_ROWS).max(MOST_ROWS)..rows);
        rows.find_map(|row| ask(region.row(row), region.row_bytes()))?
    } else {
        ask(span.start, span.end - span.start)?
    };
    let needed = span.end - span.start;
    let valid = bad.saturating_sub(span.start);
    let problem = format!(
        "the {side} spans {needed} B, but AddressSanitizer says that the host memory after {valid} B is not the program's"
    );
    let notice = Notice::new(
        OwnRule::PastHostBuffer,
        problem,
        "shrink the size or the pitch, allocate more, or free it later",
    );
    Some(notice.with(Some(side), "size", needed, valid))
}
