//! The library that takes the driver's place under `--host`. `build.rs` compiles it alone.
//!
//! It exports every name in `symbols.txt`, so that any program links against it. Each is a jump to the function that
//! the stand-in gives for it, or else to one that says it is not supported.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

unsafe extern "C" {
    fn cuda_params_watch_host_function(symbol: *const c_char) -> *mut c_void;
    fn cuda_params_watch_unsupported(symbol: *const c_char) -> u32;
}

macro_rules! symbols {
    ($($name:ident @ $version:literal)*) => {
        $(
            #[allow(non_snake_case)]
            mod $name {
                use super::*;

                pub const NAME: *const c_char = concat!(stringify!($name), "\0").as_ptr().cast();
                pub static TARGET: AtomicPtr<c_void> = AtomicPtr::new(unsupported as *mut c_void);

                extern "C" fn unsupported() -> u32 {
                    // SAFETY: the name is a C string.
                    unsafe { cuda_params_watch_unsupported(NAME) }
                }

                // SAFETY: a jump leaves the caller's arguments as they are, whatever the signature.
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                extern "C" fn $name() {
                    #[cfg(target_arch = "x86_64")]
                    std::arch::naked_asm!("jmp [rip + {}]", sym TARGET);
                    #[cfg(target_arch = "aarch64")]
                    std::arch::naked_asm!("adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", sym TARGET);
                }
            }
        )*

        extern "C" fn connect() {
            for (name, target) in [$(($name::NAME, &$name::TARGET)),*] {
                // SAFETY: the name is a C string.
                let function = unsafe { cuda_params_watch_host_function(name) };
                if !function.is_null() {
                    target.store(function, Relaxed);
                }
            }
        }
    };
}

include!(env!("SYMBOLS"));

/// The loader runs it once the stand-in is in place.
#[used]
#[unsafe(link_section = ".init_array")]
static CONNECT: extern "C" fn() = connect;
