//! Other crates' types, each under its feature.

mod common;
#[cfg(feature = "cudarc")]
#[path = "../examples/common/tma.rs"]
#[expect(dead_code, reason = "cudarc has its own grid")]
mod tma;

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use cuda_params::{Rule, View, ViewMut};
    use ndarray::{Array, Array3, s};

    use crate::common::{Outcome, context};

    fn numbered() -> Array3<u32> {
        Array::from_iter(0..6 * 8 * 12).into_shape_with_order((6, 8, 12)).unwrap()
    }

    #[test]
    fn strided_views_copy_both_ways() -> Outcome {
        let ctx = context();
        let source = numbered();
        for part in [
            s![.., .., ..],
            s![1..5, 2..7, 3..9],
            s![..;2, ..;4, 1..],
            s![2..3, .., ..;3],
            s![.., 3..4, ..],
            s![.., .., 5..6],
            s![1..1, .., ..],
        ] {
            let device = ctx.upload(View::try_from(source.slice(part))?)?;
            assert!(ctx.download(&device)?.iter().eq(source.slice(part)));
            let mut copied = Array3::zeros(source.dim());
            let mut expected = Array3::zeros(source.dim());
            ctx.copy(&device, ViewMut::try_from(copied.slice_mut(part))?)?;
            expected.slice_mut(part).assign(&source.slice(part));
            assert_eq!(copied, expected);
        }
        assert!(ctx.download(View::try_from(source.slice(s![1, .., 2]))?)?.iter().eq(source.slice(s![
            1,
            ..,
            2
        ])));
        assert!(
            ctx.download(View::try_from(source.slice(s![.., 1, ..]).into_dyn())?)?
                .iter()
                .eq(source.slice(s![.., 1, ..]))
        );
        Ok(())
    }

    #[test]
    fn strides_that_no_block_can_say_are_refused_by_name() {
        let source = numbered();
        let row = source.slice(s![0, 0, ..]);
        assert_eq!(View::try_from(source.slice(s![.., ..;-1, ..])).unwrap_err().rule, Rule::NegativeStride);
        assert_eq!(View::try_from(row.broadcast((3, 12)).unwrap()).unwrap_err().rule, Rule::BroadcastStride);
        assert_eq!(
            View::try_from(source.slice(s![0, .., ..]).t()).unwrap_err().rule,
            Rule::TransposedStrides
        );
        assert_eq!(View::try_from(source.slice(s![.., .., ..;2])).unwrap_err().rule, Rule::InnerStride);
        assert_eq!(
            View::try_from(source.view().insert_axis(ndarray::Axis(0))).unwrap_err().rule,
            Rule::TooManyAxes
        );
    }
}

#[cfg(feature = "image")]
#[test]
fn image_buffers_and_sub_images_copy_both_ways() -> common::Outcome {
    use cuda_params::{View, ViewMut};
    use image::{GenericImage, GenericImageView, GrayImage, RgbImage};

    let ctx = common::context();
    let picture = RgbImage::from_raw(9, 7, common::random(9 * 7 * 3, 1)).unwrap();
    let device = ctx.upload(View::try_from(&picture.view(2, 1, 5, 4))?)?;
    let mut copied = RgbImage::new(8, 8);
    let mut expected = RgbImage::new(8, 8);
    ctx.copy(&device, ViewMut::try_from(&mut copied.sub_image(3, 4, 5, 4))?)?;
    expected.copy_from(&*picture.view(2, 1, 5, 4), 3, 4)?;
    assert_eq!(copied, expected);

    let gray = GrayImage::from_raw(3, 2, vec![1, 2, 3, 4, 5, 6]).unwrap();
    let mut back = GrayImage::new(3, 2);
    let mut array = ctx.array((3, 2))?;
    ctx.copy(View::try_from(&gray)?, &mut array)?;
    ctx.copy(&array, ViewMut::try_from(&mut back)?)?;
    assert_eq!(back, gray);
    Ok(())
}

