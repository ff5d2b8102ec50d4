//! Imported memory and semaphores. Plain files stand in for what another API would export.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::host::array::Draft;
use crate::host::block::Block;
use crate::host::boundary::{In, Out};
use crate::host::probe::fault;
use crate::host::records::{Import, Kind};
use crate::host::semaphore::Semaphore;
use crate::host::work::Work;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

/// Takes the descriptor over. Like the driver's import of memory, it closes one that names no memory.
#[cfg(unix)]
fn take_file(fd: i32) -> Answer<File> {
    require(fd >= 0)?;
    // SAFETY: the entry's caller hands the descriptor over.
    let file: File = unsafe { std::os::fd::FromRawFd::from_raw_fd(fd) };
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) { Ok(file) } else { Err(CUDA_ERROR_UNKNOWN) }
}

#[cfg(not(unix))]
fn take_file(_: i32) -> Answer<File> {
    Err(CUDA_ERROR_NOT_SUPPORTED)
}

impl Import {
    /// Fills new `blocks` from the bytes at `offset`, one after the other.
    fn map<'a>(&mut self, mut offset: u64, blocks: impl IntoIterator<Item = &'a Arc<Block>>) -> Answer {
        self.file.seek(SeekFrom::Start(offset)).ok().or_invalid()?;
        for block in blocks {
            offset = offset.checked_add(block.len as u64).filter(|end| *end <= self.bytes).or_invalid()?;
            // SAFETY: the block is initialised, and nobody has its address yet.
            let bytes = unsafe { std::slice::from_raw_parts_mut(HostPtr(block.address).as_ptr(), block.len) };
            self.file.read_exact(bytes).ok().or_invalid()?;
            self.mappings.push(Arc::downgrade(block));
        }
        Ok(())
    }
}

entries! {
    fn cuImportExternalMemory(state, memory: Out<CUexternalMemory>, block: In<CUDA_EXTERNAL_MEMORY_HANDLE_DESC>) {
        let (context, block) = (state.current_unrestricted()?, block.get()?);
        require(block.size.0 > 0 && ExternalMemoryFlags::all().contains(block.flags) && block.reserved == [0; 16])?;
        block.r#type.constant().or_invalid()?;
        if block.r#type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD {
            return Err(CUDA_ERROR_NOT_SUPPORTED);
        }
        memory.make(|| {
            let import = Import { file: take_file(block.handle.fd())?, bytes: block.size.0, mappings: Vec::new() };
            Ok(CUexternalMemory(state.imports.add(context, import)))
        })
    }

    fn cuExternalMemoryGetMappedBuffer(
        state,
        pointer: Out<CUdeviceptr>,
        memory: CUexternalMemory,
        block: In<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>
    ) {
        let (context, block) = (state.current_unrestricted()?, block.get()?);
        let import = state.imports.get_in(context, memory.0)?;
        require(block.flags == 0 && block.reserved == [0; 16] && block.size.0 <= import.bytes)?;
        let mapping = Block::new(block.size.0 as usize)?;
        import.map(block.offset.0, [&mapping])?;
        pointer.make(|| Ok(CUdeviceptr(state.add_allocation(context, Kind::Device, mapping) as u64)))
    }

    fn cuExternalMemoryGetMappedMipmappedArray(
        state,
        mipmap: Out<CUmipmappedArray>,
        memory: CUexternalMemory,
        block: In<CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC>
    ) {
        let (context, block) = (state.current_unrestricted()?, block.get()?);
        let levels = Draft::levels(&block.arrayDesc, block.numLevels)?;
        require(levels.len() == block.numLevels as usize && block.reserved == [0; 16])?;
        require(!block.arrayDesc.Flags.intersects(ArrayFlags::SPARSE | ArrayFlags::DEFERRED_MAPPING | ArrayFlags::DEPTH_TEXTURE))?;
        state.imports.get_in(context, memory.0)?.map(block.offset.0, levels.iter().flat_map(Draft::blocks))?;
        mipmap.make(|| Ok(state.add_mipmap(context, levels)))
    }

    fn cuDestroyExternalMemory(state, memory: CUexternalMemory) {
        let context = state.current_unrestricted()?;
        if state.imports.free_in(context, memory.0)?.mappings.iter().any(|block| block.strong_count() > 0) {
            fault(format_args!("imported memory {memory:?} was destroyed before its mappings"));
        }
        Ok(())
    }

    fn cuImportExternalSemaphore(
        state,
        semaphore: Out<CUexternalSemaphore>,
        block: In<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC>
    ) {
        let (context, block) = (state.current_unrestricted()?, block.get()?);
        require(block.flags == 0 && block.reserved == [0; 16] && block.r#type.constant().is_some())?;
        let is_binary = block.r#type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD;
        if !is_binary && block.r#type != CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD {
            return Err(CUDA_ERROR_NOT_SUPPORTED);
        }
        semaphore.make(|| {
            let file = Arc::new(take_file(block.handle.fd())?);
            Ok(CUexternalSemaphore(state.semaphores.add(context, Semaphore { file, is_binary })))
        })
    }

    fn cuSignalExternalSemaphoresAsync(
        state,
        semaphores: In<CUexternalSemaphore>,
        blocks: In<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>,
        count: u32,
        stream: CUstream
    ) {
        (0..count as usize).try_for_each(|index| {
            let semaphore = state.semaphores.get(semaphores.at(index)?.0)?.clone();
            state.submit(stream, Work::Signal(semaphore, blocks.at(index)?.params.fence.value.0))
        })
    }

    fn cuWaitExternalSemaphoresAsync(
        state,
        semaphores: In<CUexternalSemaphore>,
        blocks: In<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>,
        count: u32,
        stream: CUstream
    ) {
        (0..count as usize).try_for_each(|index| {
            let semaphore = state.semaphores.get(semaphores.at(index)?.0)?.clone();
            state.submit(stream, Work::WaitSemaphore(semaphore, blocks.at(index)?.params.fence.value.0))
        })
    }

    fn cuDestroyExternalSemaphore(state, semaphore: CUexternalSemaphore) {
        let context = state.current_unrestricted()?;
        if Arc::strong_count(&state.semaphores.free_in(context, semaphore.0)?.file) > 1 {
            fault(format_args!("semaphore {semaphore:?} was destroyed under a queued signal or wait"));
        }
        Ok(())
    }
}
