//! The arguments of kernels.

use cuda_params::raw::CUdeviceptr;
use layout_tests::Error;

use super::support::{Project, repr_c};

const KERNELS: &str = r#"
    struct Shape { int width, height; };
    extern "C" __global__ void __launch_bounds__(256) scale(float *__restrict__ data, float factor, int count) {
        data[threadIdx.x] *= factor;
    }
    __global__ void idle() {}
    void on_host(int) {}
    namespace ops {
    template <class T, int N = 1> __global__ void fill(T *data, T value, const __grid_constant__ Shape shape) {}
    __global__ void step(int) {}
    }
    namespace other { __global__ void step(float) {} }"#;

#[track_caller]
fn check<A>(project: &Project, name: &str, text: &str) {
    let report = project.header().check_kernel::<A>(name).unwrap_or_else(|error| panic!("{error}"));
    assert!(
        report.passes(true) == text.is_empty() && report.to_string().contains(text),
        "{text:?}:\n{report}"
    );
}

#[test]
fn a_tuple_or_a_function_type_is_held_against_a_kernel() {
    let project = Project::new("kernels.cu", KERNELS);
    project.header().assert_kernel::<(*mut f32, f32, i32)>("scale");
    check::<(CUdeviceptr, f32, u32)>(&project, "scale", "");
    check::<unsafe extern "C" fn(u64, f32, i32)>(&project, "scale", "");
    check::<()>(&project, "idle", "");
    check::<(i32,)>(&project, "ops::step", "");
    check::<(u64, f64, i32)>(&project, "scale", "scale.factor: size is 8 in Rust, 4 in the header");
    check::<(u64, i32, f32)>(&project, "scale", "scale.count: type is f32");
    check::<(*mut u8, f32, i32)>(&project, "scale", "use `*mut f32`");
    check::<(u64, f32)>(&project, "scale", "the lists part at argument 3, where the header has `count`");
    check::<extern "C" fn(u64, f32, i32) -> i32>(&project, "scale", "return nothing");
    check::<f32>(&project, "scale", "scale: type is f32");
    check::<(i32,)>(&project, "on_host", "the kernel is declared in Rust, absent in the header");
    assert!(matches!(project.header().check_kernel::<(i32,)>("step"), Err(Error::Ambiguous { .. })));
}

#[test]
fn an_instance_of_a_template_is_named_with_its_arguments() {
    repr_c! {
        struct Shape { width: i32, height: i32 }
        struct Turned { height: i32, width: i32 }
    }
    let project = Project::new("kernels.cu", KERNELS);
    check::<(*mut f64, f64, Shape)>(&project, "ops::fill<double, 4>", "");
    check::<(*mut u8, u8, Shape)>(&project, "fill<unsigned char>", "");
    check::<(*mut f64, f32, Shape)>(&project, "fill<double>", "fill<double>.value: size is 4 in Rust, 8");
    check::<(u64, f32, Turned)>(&project, "fill<float>", "Turned.height: offset is 0 in Rust, 4");
    for name in [
        "fill",
        "fill<Missing>",
        "fill<int>; int x = fill<int>",
        "fill<int>\n#error",
        "fill<sizeof(int)>",
        "",
    ] {
        check::<(u64, i32, Shape)>(&project, name, "absent in the header");
    }
}

#[test]
fn the_command_pairs_an_alias_with_a_kernel() {
    let rust = "type Scale = (*mut f32, f32, i32); type Fill = extern \"C\" fn(*mut i16, i16, [i32; 2]);";
    let project = Project::new("kernels.cu", KERNELS).with("ffi.rs", rust);
    let run = project.run("ffi.rs", &["--pair", "Fill=fill<short>"]);
    run.expect(0, "kernels        2")
        .expect(0, "nothing in Rust was compared with the kernels idle, ops::step, other::step");
    project.assert_caught(rust, &[("f32, i32", "f32, i64", "Scale.count: size is 8 in Rust, 4")]);
}

#[test]
fn a_file_may_compile_for_one_architecture_only() {
    let source = "#if __CUDA_ARCH__ != 900\n#error needs Hopper\n#endif\n__global__ void run(long long n) {}";
    let project = Project::new("hopper.cu", source);
    check::<(i64,)>(&project, "run", "");
    check::<(i32,)>(&project, "run", "run.n: size is 4");
    let error = project.header().arg("-arch=sm_80").check_kernel::<(i64,)>("run").unwrap_err();
    assert!(error.to_string().contains("needs Hopper"), "{error}");
}
