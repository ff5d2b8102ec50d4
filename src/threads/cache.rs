//! Cache control on x86-64. Elsewhere these are plain copies and nothing.

pub(super) const LINE_BYTES: usize = 64;

pub(super) use imp::{finish_streaming, prefetch, stream_line};

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod imp {
    use std::arch::x86_64::*;

    /// Hints that the line at any address, valid or not, is needed soon.
    #[inline(always)]
    pub fn prefetch(address: *const u8) {
        // SAFETY: x86-64 has SSE, and a prefetch neither faults nor counts as an access.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    /// Copies a line without first reading the destination into the cache.
    ///
    /// # Safety
    /// `src` is readable and `dst` is a writable, aligned line, which nothing touches again before this
    /// thread calls `finish_streaming`.
    #[inline(always)]
    pub unsafe fn stream_line(src: *const u8, dst: *mut u8) {
        let src = src.cast::<__m128i>();
        let dst = dst.cast::<__m128i>();
        // SAFETY: a line may be read at `src`, and written at the aligned `dst`.
        unsafe {
            let words = [0, 1, 2, 3].map(|word| _mm_loadu_si128(src.add(word)));
            words.into_iter().enumerate().for_each(|(word, value)| _mm_stream_si128(dst.add(word), value));
        }
    }

    #[inline]
    pub fn finish_streaming() {
        // SAFETY: x86-64 has SSE.
        unsafe { _mm_sfence() }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
mod imp {
    pub fn prefetch(_: *const u8) {}

    /// # Safety
    /// `src` is a readable line, and `dst` a writable one.
    pub unsafe fn stream_line(src: *const u8, dst: *mut u8) {
        // SAFETY: a line may be read at `src` and written at `dst`, and the two are apart.
        unsafe { std::ptr::copy_nonoverlapping(src, dst, super::LINE_BYTES) }
    }

    pub fn finish_streaming() {}
}
