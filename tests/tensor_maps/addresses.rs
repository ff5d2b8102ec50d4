//! A map at another address is the map that would be made there.

use cuda_params::*;

use crate::common::{Outcome, context, rule};

#[test]
fn a_view_of_the_same_layout_or_flat_memory_takes_the_map() -> Outcome {
    let ctx = context();
    let tiling = Tiling::new([8, 4]);
    let first = ctx.pitched::<f32>((20, 6))?;
    let second = ctx.pitched::<f32>((20, 6))?;
    let map = first.load_map(tiling)?;
    assert_eq!(map.with_address(&second)?.as_raw(), second.load_map(tiling)?.as_raw());
    assert_ne!(map.as_raw(), second.load_map(tiling)?.as_raw());

    let span = first.layout().span_bytes();
    let flat = ctx.buffer::<u8>(span + 16)?;
    map.with_address(flat.view().crop(16, span)?)?;
    assert_eq!(rule(map.with_address(flat.view().crop(0, span - 1)?)), Rule::BufferTooShort);
    assert_eq!(rule(map.with_address(flat.view().crop(8, span)?)), Rule::TensorAlignment);
    assert_eq!(rule(map.with_address(second.view().crop(0, (20, 5))?)), Rule::TensorNewAddress);
    assert_eq!(rule(map.with_address(&ctx.buffer::<f32>((20, 6))?)), Rule::TensorNewAddress);
    assert_eq!(rule(map.with_address(&ctx.buffer::<f32>((2000, 6))?)), Rule::TensorNewAddress);
    first
        .context()
        .buffer::<f32>(64)?
        .load_map(tiling.shape([8, 8], [4, 32]))?
        .with_address(&ctx.buffer::<f32>((4, 16))?)?;
    Ok(())
}

#[test]
fn an_im2col_map_moves_too_and_keeps_its_new_memory_alive() -> Outcome {
    let ctx = context();
    let convolution = Im2col::new([3]).padding([1]);
    let first = ctx.buffer::<f32>((8, 10, 2))?;
    let second = ctx.buffer::<f32>((8, 10, 2))?;
    let expected = *ctx.im2col_map(convolution.for_load(&second)?)?.as_raw();
    let moved = ctx.im2col_map(convolution.for_load(&first)?)?.with_address(&second)?.into_static()?;
    let address = second.device_ptr();
    drop((first, second));
    assert_eq!(moved.as_raw(), &expected);
    assert_ne!(ctx.buffer::<f32>((8, 10, 2))?.device_ptr(), address);
    Ok(())
}

#[test]
fn a_store_map_moves_only_where_it_may_write_whole_pieces() -> Outcome {
    let ctx = context();
    let mut ragged = ctx.pitched::<u16>((25, 4))?;
    let mut wider = ctx.pitched::<u16>((32, 4))?;
    let map = ragged.store_map(Tiling::new([32, 4]))?;
    assert_eq!(rule(map.with_address(wider.view_mut().crop(0, (25, 4))?)), Rule::TensorStoreTail);
    let span = ragged.layout().span_bytes();
    assert_eq!(rule(map.with_address(&mut ctx.buffer::<u8>(span)?)), Rule::TensorStoreTail);
    map.with_address(&mut ctx.buffer::<u8>(span + 14)?)?;
    Ok(())
}

#[test]
fn memory_of_another_context_is_refused() -> Outcome {
    let ctx = context();
    let other = Context::create(&ctx.device(), raw::ContextFlags::empty())?;
    let map = ctx.buffer::<u8>(64)?.load_map(Tiling::new([16]))?;
    assert!(matches!(map.with_address(&other.buffer::<u8>(64)?), Err(Error::WrongContext(_))));
    Ok(())
}
