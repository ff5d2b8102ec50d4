//! The blocks that import memory and semaphores.

use cuda_params::raw::*;
use cuda_params::{ArrayDesc, Check, ExternalHandle, Format, MemoryImport, Rule, SemaphoreValue};

use crate::{H100, passes, refuses, with};

const fn windows(handle: usize, name: usize) -> ExternalHandle {
    ExternalHandle::Win32(Win32Handle { handle: HostPtr(handle), name: HostPtr(name) })
}

#[test]
fn each_handle_type_takes_one_kind_of_handle_and_gives_it_back() {
    let handles = [ExternalHandle::Fd(3), windows(8, 0), windows(0, 8), ExternalHandle::NvSci(HostPtr(8))];
    let expected = |name: &str| match name {
        _ if name.ends_with("_FD") => [true, false, false, false],
        _ if name.ends_with("_KMT") => [false, true, false, false],
        _ if name.contains("NVSCI") => [false, false, false, true],
        _ => [false, true, true, false],
    };
    for kind in CUexternalMemoryHandleType::CONSTANTS {
        let import = MemoryImport::new(CUexternalMemoryHandleType(kind.value), 1);
        let import = if kind.name.contains("DMABUF") { import } else { import.dedicated() };
        let back = handles.map(|handle| {
            import.handle_desc(handle).and_then(|block| ExternalHandle::try_from(&block)) == Ok(handle)
        });
        assert_eq!(back, expected(kind.name), "{}", kind.name);
    }
    for kind in CUexternalSemaphoreHandleType::CONSTANTS {
        let build = |handle: ExternalHandle| handle.semaphore_desc(CUexternalSemaphoreHandleType(kind.value));
        let back = handles
            .map(|handle| build(handle).and_then(|block| ExternalHandle::try_from(&block)) == Ok(handle));
        assert_eq!(back, expected(kind.name), "{}", kind.name);
    }
}

