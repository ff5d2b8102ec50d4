//! The structs through which `cuda-params` exchanges tensors, against the `dlpack.h` that their crate ships.

use std::{path::Path, process::Command};

use dlpack_ffi::{DLManagedTensor, DLManagedTensorVersioned};
use layout_tests::Header;

#[test]
fn the_managed_tensors_agree_with_dlpack_h() -> Result<(), Box<dyn std::error::Error>> {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"])
        .output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout)?;
    let package =
        metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == "dlpack-ffi");
    let manifest = package
        .and_then(|package| package["manifest_path"].as_str())
        .ok_or("cargo does not list dlpack-ffi")?;
    let header = Header::new(Path::new(manifest).with_file_name("header").join("dlpack.h"));
    for report in [
        header.check_type::<DLManagedTensor>("DLManagedTensor")?,
        header.check_type::<DLManagedTensorVersioned>("DLManagedTensorVersioned")?,
    ] {
        assert!(report.passes(true), "{report}");
    }
    Ok(())
}
