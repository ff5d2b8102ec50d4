//! Machines with no library, no platform, an old driver, or one that has not started yet.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Barrier;
use std::{env, fs, thread};

use cuda_params::interop::opencl::{self, CacheKind, DeviceInfo, DeviceType, Error, LocalMemoryKind};

/// A process loads its library once, so `check` runs in a new one, where `variable` names a folder that
/// `prepare` has filled.
fn on_machine(variable: Option<&str>, prepare: impl FnOnce(PathBuf), check: impl FnOnce()) {
    const CHILD: &str = "CUDA_PARAMS_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        return check();
    }
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test.replace("::", "-"));
    fs::create_dir_all(&folder).unwrap();
    prepare(folder.join("libOpenCL.so.1"));
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([&test, "--exact"]).env(CHILD, "1").envs(variable.map(|name| (name, folder)));
    let output = child.env_remove("OPENCL_DYLIB_PATH").env_remove("OCL_ICD_FILENAMES").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

#[test]
fn a_library_that_does_not_load_is_an_error() {
    let write_empty_library = |library| fs::write(library, "").unwrap();
    on_machine(Some("LD_LIBRARY_PATH"), write_empty_library, || {
        assert_eq!(opencl::devices().unwrap_err(), Error::MissingLibrary);
    });
}

#[test]
fn no_platform_is_no_device() {
    on_machine(Some("OCL_ICD_VENDORS"), drop, || assert_eq!(opencl::devices().unwrap().len(), 0));
}

#[test]
fn an_old_driver_lacks_only_the_newer_answers() {
    let compile = |library| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opencl/old_driver.c");
        assert!(
            Command::new("cc")
                .args(["-shared", "-fPIC", source, "-o"])
                .arg(library)
                .status()
                .unwrap()
                .success()
        );
    };
    on_machine(Some("LD_LIBRARY_PATH"), compile, || {
        let answers: Vec<_> = opencl::devices().unwrap().iter().map(DeviceInfo::query).collect();
        let [Ok(info), Err(required), Err(optional)] = &answers[..] else { panic!("{answers:?}") };
        assert_eq!(info.name, "Old \u{fffd}");
        assert_eq!((info.svm, info.double_fp_config, info.linker_available), (None, None, None));
        assert_eq!(info.device_type.bits(), DeviceType::GPU.bits() | 1 << 40);
        assert_eq!((info.cache_kind, info.local_memory_kind), (CacheKind::Other(77), LocalMemoryKind::Local));
        assert_eq!(info.extensions, ["cl_a", "cl_b"]);
        assert_eq!(info.built_in_kernels.as_deref().unwrap(), ["blur", "sharpen"]);
        assert_eq!(required.to_string(), "cannot read CL_DEVICE_VENDOR: CL_INVALID_VALUE (-30)");
        assert_eq!(optional.to_string(), "cannot read CL_DEVICE_SVM_CAPABILITIES: CL_OUT_OF_RESOURCES (-5)");
    });
}

#[test]
fn threads_that_start_the_driver_together_can_all_use_it() {
    on_machine(None, drop, || {
        let start = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    crate::Cl::open().buffer(&[0]);
                });
            }
        });
    });
}
