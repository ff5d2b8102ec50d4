//! The `kernels` target compiles the kernels as it starts. Under cargo-fuzz they are instrumented as the rest is, and
//! call the sanitizer and libFuzzer in the program that loads them.

use std::env;

fn main() {
    let mut compiler = String::from("c++");
    if env::var_os("CARGO_CFG_FUZZING").is_some() {
        compiler =
            "clang++ -g -fno-sanitize-link-runtime -fsanitize-coverage=inline-8bit-counters,pc-table".into();
        if env::var("CARGO_CFG_SANITIZE").is_ok_and(|names| names.contains("address")) {
            compiler += " -fsanitize=address -fsanitize-address-use-after-return=never";
        }
        println!("cargo::rustc-link-arg-bin=kernels=-rdynamic");
    }
    println!("cargo::rustc-env=KERNEL_COMPILER={compiler}");
    println!("cargo::rerun-if-changed=build.rs");
}
