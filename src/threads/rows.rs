//! The inner loops of host packing. They touch only the rows: the gaps may belong to others.

use std::ptr;

use super::cache::{self, LINE_BYTES};

/// From this width on, streaming a row's whole lines is worth its two ragged ends.
pub(super) const STREAMED_ROW_BYTES: usize = 8 * LINE_BYTES;

/// How far ahead of the copy to prefetch, in sparse rows and in wide ones.
const AHEAD_ROWS: usize = 48;
const AHEAD_BYTES: usize = 2048;

/// Evenly spaced rows. Its methods are unsafe: the rows must be readable at `src` and writable at `dst`.
/// The source's may overlap, and its pitch may have wrapped round to go backwards.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub src: *const u8,
    pub dst: *mut u8,
    pub src_pitch: usize,
    pub dst_pitch: usize,
    pub width: usize,
    pub rows: usize,
}

impl Run {
    /// If it `streams`, the thread must call `finish_streaming` before anything touches the destination.
    pub unsafe fn copy(mut self, streams: bool) {
        let fills_lines = (self.dst.addr() | self.dst_pitch | self.width).is_multiple_of(LINE_BYTES);
        // SAFETY: the rows may be read and written, and each width is within what its method takes.
        unsafe {
            self = self.after(self.dense());
            match self.width {
                1 => self.narrow::<1>(),
                2..4 => self.narrow::<2>(),
                4..8 => self.narrow::<4>(),
                8..16 => self.narrow::<8>(),
                16..32 => self.narrow::<16>(),
                32..64 => self.narrow::<32>(),
                width if streams && (fills_lines || width >= STREAMED_ROW_BYTES) => self.wide::<true>(),
                64..128 => self.narrow::<64>(),
                _ => self.wide::<false>(),
            }
        }
    }

    /// The run without its first `rows`.
    #[inline(always)]
    fn after(self, rows: usize) -> Self {
        Self {
            src: self.src.wrapping_add(rows.wrapping_mul(self.src_pitch)),
            dst: self.dst.wrapping_add(rows.wrapping_mul(self.dst_pitch)),
            rows: self.rows.saturating_sub(rows),
            ..self
        }
    }

    /// Copies several rows at a step, if they share a line and the processor can. Says how many it did.
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    unsafe fn dense(self) -> usize {
        let each = LINE_BYTES / self.src_pitch.max(self.dst_pitch).max(1);
        let can = || is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vbmi2");
        if each < 2 || self.src_pitch < self.width || self.rows < 4 * each || !can() {
            return 0;
        }
        let mask =
            |pitch: usize| (0..each).fold(0_u64, |mask, y| mask | ((1 << self.width) - 1) << (y * pitch));
        // SAFETY: the processor has these instructions. The masks name the bytes of `each` rows, and a
        // masked byte is neither read nor written. The loop makes at least one step, and stays in the run.
        unsafe {
            std::arch::asm!(
                "kmovq k1, r8",
                "kmovq k2, r9",
                "2:",
                "prefetcht1 [rsi + {ahead}]",
                "prefetcht1 [rdi + {ahead}]",
                "vmovdqu8 zmm16 {{k1}}{{z}}, [rsi]",
                "vpcompressb zmm17 {{k1}}{{z}}, zmm16",
                "vpexpandb zmm16 {{k2}}{{z}}, zmm17",
                "vmovdqu8 [rdi] {{k2}}, zmm16",
                "add rsi, rax",
                "add rdi, rdx",
                "dec rcx",
                "jnz 2b",
                ahead = const AHEAD_BYTES,
                in("rsi") self.src,
                in("rdi") self.dst,
                in("rax") each * self.src_pitch,
                in("rdx") each * self.dst_pitch,
                in("rcx") self.rows / each,
                in("r8") mask(self.src_pitch),
                in("r9") mask(self.dst_pitch),
                clobber_abi("sysv64"),
                options(nostack),
            );
        }
        self.rows - self.rows % each
    }

    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    unsafe fn dense(self) -> usize {
        0
    }

    /// For widths from `N` to `2 * N`: one move of a fixed size, or two that overlap.
    unsafe fn narrow<const N: usize>(self) {
        let tail = self.width - N;
        // SAFETY: both moves lie in the row.
        unsafe {
            let head = |src, dst| ptr::copy_nonoverlapping::<u8>(src, dst, N);
            if tail == 0 {
                self.each_row(head);
            } else {
                self.each_row(|src, dst| {
                    head(src, dst);
                    head(src.add(tail), dst.add(tail));
                });
            }
        }
    }

    /// Hardware prefetchers stop at each page, which sparse rows leave within a few steps.
    #[inline(always)]
    fn each_row(self, copy: impl Fn(*const u8, *mut u8)) {
        let rows = (0..self.rows).map(|y| self.after(y));
        if self.src_pitch.max(self.dst_pitch) < LINE_BYTES {
            return rows.for_each(|row| copy(row.src, row.dst));
        }
        for row in rows {
            let later = row.after(AHEAD_ROWS);
            cache::prefetch(if self.src_pitch > self.dst_pitch { later.src } else { later.dst });
            copy(row.src, row.dst);
        }
    }

    /// For widths of a line or more.
    unsafe fn wide<const STREAMS: bool>(self) {
        let Self { width, .. } = self;
        // Where the copy will be `AHEAD_BYTES` later: `skip` rows down, or one more from `turn` on.
        let (skip, rest) =
            if self.rows > 1 { (AHEAD_BYTES / width, AHEAD_BYTES % width) } else { (0, AHEAD_BYTES) };
        let turn = if self.rows > 1 { width - rest } else { width };
        let ahead = |pitch: usize, x: usize| {
            let step = skip.wrapping_mul(pitch).wrapping_add(x + rest);
            if x < turn { step } else { step.wrapping_add(pitch.wrapping_sub(width)) }
        };
        for Self { src, dst, .. } in (0..self.rows).map(|y| self.after(y)) {
            let prefetch = |x, dst_too: bool| {
                cache::prefetch(src.wrapping_add(ahead(self.src_pitch, x)));
                if dst_too {
                    cache::prefetch(dst.wrapping_add(ahead(self.dst_pitch, x)));
                }
            };
            let mut x = dst.addr().wrapping_neg() % LINE_BYTES;
            // SAFETY: the row may be read and written; each move lies in the row, and streamed lines are aligned.
            unsafe {
                if x > 0 {
                    prefetch(0, true);
                    ptr::copy_nonoverlapping(src, dst, x);
                }
                while x + LINE_BYTES <= width {
                    prefetch(x, !STREAMS);
                    if STREAMS {
                        cache::stream_line(src.add(x), dst.add(x));
                    } else {
                        ptr::copy_nonoverlapping(src.add(x), dst.add(x), LINE_BYTES);
                    }
                    x += LINE_BYTES;
                }
                if x < width {
                    ptr::copy_nonoverlapping(src.add(x), dst.add(x), width - x);
                }
            }
        }
    }
}
