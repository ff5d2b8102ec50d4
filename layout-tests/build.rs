//! `cuda-driver-sys` always links `-lcuda`. The tests call nothing in it, so an empty archive will do.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        fs::write(folder.join("libcuda.a"), "!<arch>\n")?;
        // A link argument stays in this package. A search path would reach its dependents, and could
        // hide the real libcuda from them.
        println!("cargo::rustc-link-arg=-L{}", folder.display());
    }
    Ok(())
}
