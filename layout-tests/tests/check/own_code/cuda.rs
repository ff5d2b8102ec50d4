//! Headers as CUDA's host and device see them.

use cuda_params::{Bf16, F16};
use layout_tests::Error;

use super::support::{Project, assert_noted, json, repr_c};

#[repr(C, align(8))]
struct Float2([f32; 2]);

#[repr(C, align(16))]
struct Float4 {
    r: f32,
    g: f32,
    b: f32,
    a: f32,
}

const KERNELS: &str = r#"
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include "sizes.h"

    struct Halves { __half gain; __nv_bfloat16 bias; };
    struct Vertex { uint3 index; float2 uv; };
    struct Sprite { void *pixels; float2 uv; };
    struct Light { float4 colour[LIGHTS]; cudaTextureObject_t texture; unsigned on : 1; };
    namespace { struct Local { int value; }; }
    class Hidden { struct Inner { int value; } inner; };
    #ifndef __CUDA_ARCH__
    struct HostOnly { int value; };
    #endif
    #ifdef __CUDA_ARCH__
    typedef float real_t;
    #else
    typedef double real_t;
    #endif
    struct Split {
        int id;
    #if __CUDA_ARCH__ >= 800
        int lane;
    #endif
    };

    template <int N> __global__ void shade(Light light, float4 *out) {
        __shared__ float4 tile[N];
        tile[threadIdx.x] = light.colour[0];
        __syncthreads();
        out[blockIdx.x].x = __shfl_sync(~0u, tile[0].x, 0);
    }
    void launch(Light light, float4 *out) { shade<32><<<1, 32>>>(light, out); }
"#;

/// One test, since the toolkit's headers take seconds for each file.
#[test]
fn a_file_of_kernels_is_read_with_the_toolkit() {
    repr_c! {
        struct Halves<H, B> { gain: H, bias: B }
        struct Vertex<T> { index: [u32; 3], uv: T }
        struct Sprite { pixels: u64, uv: [f32; 2] }
        struct Light<T> { colour: [T; 2], texture: u64, flags: u32 }
        struct Split { id: i32 }
        struct Swapped { y: u32, x: u32, z: u32 }
    }
    // A shell would run a part of this name.
    let project = Project::new("a, $(exit 1) `false`/kernels.cu", KERNELS)
        .with("a, $(exit 1) `false`/sizes.h", "#define LIGHTS 2\n");

    project.agrees::<Halves<u16, u16>>("Halves");
    project.agrees::<Halves<half::f16, half::bf16>>("Halves");
    project.agrees::<Halves<F16, Bf16>>("Halves");
    project.differs::<Halves<Bf16, Bf16>>("Halves", "write `gain: half::f16`");
    project.differs::<Halves<f32, u16>>("Halves", ".gain: size is 4 in Rust, 2 in the header");

    project.agrees::<[u32; 3]>("uint3");
    project.differs::<Swapped>("uint3", "Swapped.y: offset is 0 in Rust, 4 in the header");
    project.agrees::<Sprite>("Sprite");
    assert_eq!(project.agrees::<Vertex<Float2>>("Vertex").notes, [""; 0]);
    project.differs::<Vertex<[f32; 2]>>("Vertex", "alignment is 4 in Rust, 8 in the header");
    project.differs::<Vertex<[f32; 2]>>("Vertex", "float2 has an alignment of 8");
    project.differs::<[f32; 2]>("float2", "`#[repr(C, align(8))] struct Aligned([f32; 2]);`");

    project.agrees::<Light<Float4>>("Light");
    let report = project.differs::<Light<[f32; 4]>>("Light", "alignment is 8 in Rust, 16 in the header");
    let file = project.file("a, $(exit 1) `false`/kernels.cu").canonicalize().unwrap();
    assert_eq!((&report.mismatches[0].location, report.mismatches[0].only_on), (&Some((file, 9)), None));

    assert_noted(&project.agrees::<(i32,)>("HostOnly"), "device code does not see HostOnly");
    project.differs::<f64>("real_t", "size is 8 in Rust, 4 in the header for the device");
    assert_eq!(project.differs::<u8>("HostOnly", "size is 1").mismatches[0].only_on, None);
    assert_eq!(project.agrees::<(i32,)>("Local").notes, [""; 0]);
    project.differs::<Split>("Split", "for sm_80, add `lane: i32`");
    project.header().arg("-arch=sm_75").assert_type::<Split>("Split");
    let newer = project
        .header()
        .arg("-arch=sm_90")
        .arg("-DUNUSED=\"$(exit 1)\"")
        .check_type::<Split>("Split")
        .unwrap();
    let expected = "Split: size is 4 in Rust, 8 in the header for the device (host and device disagree)";
    assert_eq!(newer.mismatches[0].to_string(), expected);
}

