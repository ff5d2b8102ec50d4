//! Holds what Rust shares with C, C++ or CUDA against that code, with the compilers as judges.
//!
//! The header is compiled with debug information, which says where the compiler put every field, and
//! that is compared with Rust's own layout in both directions. Nothing is linked or run, so any target
//! that clang knows can be checked.
//!
//! - [`Header`] checks your types, and the arguments of your kernels, in a test.
//! - [`CudaHeader`] checks all that `cuda-params` declares against a `cuda.h`, such as the [`PINNED`] ones.
//!
//! ```no_run
//! #[repr(C)]
//! struct Tile { x: i32, y: i32 }
//!
//! layout_tests::Header::new("examples/blur.h").assert_type::<Tile>("Tile");
//! ```
//!
//! Add it with `cargo add --dev --git URL layout-tests`, where URL is the repository of `cuda-params`, or with `--path`
//! to the folder `layout-tests` of a checkout. It needs a C compiler, and no GPU. A type's layout is read from the
//! test's own debug information, so keep Cargo's default of `debug = true` for the package that holds the test.
//!
//! The command `layout-tests` checks all the types, enums, constants and `extern "C"` functions of a crate at once, with
//! no test to write. `layout-tests --help` lists its options.
#![warn(missing_docs)]

mod c;
mod command;
mod compare;
mod cuda;
mod error;
mod explain;
mod header;
mod locate;
mod make_rule;
mod names;
mod pairing;
mod parallel;
mod pinned;
mod process;
mod report;
mod rules;
mod rust;
mod toolkit;
mod types;
mod value;
mod version;
mod wheels;

#[doc(hidden)]
pub use command::run_command;
pub use cuda::CudaHeader;
pub use error::Error;
pub use header::Header;
pub use pinned::{PINNED, Pinned};
pub use report::{Mismatch, NewValue, Report, Unchecked};
pub use version::Version;

/// The snippets in the manual are tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/layouts.md")]
#[doc = include_str!("../../docs/mirrors.md")]
struct Manual;
