//! A test that the judges take other crates' structs.
//!
//! ```
//! use cuda_params::interop::{self, arbitrary::*};
//! use cuda_params::Shape;
//!
//! macro_rules! judge_structs_of {
//!     ($sys:path, $module:ident) => {{
//!         use $sys as sys;
//!         macro_rules! copy {
//!             ($block:ident, $request:ty) => {
//!                 |request: &$request| {
//!                     let (Memory::Pageable(src), Memory::Device(dst)) = (request.src.memory, request.dst.memory) else {
//!                         return Ok(());
//!                     };
//!                     let mut block = std::mem::MaybeUninit::<sys::$block>::zeroed();
//!                     // SAFETY: all else may be zero.
//!                     let mut block = unsafe {
//!                         (&raw mut (*block.as_mut_ptr()).srcMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_HOST);
//!                         (&raw mut (*block.as_mut_ptr()).dstMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE);
//!                         block.assume_init()
//!                     };
//!                     (block.srcHost, block.dstDevice) = (src.as_ptr(), dst.0);
//!                     (block.WidthInBytes, block.Height) = (request.extent.width * request.element_bytes, request.extent.height);
//!                     (block.srcPitch, block.dstPitch) = (request.src.pitch_bytes, request.dst.pitch_bytes);
//!                     (block.srcXInBytes, block.srcY) = (request.src.origin.x * request.element_bytes, request.src.origin.y);
//!                     (block.dstXInBytes, block.dstY) = (request.dst.origin.x * request.element_bytes, request.dst.origin.y);
//!                     request.judge(&block)
//!                 }
//!             };
//!         }
//!         search(1000, copy!(CUDA_MEMCPY2D, Copy2D)).unwrap();
//!         assert_eq!(search(1000, copy!(CUDA_MEMCPY3D, Copy3D)).unwrap_err().fault.unwrap().field, "Depth");
//!
//!         let (Format, NumChannels) = (sys::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8, 1);
//!         let block = sys::CUDA_ARRAY_DESCRIPTOR { Width: 1, Height: 1, Format, NumChannels };
//!         let finding = search(1000, |request: &Array2D| request.judge(&block)).unwrap_err();
//!         assert_eq!((finding.request.shape, finding.fault.unwrap().field), (Shape::D2(1, 2), "Height"));
//!         let block = sys::CUDA_ARRAY3D_DESCRIPTOR { Width: 1, Height: 1, Depth: 1, Format, NumChannels, Flags: 0 };
//!         assert_eq!(search(1000, |request: &Array3D| request.judge(&block)).unwrap_err().fault.unwrap().field, "Depth");
//!
//!         // SAFETY: zeros make a descriptor of an array, and initialise its union.
//!         let mut block: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
//!         block.res.array.hArray = std::ptr::without_provenance_mut(64);
//!         let block = unsafe { interop::$module::resource_desc(&block) };
//!         let judge = |handle| ResourceRequest::Array(cuda_params::raw::CUarray(handle)).judge(block);
//!         assert_eq!((judge(64), judge(128).unwrap_err().field), (Ok(()), "res.array.hArray"));
//!     }};
//! }
//!
//! judge_structs_of!(cudarc::driver::sys, cudarc);
//! judge_structs_of!(cuda_driver_sys, cuda_driver_sys);
//! ```