#[test]
fn handle_descriptors() {
    let fd = MemoryImport::opaque_fd(1);
    let import = |kind| MemoryImport::new(kind, 1);
    refuses(
        fd.handle_desc(ExternalHandle::Fd(-1)),
        Rule::NegativeFd,
        "fd is -1, which is no file descriptor",
    );
    refuses(
        fd.handle_desc(windows(8, 0)),
        Rule::HandleKind,
        "handle type 1 does not take this kind of handle",
    );
    let nt = import(CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32);
    let kmt = import(CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT);
    for both_or_neither in [windows(8, 8), windows(0, 0)] {
        refuses(
            nt.handle_desc(both_or_neither),
            Rule::HandleOrName,
            "handle and name are both set, or both null",
        );
    }
    refuses(
        kmt.handle_desc(windows(8, 8)),
        Rule::NamedKmtHandle,
        "name is set, but a KMT handle has no name",
    );
    refuses(kmt.handle_desc(windows(0, 0)), Rule::NullAddress, "handle is null");
    passes(import(CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP).handle_desc(windows(8, 0)));
    let resource = import(CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE).handle_desc(windows(8, 0));
    refuses(resource, Rule::NeedsDedicated, "handle type 5 is a Direct3D resource");

    let block = fd.handle_desc(ExternalHandle::Fd(0)).unwrap();
    refuses(
        with(block, |b| b.r#type.0 = 10).check(H100),
        Rule::UnknownValue,
        "handle type 10 is not a known value",
    );
    refuses(with(block, |b| b.size.0 = 0).check(H100), Rule::ZeroSize, "size is 0");
    refuses(
        with(block, |b| b.flags = ExternalMemoryFlags::from_bits_retain(2)).check(H100),
        Rule::UnknownFlags,
        "flags has the unknown bits 0x2",
    );
    refuses(
        with(block, |b| b.reserved[15] = 1).check(H100),
        Rule::ReservedNotZero,
        "reserved is reserved but not zero",
    );
    let block = ExternalHandle::Fd(0).semaphore_desc(CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD).unwrap();
    refuses(with(block, |b| b.flags = 1).check(H100), Rule::UnknownFlags, "flags has the unknown bits 0x1");
}

#[test]
fn mappings() {
    let import = MemoryImport::opaque_fd(100);
    passes(import.buffer_desc(1, 99));
    refuses(
        import.buffer_desc(1, 100),
        Rule::PastImport,
        "the buffer ends at 101 B or later, but the imported memory has 100 B",
    );
    refuses(import.buffer_desc(u64::MAX, 1), Rule::SizeOverflow, "the buffer's end does not fit in 64 bits");
    refuses(import.buffer_desc(0, 0), Rule::ZeroSize, "size is 0");

    let image = ArrayDesc::builder(Format::of::<[u8; 2]>(), (8, 4)).color_attachment();
    let block = import.array_desc(20, &image.levels(2).build_image().unwrap()).unwrap();
    assert_eq!(
        (block.offset.0, block.numLevels, block.arrayDesc.Flags),
        (20, 2, ArrayFlags::COLOR_ATTACHMENT)
    );
    let past = import.array_desc(21, &image.levels(2).build_image().unwrap());
    refuses(past, Rule::PastImport, "the image ends at 101 B or later, but the imported memory has 100 B");
    passes(image.levels(4).build_image());
    refuses(
        image.levels(5).build_image(),
        Rule::ImportedLevelCount,
        "level count is 5, but this shape has room for 4",
    );
    refuses(
        image.levels(0).build_image(),
        Rule::ImportedLevelCount,
        "level count is 0, but this shape has room for 4",
    );
    let sparse = with(block, |b| b.arrayDesc.Flags = ArrayFlags::SPARSE);
    refuses(sparse.check(H100), Rule::ImportedArrayFlag, "SPARSE cannot be asked of an imported image");
    refuses(image.build(), Rule::GraphicsFlag, "COLOR_ATTACHMENT cannot be asked of a new array");
    assert_eq!(with(block, |b| b.arrayDesc.Width = 1 << 20).check(H100).unwrap_err().rule, Rule::TooLarge);
}

#[test]
fn each_semaphore_type_takes_one_kind_of_value_and_gives_it_back() {
    let mutex = SemaphoreValue::KeyedMutex { key: 4, timeout_ms: 0 };
    let values =
        [SemaphoreValue::Binary, SemaphoreValue::Count(0), mutex, SemaphoreValue::NvSciSync(HostPtr(8))];
    for constant in CUexternalSemaphoreHandleType::CONSTANTS {
        let kind = CUexternalSemaphoreHandleType(constant.value);
        let words = [&["OPAQUE"][..], &["FENCE", "TIMELINE"], &["MUTEX"], &["NVSCI"]];
        for (value, words) in values.into_iter().zip(words) {
            let suits = words.iter().any(|word| constant.name.contains(word));
            let expected = if suits { Ok(value) } else { Err(Rule::SemaphoreKind) };
            let wait = value
                .wait_params(kind)
                .and_then(|block| block.check(H100).and(SemaphoreValue::of_wait(&block, kind)));
            let signal = value
                .signal_params(kind)
                .and_then(|block| block.check(H100).and(SemaphoreValue::of_signal(&block, kind)));
            assert_eq!(
                [wait, signal].map(|back| back.map_err(|violation| violation.rule)),
                [expected; 2],
                "{kind:?}"
            );
        }
    }
    let junk = with(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS::default(), |b| b.params.reserved[9] = 1);
    refuses(junk.check(H100), Rule::ReservedNotZero, "params.reserved is reserved but not zero");
}

#[test]
fn dma_bufs_and_nvscibufs_allow_less() {
    let [dma, nvsci] = [CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD, CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF]
        .map(|kind| MemoryImport::new(kind, 1024));
    let image = |levels| ArrayDesc::builder(Format::of::<u8>(), (8, 8)).levels(levels).build_image().unwrap();
    passes(
        dma.handle_desc(ExternalHandle::Fd(3))
            .and(dma.buffer_desc(0, 8))
            .and(nvsci.array_desc(0, &image(1)))
            .map(drop),
    );
    refuses(
        dma.dedicated().handle_desc(ExternalHandle::Fd(3)),
        Rule::ImportKind,
        "the flags field of a DMA-BUF is 1, but this type of import allows only 0",
    );
    refuses(
        dma.array_desc(0, &image(1)),
        Rule::ImportKind,
        "the number of arrays on a DMA-BUF is 1, but this type of import allows only 0",
    );
    refuses(
        nvsci.array_desc(0, &image(3)),
        Rule::ImportKind,
        "the level count of an NvSciBuf is 3, but this type of import allows only 1",
    );
}