#[cfg(feature = "half")]
#[test]
fn half_types_have_their_formats() -> common::Outcome {
    use cuda_params::{Tiling, raw};

    let ctx = common::context();
    assert_eq!(ctx.array::<[half::f16; 4]>(4)?.info().format.code(), raw::CU_AD_FORMAT_HALF);
    let data_type = Tiling::new([8]).for_load(&ctx.buffer::<half::bf16>(8)?)?.as_raw().tensorDataType;
    assert_eq!(data_type, raw::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
    Ok(())
}

#[cfg(feature = "cuda-driver-sys")]
mod with_driver_sys {
    use cuda_driver_sys as sys;
    use cuda_params::interop::cuda_driver_sys::resource_desc;
    use cuda_params::*;

    use crate::common::{Outcome, context};

    #[test]
    fn blocks_convert_there_and_back() -> Outcome {
        let host = [0.0_f32; 24];
        let mut device = context().pitched((4, 3, 2))?;
        let ours = *Memcpy3D::new(&host, &mut device)?.as_raw();
        let theirs = sys::CUDA_MEMCPY3D::try_from(&ours)?;
        assert_eq!(
            (theirs.srcHost, theirs.dstMemoryType, theirs.dstPitch),
            (host.as_ptr().cast(), sys::CUmemorytype::CU_MEMORYTYPE_DEVICE, 512)
        );
        assert_eq!(raw::CUDA_MEMCPY3D::from(&theirs), ours);

        let desc = Sampler::new()
            .border([1.0, 2.0, 3.0, 4.0])
            .build(ResourceDesc::pitched(device.view().slice(Axis::Z, 0)?)?)?;
        assert_eq!(
            raw::CUDA_TEXTURE_DESC::from(&sys::CUDA_TEXTURE_DESC::try_from(desc.as_raw())?),
            *desc.as_raw()
        );
        // SAFETY: the conversion fills the arm that it tags.
        let back = unsafe { resource_desc(&desc.resource().as_raw().try_into()?) };
        assert_eq!(back, *desc.resource().as_raw());
        Ok(())
    }

    #[test]
    fn a_value_that_its_enums_lack_is_an_error() -> Outcome {
        assert_eq!(
            sys::CUDA_MEMCPY2D::try_from(&raw::CUDA_MEMCPY2D::default()).unwrap_err().field,
            "srcMemoryType"
        );
        for format in Format::all() {
            let array = raw::CUDA_ARRAY_DESCRIPTOR { Format: format.code(), ..Default::default() };
            let linear = raw::CUDA_RESOURCE_DESC::from(Resource::Linear {
                address: raw::CUdeviceptr(0),
                format,
                size_bytes: 0,
            });
            assert_eq!(
                sys::CUDA_ARRAY_DESCRIPTOR::try_from(&array).is_ok(),
                format.encoding() == Encoding::Plain
            );
            assert_eq!(
                sys::CUDA_RESOURCE_DESC::try_from(&linear).is_ok(),
                format.encoding() == Encoding::Plain
            );
        }
        assert!(
            sys::CUDA_RESOURCE_DESC::try_from(&raw::CUDA_RESOURCE_DESC {
                resType: raw::CUresourcetype(4),
                ..Default::default()
            })
            .is_err()
        );
        Ok(())
    }
}

#[cfg(feature = "cudarc")]
mod with_cudarc {
    use cuda_params::*;
    use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};

    use crate::common::Outcome;

    const LENGTH: usize = 1 << 24;

    #[test]
    fn its_hand_filled_structs_can_be_checked() {
        let block = sys::CUDA_MEMSET_NODE_PARAMS {
            dst: 512,
            pitch: 8,
            value: 0,
            elementSize: 4,
            width: 3,
            height: 2,
        };
        let refused = block.check(&Limits::SM_90).unwrap_err();
        assert_eq!((refused.rule, refused.value, refused.limit), (Rule::PitchBelowRow, 8, 12));

        let block = sys::CUDA_MEMSET_NODE_PARAMS { pitch: 12, ..block };
        // SAFETY: the block holds no handle.
        let refused = unsafe { crate::common::context().explain(&block) }.unwrap_err();
        assert_eq!(refused.rule(), Some(Rule::NotDeviceMemory));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn work_on_its_memory_orders_with_its_own_in_both_directions() -> Outcome {
        let gpu = CudaContext::new(0)?;
        let theirs = gpu.new_stream()?;
        let other = gpu.new_stream()?;
        let ours = Stream::from_cudarc(&other)?;
        let ctx = ours.context();
        let square = gpu
            .load_module(include_str!("../examples/kernels/examples.ptx").into())?
            .load_function("square")?;
        let mut slice = theirs.alloc_zeros::<f32>(LENGTH)?;
        let mut pinned = ctx.pinned::<f32>(LENGTH)?;
        for value in [2.0, 3.0] {
            // A slow upload here, their kernel there, then a download here.
            pinned.as_mut_slice()?.fill(value);
            ours.copy(&pinned, &mut ctx.borrow_cudarc_mut(&mut slice)?)?;
            // SAFETY: the kernel takes a pointer and its length.
            unsafe {
                theirs
                    .launch_builder(&square)
                    .arg(&mut slice)
                    .arg(&(LENGTH as u32))
                    .launch(LaunchConfig::for_num_elems(LENGTH as u32))?
            };
            if value == 2.0 {
                assert_eq!(ctx.download(&ctx.borrow_cudarc(&slice.slice(LENGTH - 2..))?)?, [4.0; 2]);
            }
            ours.copy(&ctx.borrow_cudarc(&slice)?, &mut pinned)?;
            theirs.memset_zeros(&mut slice)?;
            assert!(pinned.as_slice()?.iter().all(|&seen| seen == value * value));
        }
        let mut borrowed = ctx.borrow_cudarc_mut(&mut slice)?;
        assert_eq!(ctx.stream()?.fill(&mut borrowed, 1.0), Err(Error::ForeignStream));
        assert_eq!(
            Stream::from_cudarc(&CudaContext::new(0)?.default_stream())?.fill(&mut borrowed, 1.0),
            Err(Error::ForeignStream)
        );
        assert_eq!(Context::host()?.fill(&mut borrowed, 1.0), Err(Error::WrongBackend));
        assert_eq!(ctx.graph().fill(&mut borrowed, 1.0), Err(Error::NotOwned));
        let word = borrowed.view().crop(0, 1)?.cast()?;
        assert_eq!(ours.wait_value(word, WaitUntil::Equal(1)), Err(Error::NotOwned));
        Ok(())
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn fast_routes_take_its_memory_blocking_and_queued() -> Outcome {
        let theirs = CudaContext::new(0)?.new_stream()?;
        let ours = Stream::from_cudarc(&theirs)?;
        let ctx = ours.context();
        let numbers = Vec::from_iter(0..LENGTH as u32);
        let mut all = theirs.alloc_zeros::<u32>(LENGTH)?;
        let mut evens = theirs.alloc_zeros::<u32>(LENGTH / 2)?;
        ctx.copy(&numbers, &mut ctx.borrow_cudarc_mut(&mut all)?)?;
        let source = ctx.borrow_cudarc(&all)?;
        let column = View::pitched(&source, (1, LENGTH / 2), 8)?;
        ours.copy(column, &mut ctx.borrow_cudarc_mut(&mut evens)?)?;
        let mut seen = vec![0; LENGTH / 2];
        ctx.copy(&ctx.borrow_cudarc(&evens)?, &mut seen)?;
        assert!(seen.iter().eq(numbers.iter().step_by(2)) && theirs.clone_dtoh(&evens)? == seen);
        Ok(())
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn its_memory_is_transposed_and_filled_in_order_with_its_own_work() -> Outcome {
        const SIDE: usize = 1 << 10;
        let theirs = CudaContext::new(0)?.new_stream()?;
        let ours = Stream::from_cudarc(&theirs.context().new_stream()?)?;
        let ctx = ours.context();
        let numbers = Vec::from_iter(0..(SIDE * SIDE) as u64);
        let mut turned = theirs.alloc_zeros::<u64>(SIDE * SIDE)?;
        let mut matrix = theirs.clone_htod(&numbers)?;
        {
            let src = ctx.borrow_cudarc(&matrix)?;
            let mut dst = ctx.borrow_cudarc_mut(&mut turned)?;
            ours.copy(Strided::packed(&src, [SIDE; 2])?.permute([1, 0])?, &mut dst)?;
            ours.fill(StridedMut::new(&mut dst, 0, [SIDE], [SIDE as isize + 1])?, 1 << 40)?;
        }
        theirs.memset_zeros(&mut matrix)?;
        let expected = |(y, x)| if x == y { 1 << 40 } else { numbers[x * SIDE + y] };
        let places = (0..SIDE * SIDE).map(|n| (n / SIDE, n % SIDE));
        let seen = theirs.clone_dtoh(&turned)?;
        assert_eq!(places.zip(seen).find(|&(place, seen)| seen != expected(place)), None);
        Ok(())
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_tensor_map_on_its_memory_reaches_its_launch() -> Outcome {
        let gpu = CudaContext::new(0)?;
        let theirs = gpu.default_stream();
        let ours = Stream::from_cudarc(&theirs)?;
        let load =
            gpu.load_module(include_str!("../examples/kernels/tma.ptx").into())?.load_function("load_box")?;
        let slice = theirs.clone_htod(&(0..64_u32).collect::<Vec<_>>())?;
        let mut tile = ours.context().buffer::<u32>(8)?;
        let matrix = ours.context().borrow_cudarc(&slice)?;
        let map = ours.context().tensor_map(Tiling::new([4, 2]).for_load(View::packed(&matrix, (8, 8))?)?)?;
        let held = (ours.hold(&map)?, ours.hold(&mut tile)?);
        let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 32 };
        let request: [u32; 13] = bytemuck::cast(crate::tma::Request::new(map.box_layout(), &[4, 1], &[]));
        // SAFETY: the kernel takes a map, a request and a tile of the size that it names.
        unsafe { theirs.launch_builder(&load).arg(&held.0).arg(&request).arg(&held.1).launch(config)? };
        drop(held);
        assert_eq!(ours.context().download(&tile)?, [12, 13, 14, 15, 20, 21, 22, 23]);
        assert_eq!(map.into_static().unwrap_err(), Error::NotOwned);
        Ok(())
    }
}
