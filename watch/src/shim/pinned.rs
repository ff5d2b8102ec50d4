//! Pinned memory under queued copies, which the host must leave alone until it has waited for them.
//!
//! A few words of an upload's source are read when it is queued, and again before the host can know that it is done.
//! That changes nothing for the program. With `--guard`, the pages are protected too.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::allocations::Pinning;
use super::guard::Guard;
use super::notice::{EarlierCall, Notice, Notices};
use crate::order::{Access, Order, Region, Ticket, Use};
use crate::rules::OwnRule;

/// With more copies queued, the watch on the oldest ends early.
const MOST_COPIES: usize = 128;
const WORDS: usize = 16;
const WORD_BYTES: usize = 8;

type Sample = [[u8; WORD_BYTES]; WORDS];

struct QueuedCopy {
    ticket: Ticket,
    origin: Arc<EarlierCall>,
    region: Region,
    pinning: Pinning,
    sample: Option<Sample>,
    guard: Option<Guard>,
}

#[derive(Default)]
pub struct QueuedCopies(VecDeque<QueuedCopy>);

/// Where the words lie: first, last, and spread between so that they fall on different columns of a table.
fn words(region: &Region) -> [libc::iovec; WORDS] {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let bytes = region.row_bytes().min(WORD_BYTES as u64);
    let words_in_row = region.row_bytes().div_ceil(WORD_BYTES as u64);
    let count = region.rows() * words_in_row;
    std::array::from_fn(|index| {
        let word = match index {
            _ if count <= WORDS as u64 => (index as u64).min(count - 1),
            1 => count - 1,
            _ => ((u128::from(GOLDEN_RATIO.wrapping_mul(index as u64)) * u128::from(count)) >> 64) as u64,
        };
        let (row, word) =
            if word < words_in_row { (0, word) } else { (word / words_in_row, word % words_in_row) };
        let address = region.row(row) + (word * bytes).min(region.row_bytes() - bytes);
        libc::iovec {
            iov_base: std::ptr::with_exposed_provenance_mut(address as usize),
            iov_len: bytes as usize,
        }
    })
}

/// # Safety
/// The region is mapped and readable.
unsafe fn read(region: &Region) -> Sample {
    words(region).map(|word| {
        let first = word.iov_base.cast::<u8>();
        // SAFETY: the word lies within the region. Whatever the program does to it meanwhile, it is only compared.
        unsafe {
            if word.iov_len == WORD_BYTES {
                return first.cast::<[u8; WORD_BYTES]>().read_volatile();
            }
            std::array::from_fn(
                |index| if index < word.iov_len { first.add(index).read_volatile() } else { 0 },
            )
        }
    })
}

/// Reads through the kernel, which answers with an error if the memory is gone.
fn read_if_mapped(region: &Region) -> Option<Sample> {
    let theirs = words(region);
    let mut sample = Sample::default();
    let bytes = theirs[0].iov_len;
    let ours =
        sample.each_mut().map(|word| libc::iovec { iov_base: word.as_mut_ptr().cast(), iov_len: bytes });
    // SAFETY: the call writes only to the sample's words.
    let count = unsafe {
        libc::process_vm_readv(libc::getpid(), ours.as_ptr(), WORDS as _, theirs.as_ptr(), WORDS as _, 0)
    };
    (count == (WORDS * bytes).cast_signed()).then_some(sample)
}

impl QueuedCopy {
    fn finish(&mut self, notices: &mut Notices) {
        let was_named = self.guard.take().is_some_and(|guard| guard.release());
        let Some(before) = self.sample.filter(|_| !was_named) else { return };
        let now = match self.pinning {
            // SAFETY: every call that frees pinned memory ends the watch first.
            Pinning::Allocated => Some(unsafe { read(&self.region) }),
            _ => read_if_mapped(&self.region),
        };
        if let Some(index) =
            now.and_then(|now| now.iter().zip(before).position(|(now, before)| *now != before))
        {
            let problem = format!(
                "by the time of this call, the host had changed pinned memory at {:p} that an earlier {} reads, with no wait between",
                words(&self.region)[index].iov_base,
                self.origin.site.call
            );
            let fix = "wait for that copy before refilling its source (--guard shows the line that wrote)";
            notices.push(Notice::of_host(OwnRule::SourceChanged, problem, fix, &self.origin));
        }
    }
}

impl QueuedCopies {
    /// # Safety
    /// The used bytes lie in live memory that is pinned in this way.
    pub unsafe fn start(
        &mut self,
        used: &Use,
        pinning: Pinning,
        ticket: Ticket,
        origin: &Arc<EarlierCall>,
        notices: &mut Notices,
    ) {
        // SAFETY: pinned memory of both plain kinds is readable.
        let sample =
            (used.access == Access::Read && pinning != Pinning::Other).then(|| unsafe { read(&used.region) });
        let guard = (pinning != Pinning::Other).then(|| Guard::new(used, origin)).flatten();
        if sample.is_some() || guard.is_some() {
            self.0.push_back(QueuedCopy {
                ticket,
                origin: origin.clone(),
                region: used.region,
                pinning,
                sample,
                guard,
            });
        }
        if self.0.len() > MOST_COPIES {
            self.0.pop_front().into_iter().for_each(|mut oldest| oldest.finish(notices));
        }
    }

    /// Ends the watch on the copies that the host may know to be done.
    pub fn finish_done(&mut self, order: &Order<Arc<EarlierCall>>, notices: &mut Notices) {
        self.finish_if(|copy| !order.is_pending(copy.ticket), notices);
    }

    /// Ends the watch on memory that new work is about to use.
    pub fn finish_within(&mut self, region: &Region, notices: &mut Notices) {
        self.finish_if(|copy| copy.region.spans(&region.span()), notices);
    }

    pub fn finish_all(&mut self, notices: &mut Notices) {
        self.finish_if(|_| true, notices);
    }

    /// A kernel has an address within this memory, and may have written there already.
    pub fn cast_doubt(&mut self, pinned: &Range<u64>) {
        for copy in &mut self.0 {
            copy.sample.take_if(|_| copy.region.spans(pinned));
            copy.origin.is_in_doubt.store(true, Relaxed);
        }
    }

    fn finish_if(&mut self, is_over: impl Fn(&QueuedCopy) -> bool, notices: &mut Notices) {
        self.0.retain_mut(|copy| {
            let is_over = is_over(copy);
            if is_over {
                copy.finish(notices);
            }
            !is_over
        });
    }
}

#[test]
fn each_word_lies_within_its_region_and_a_small_region_is_read_whole() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let size = [rng.u64(1..100), rng.u64(1..5), rng.u64(1..3)];
        let region =
            Region::pitched(rng.u64(1..64), size, size[0] + rng.u64(..9), size[1] + rng.u64(..2)).unwrap();
        let bytes =
            words(&region).into_iter().flat_map(|word| (word.iov_base.addr() as u64..).take(word.iov_len));
        let bytes = std::collections::BTreeSet::from_iter(bytes);
        assert!(bytes.iter().all(|&byte| region.holds(byte)), "{region:?}");
        assert!(
            bytes.contains(&region.span().start) && bytes.contains(&(region.span().end - 1)),
            "{region:?}"
        );
        assert!(region.rows() > 1 || bytes.len() as u64 == size[0], "{region:?}");
    }
}
