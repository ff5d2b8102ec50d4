//! The library that `--write-stub` gives the linker where no driver is installed. `build.rs` compiles it alone.

/// What the toolkit's own stub answers, should a program load this one.
const CUDA_ERROR_STUB_LIBRARY: u32 = 34;

macro_rules! symbols {
    ($($name:ident @ $version:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> u32 {
            CUDA_ERROR_STUB_LIBRARY
        }
    )*};
}

include!(env!("SYMBOLS"));
