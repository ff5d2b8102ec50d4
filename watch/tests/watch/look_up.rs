//! `cuGetProcAddress` under `--host`.

use std::collections::BTreeSet;

use crate::setup::{Program, Run, Source};

#[test]
fn the_list_of_symbols_has_the_versions_of_the_headers() {
    let listed = include_str!("../../src/symbols.txt").split_whitespace().map(|entry| {
        let (symbol, version) = entry.split_once('@').unwrap();
        let ending = symbol.rfind("_pt").map_or("", |index| &symbol[index..]);
        format!("{}_v{version}{ending}", symbol.split('_').next().unwrap())
    });
    let listed = BTreeSet::from_iter(listed);
    let header = layout_tests::PINNED.last().unwrap().fetch().unwrap().with_file_name("cudaTypedefs.h");
    let header = std::fs::read_to_string(header).unwrap();
    let typedefs = BTreeSet::from_iter(
        header.split("*PFN_").skip(1).map(|rest| rest.split(')').next().unwrap().to_string()),
    );
    assert!(typedefs.len() > 600);
    assert_eq!(&typedefs - &listed, BTreeSet::new());
}

#[test]
fn each_version_gets_its_own_signature() {
    let text = r#"#include "common.h"
        #include <cudaTypedefs.h>
        #define FIND(name, version, flags) ({ void *found; MUST(cuGetProcAddress(name, &found, version, flags, NULL) || !found); found; })
        #define GET(name, version) ((PFN_##name##_v##version)FIND(#name, version, 0))
        int main(void) {
            CUcontext context;
            CUdevice device = -1;
            CUstreamCaptureStatus status = -1;
            MUST(cuInit(0));
            MUST(GET(cuCtxCreate, 12050)(&context, NULL, 0, 0));
            MUST(GET(cuCtxGetDevice, 13000)(&device, context) || device);
            MUST(GET(cuStreamGetCaptureInfo, 11030)(NULL, &status, NULL, NULL, NULL, NULL) || status);
            MUST(GET(cuStreamGetCaptureInfo, 12030)(NULL, &status, NULL, NULL, NULL, NULL, NULL));
            MUST(FIND("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) == FIND("cuMemcpyHtoD", 12000, 0));

            char *pinned = pin(64);
            MUST(cuMemsetD8Async((CUdeviceptr)pinned, 7, 64, stream(0)));
            MUST(cuCtxSetCurrent(NULL));
            MUST(GET(cuCtxSynchronize, 13000)(context) || pinned[0] != 7);
        }"#;
    let run = Run::of(
        &["--host", "--error-exitcode", "9"],
        &Program::c(Source { name: "main.c", text }, &[]).path,
        &[],
    );
    assert_eq!(run.status, Some(0), "{}{}", run.stdout, run.stderr);
}
