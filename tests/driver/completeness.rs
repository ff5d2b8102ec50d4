//! Every entry of the table has a test.

use std::collections::BTreeSet;

use cuda_params::driver::SIGNATURES;

/// With one GPU, the tests can only see these decline.
const NEED_TWO_GPUS: &str =
    "cuDeviceCanAccessPeer cuDeviceGetP2PAttribute cuCtxEnablePeerAccess cuCtxDisablePeerAccess";
/// No call shows what these did: they are hints, or leave only a handle that must not be used again.
const LEAVE_NO_TRACE: &str = "cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuModuleUnload cuTexRefDestroy
    cuTexObjectDestroy cuSurfObjectDestroy";

/// These came after CUDA 13.0, so only the host back end is asked.
const NEED_A_NEWER_DRIVER: &str = "cuTensorMapSetAllocationClass";

/// A GPU takes only another API's handles, so `tests/imports` checks these, through the safe methods.
const NEED_ANOTHER_API: &str = "cuImportExternalMemory cuExternalMemoryGetMappedBuffer cuExternalMemoryGetMappedMipmappedArray
    cuDestroyExternalMemory cuImportExternalSemaphore cuSignalExternalSemaphoresAsync cuWaitExternalSemaphoresAsync
    cuDestroyExternalSemaphore cuDeviceGetUuid";

const SOURCES: &[&str] = &[
    include_str!("arrays.rs"),
    include_str!("capture.rs"),
    include_str!("contexts.rs"),
    include_str!("copies_1d.rs"),
    include_str!("copies_3d.rs"),
    include_str!("devices.rs"),
    include_str!("fills.rs"),
    include_str!("graphs.rs"),
    include_str!("kernels.rs"),
    include_str!("memory.rs"),
    include_str!("references.rs"),
    include_str!("streams.rs"),
    include_str!("textures.rs"),
];

fn exceptions() -> impl Iterator<Item = &'static str> {
    [NEED_TWO_GPUS, LEAVE_NO_TRACE, NEED_A_NEWER_DRIVER].into_iter().flat_map(str::split_whitespace)
}

/// A test fails unless it calls what it claims, so a claim in the source is as good as a call.
#[test]
fn every_entry_is_claimed_by_a_test_or_listed() {
    let lists = SOURCES.iter().flat_map(|source| source.split("checks(").skip(1));
    let claimed: BTreeSet<_> =
        lists.filter_map(|rest| rest.split('"').nth(1)).flat_map(str::split_whitespace).collect();
    let entries = SIGNATURES.iter().map(|signature| signature.method);
    let unclaimed: BTreeSet<_> = entries.filter(|entry| !claimed.contains(entry)).collect();
    assert_eq!(unclaimed, exceptions().chain(NEED_ANOTHER_API.split_whitespace()).collect());
}

#[test]
fn listed_entries_are_still_called() {
    for entry in exceptions() {
        let spellings = [format!("!({entry}("), format!(", {entry})"), format!(".{entry}(")];
        assert!(SOURCES.iter().any(|source| spellings.iter().any(|call| source.contains(call))), "{entry}");
    }
}