#[test]
fn a_c_header_may_include_the_runtime() {
    repr_c! { struct Launch<T> { grid: [u32; 3], stream: T } }
    let project =
        Project::c("#include <cuda_runtime.h>\ntypedef struct { dim3 grid; cudaStream_t stream; } Launch;");
    assert_eq!(project.agrees::<Launch<usize>>("Launch").notes, [""; 0]);
    project.differs::<Launch<u32>>("Launch", ".stream: size is 4 in Rust, 8 in the header");
}

#[test]
fn the_compilers_message_names_the_users_file() {
    let project =
        Project::new("broken.cu", "struct S { float4 v; };\n__global__ void run(missing_t id, int n) {}\n");
    let Err(error @ Error::Compile { .. }) = project.header().check_type::<u8>("S") else {
        panic!("it compiled")
    };
    assert!(error.to_string().contains("broken.cu:2:"), "{error}");
}

#[test]
fn without_a_toolkit_only_a_header_that_needs_it_fails() {
    let run = |text| {
        let project = Project::new("types.cuh", text).with("types.rs", "#[repr(C)] struct S { v: f32 }");
        project.run_with("types.rs", &[], &[("NVCC", "no-such-nvcc")])
    };
    run("struct S { float v; __device__ float get() const { return v; } };").expect(0, "1 agree");
    run("struct S { float1 v; };").expect(2, "it needs the CUDA toolkit's headers").expect(2, "float1");
    run("#ifdef __CUDACC__\n#include <cuda_fp16.h>\n#endif\nstruct S { float v; };").expect(2, "cuda_fp16.h");
}

const ALIGNED_FOR_NVCC: &str = "
    #ifdef __CUDACC__
    #define ALIGNED __align__(16)
    #else
    #define ALIGNED
    #endif
    struct ALIGNED Colour { float r, g, b, a; };";

#[test]
fn host_and_device_must_agree() {
    let project = Project::c(ALIGNED_FOR_NVCC).with("types.rs", "#[repr(C)] struct Colour([f32; 4]);");
    let expected = "alignment is 4 in Rust, 16 in the header for the device (host and device disagree)";
    project.differs::<[f32; 4]>("Colour", expected);
    project.agrees::<Float4>("Colour");

    // The C compiler is enough for this.
    let found =
        json(project.run_with("types.rs", &["--json"], &[("NVCC", "no-such-nvcc")]).expect(1, "device"));
    let layouts = &found["layouts"][0];
    assert_eq!(
        [&layouts["rust"]["align"], &layouts["host"]["align"], &layouts["device"]["align"]],
        [4, 4, 16]
    );
}

#[test]
fn only_nvcc_compiles_a_cuda_header() {
    #[repr(C, align(16))]
    struct Colour([f32; 3]);
    let project = Project::new("types.cuh", &ALIGNED_FOR_NVCC.replace(", a;", ";"));
    project.agrees::<Colour>("Colour");
    project.differs::<[f32; 3]>("Colour", "alignment is 4 in Rust, 16 in the header");
}
