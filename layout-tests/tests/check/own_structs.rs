//! Users' structs against their own headers.

use std::fs;

use cuda_params::{
    c_struct,
    raw::{CUdeviceptr, CUtensorMap, CUtexObject, layout},
};
use layout_tests::{Error, Header, Pinned, Report};

use crate::toolkit::{assert_mismatches, fetch, scratch};

c_struct! {
    #[repr(align(8))]
    struct Float2 { x: f32, y: f32 }
}

c_struct! {
    struct Params {
        data: CUdeviceptr,
        next: *const Params,
        texture: CUtexObject,
        corners: [Float2; 2],
        matrix: [[i16; 3]; 2],
        r#type: u32,
        wrap: bool,
    }
}

const PARAMS: &str = "
    #include <stdbool.h>
    typedef struct __align__(8) { float x; float y; } Vector;
    enum Mode { NEAREST, LINEAR };
    struct Params {
        float *__restrict__ data;
        const struct Params *next;
        unsigned long long texture;
        Vector corners[2];
        short matrix[2][3];
        enum Mode type;
        bool wrap;
    };
    __global__ void sample(struct Params params);
";

fn with_header<T>(name: &str, text: &str, then: impl FnOnce(Header) -> T) -> T {
    let folder = scratch();
    fs::write(folder.path().join(name), text).unwrap();
    then(Header::new(folder.path().join(name)))
}

fn check_params(name: &str, text: &str) -> Report {
    with_header(name, text, |header| {
        header.check(&[layout::of::<Params>()]).unwrap_or_else(|error| panic!("{error}"))
    })
}

#[test]
fn kernel_parameters_agree_with_their_header() {
    let report = check_params("params.h", PARAMS);
    assert_mismatches(&report, &[]);
    assert_eq!((report.blocks, report.fields), (1, 9));
}

#[test]
fn each_kind_of_drift_is_named() {
    for (old, new, expected) in [
        (
            "float y",
            "int y",
            "Params.corners.y: type is float (floating) in Rust, int (signed) in the header",
        ),
        (
            "wrap;",
            "wrap; char tag;",
            "Params.tag: the field is absent in Rust, char at offset 57 in the header",
        ),
        ("bool wrap", "int wrap", "Params.wrap: size is 1 in Rust, 4 in the header"),
        (
            "float *__restrict__",
            "double",
            "Params.data: type is CUdeviceptr (unsigned) in Rust, double (floating) in the header",
        ),
        (
            "const struct Params *",
            "int *",
            "Params.next: type is const Params * (pointer) in Rust, int * (pointer) in the header",
        ),
        (
            "struct Params {",
            "struct __align__(16) Params {",
            "Params: alignment is 8 in Rust, 16 in the header",
        ),
        ("Params", "Arguments", "Params: the struct is declared in Rust, absent in the header"),
    ] {
        assert_mismatches(&check_params("params.h", &PARAMS.replace(old, new)), &[expected]);
    }
    let transposed = check_params("params.h", &PARAMS.replace("[2][3]", "[3][2]"));
    assert!(
        transposed.to_string().contains("Params.matrix: type is short[2][3] (signed) in Rust"),
        "{transposed}"
    );
    assert_mismatches(
        &check_params("empty.h", ""),
        &["Params: the struct is declared in Rust, absent in the header"],
    );
}

#[test]
#[should_panic(expected = "Params.wrap: size is 1 in Rust, 4 in the header")]
fn assert_matches_panics_with_the_mismatch() {
    with_header("params.h", &PARAMS.replace("bool wrap", "int wrap"), |header| {
        header.assert_matches(&[layout::of::<Params>()]);
    });
}

#[test]
fn a_struct_may_hold_a_driver_block() {
    c_struct! {
        struct Load { map: CUtensorMap, rows: u32 }
    }
    let include = format!("-I{}", fetch(&Pinned::NEWEST).parent().unwrap().display());
    with_header(
        "load.h",
        "#include <cuda.h>\ntypedef struct { CUtensorMap map; ROWS rows; } Load;",
        |header| {
            let header = header.arg(include);
            assert!(matches!(header.check(&[layout::of::<Load>()]), Err(Error::Compile { .. })));
            header.arg("-DROWS=unsigned").assert_matches(&[layout::of::<Load>()]);
        },
    );
}

#[test]
fn a_missing_header_is_an_error() {
    assert!(matches!(Header::new("missing.h").check(&[]), Err(Error::Io { .. })));
}

#[test]
fn a_cuda_cplusplus_header() {
    let text = "
        namespace image {
        struct alignas(8) Vector { float x, y; };
        enum class Mode : unsigned { Nearest, Linear };
        struct Source { float *data; };
        struct Params : Source {
            static constexpr int tile = 16;
            const Params *next;
            unsigned long long texture;
            Vector corners[2];
            short matrix[2][3];
            Mode type;
            bool wrap;
            __host__ __device__ bool last() const { return !next; }
        };
        }
    ";
    assert_mismatches(&check_params("params.cuh", text), &[]);
    with_header("params.h", text, |header| header.cplusplus().assert_matches(&[layout::of::<Params>()]));
    let wider = check_params("params.cuh", &text.replace("bool wrap", "int wrap"));
    assert_mismatches(&wider, &["Params.wrap: size is 1 in Rust, 4 in the header"]);
}

#[test]
#[ignore = "needs clang"]
fn long_is_narrower_on_windows() {
    c_struct! {
        struct Count { count: i64 }
    }
    let check = |target| {
        with_header("count.h", "struct Count { long count; };", |header| {
            header.target(target).check(&[layout::of::<Count>()])
        })
    };
    assert_mismatches(&check("aarch64-unknown-linux-gnu").unwrap(), &[]);
    let expected =
        ["Count: size is 8 in Rust, 4 in the header", "Count.count: size is 8 in Rust, 4 in the header"];
    assert_mismatches(&check("x86_64-pc-windows-msvc").unwrap(), &expected);
}
