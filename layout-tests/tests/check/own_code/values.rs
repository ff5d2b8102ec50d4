//! Enums and constants.

use super::{command::MANIFEST, support::Project};

#[test]
fn variants_pair_without_their_prefixes() {
    let header = "typedef enum { gpuSuccess, gpuErrorValue, gpuErrorInvalidValue = 7, gpuErrorBad = 7, gpuErrorLost = -1,
        GPU_ERROR_MAX = 0x7fffffff } gpuError_t;";
    let rust = "#[repr(i32)] enum GpuError { Success, Value, InvalidValue = 7, ErrorLost = -1 }";
    let project = Project::c(header).with("ffi.rs", rust);
    project.run("ffi.rs", &[]).expect(0, "enums          1");
    project.assert_caught(
        rust,
        &[
            ("Success, Value", "Value, Success", "GpuError.Value: value is 0 in Rust, 1 in the header"),
            ("= -1", "= 255", "write `ErrorLost = -1`"),
            (" Value,", "", "add `gpuErrorValue = 1`"),
            (" Value,", " Number,", "`pairs.\"GpuError.Number\" = \"gpuErrorValue\"`"),
            (" Value,", " Value, Extra,", "GpuError.Extra: the variant is 2 in Rust, absent in the header"),
            ("i32", "i8", "GpuError: size is 1 in Rust, 4 in the header"),
            (
                "#[repr(i32)] enum GpuError { Success,",
                "enum GpuError { Success = 2,",
                "GpuError.Success: value is 2 in Rust, 0",
            ),
        ],
    );
    let other = rust.replace("GpuError", "Failure");
    project.assert_caught(
        &other,
        &[
            ("= 7", "= 8", "Failure.InvalidValue: value is 8"),
            ("ErrorLost = -1", "", "Failure: the number of variants is 3 in Rust, 4"),
            ("Success,", "Success = 5,", "Failure.Success: value is 5"),
        ][..],
    );
    let part = project.with("ffi.rs", &rust.replace(" Value,", ""));
    part.run("ffi.rs", &["--waive", "GpuError: variants"]).expect(0, "1 waived");
}

#[test]
fn a_test_compares_the_values_of_an_enum_in_a_struct() {
    #[repr(u8)]
    enum Mode {
        Nearest = 200,
        Linear,
    }
    #[repr(C)]
    struct Sampler {
        mode: Mode,
    }
    let project = |first| {
        Project::new(
            "types.hpp",
            &format!(
                "enum class Mode : unsigned char {{ kNearest = {first}, kLinear }}; struct Sampler {{ Mode mode; }};"
            ),
        )
    };
    project(200).agrees::<Sampler>("Sampler");
    project(1).differs::<Sampler>("Sampler", "Mode.Linear: value is 201 in Rust, 2 in the header");
}

#[test]
fn constants_pair_with_macros_enumerators_and_constants() {
    let header = r#"
        #define TILE (4 * 8)
        #define ALL_LANES ~0
        #define GAIN 0.1f
        #define NAME "blur" "\\2"
        #define LEGACY ((void *)0x1)
        #define DTYPE_HALF 0
        #define DTYPE_FLOAT 1
        enum { WARP_SIZE = 32 };
        const long long BIG = 1LL << 40;
        namespace gpu { constexpr int twice(int n) { return 2 * n; } constexpr int kMaxBatch = twice(TILE); }
        struct Limits { static constexpr double epsilon = 1e-9; };
        extern const int LATE;"#;
    let rust = r#"
        pub const TILE: usize = 32;
        const ALL_LANES: u32 = u32::MAX;
        const GAIN: f64 = 0.1;
        const NAME: &std::ffi::CStr = c"blur\\2";
        const LEGACY: *mut u8 = 1 as _;
        const WARP_SIZE: u8 = 1 << 5;
        mod inner { const BIG: i64 = 1 << 40; const MAX_BATCH: u32 = 64; }
        struct Plan;
        impl Plan { const EPSILON: f64 = 1e-9; }
        #[repr(u32)] enum DType { Half, Float }
        const RETRIES: u32 = 3;"#;
    let project = Project::new("constants.hpp", header).with("ffi.rs", rust);
    project.run("ffi.rs", &[]).expect(0, "constants      9").expect(0, "taken for Rust's own: RETRIES");
    project.assert_caught(
        rust,
        &[
            ("usize = 32", "usize = 16", "TILE: value is 16 in Rust, 32 in the header"),
            ("u32::MAX", "0xffff", "ALL_LANES: value is 65535 in Rust, -1"),
            ("0.1", "0.2", "GAIN: value is 0.2 in Rust, 0.1 in"),
            ("GAIN: f64 = 0.1", "GAIN: i32 = 0", "would not give GAIN as an integer"),
            ("blur", "blue", "NAME: value is \"blue"),
            ("1 as _", "2 as _", "LEGACY: value is 2"),
            ("1 << 5", "0", "WARP_SIZE: value is 0"),
            ("1 << 40", "1 << 41", "BIG: value is"),
            ("= 64", "= 65", "MAX_BATCH: value is 65 in Rust, 64"),
            ("1e-9", "1e-8", "Plan::EPSILON: value is"),
            ("Half, Float", "Float, Half", "DType.Float: value is 0 in Rust, 1"),
            ("Half, Float", "Half, Float, Double", "DType.Double: the header has no constant of this name"),
            ("RETRIES", "LATE", "would not give LATE as an integer"),
            ("pub const", "#[cfg(off)] pub const", "TILE: it is behind a `cfg`"),
        ],
    );
}

#[test]
fn a_constant_whose_family_is_in_c_must_be_there_too() {
    let project = Project::c("#define OP_ADD 1\n#define OP_MUL 2\n")
        .with("ffi.rs", "const OP_ADD: u8 = 1; const OP_MUL: u8 = 2; const OP_DIV: u8 = 3;");
    project
        .run("ffi.rs", &[])
        .expect(1, "OP_DIV: the header has no constant of this name, though others of its family");
}

#[test]
fn a_constant_may_differ_on_one_device() {
    let project = Project::c("#if __CUDA_ARCH__ >= 900\n#define TILE 64\n#else\n#define TILE 32\n#endif\n")
        .with("ffi.rs", "const TILE: u8 = 32;");
    project.run("ffi.rs", &[]).expect(1, "for sm_90, make it 64");
    project.run("ffi.rs", &["--arg=-arch=sm_80"]).expect(0, "1 agree");
}

#[test]
fn bitflags_find_their_prefix() {
    let rust = "bitflags::bitflags! {
        #[derive(Clone, Copy)] pub struct StreamFlags: u32 { const DEFAULT = 0; const NON_BLOCKING = 1; const URGENT = 4; const ALL = 5; }
    }";
    let header = "enum { GPU_EVENT_DEFAULT = 8, GPU_EVENT_URGENT = 16 };
        #define GPU_STREAM_DEFAULT 0\n#define GPU_STREAM_NON_BLOCKING 1\n#define GPU_STREAM_URGENT (1 << 2)\n";
    let project = Project::c(header)
        .with("Cargo.toml", &format!("{MANIFEST}[dependencies]\nbitflags = '2'\n"))
        .locked();
    let run = |rust: &str| {
        std::fs::create_dir_all(project.file("src"))
            .and_then(|()| std::fs::write(project.file("src/lib.rs"), rust))
            .unwrap();
        project.run(".", &[])
    };
    run(rust).expect(0, "constants      3");
    run(&rust.replace("= 4", "= 2")).expect(1, "StreamFlags::URGENT: value is 2 in Rust, 4 in the header");
}
