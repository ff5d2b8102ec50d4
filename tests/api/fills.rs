//! Fills write their box and nothing else, and new memory is zeroed.

use bytemuck::Pod;
use cuda_params::*;

use crate::common::{Outcome, context, random};
use crate::copies::{random_box, reference};
use crate::rule;

fn check<T: Pod + PartialEq + std::fmt::Debug>(value: T) -> Outcome {
    let ctx = context();
    let mut rng = fastrand::Rng::with_seed(8);
    for size in [(33, 1, 1), (7, 5, 1), (3, 2, 4)].map(Extent::from) {
        for mut buffer in [ctx.buffer(size)?, ctx.pitched(size)?] {
            for round in 0..30 {
                let mut expected = random::<T>(size.count()?, round);
                let (at, _, extent) = random_box(&mut rng, size);
                ctx.copy(&expected, &mut buffer)?;
                reference(&vec![value; expected.len()], &mut expected, size, at, at, extent);
                let part = buffer.view_mut().crop(at, extent)?;
                match round % 3 {
                    0 => ctx.fill(part, value)?,
                    1 => ctx.stream()?.fill(part, value)?,
                    _ => {
                        let mut graph = ctx.graph();
                        graph.fill(part, value)?;
                        graph.build()?.launch(&ctx.stream()?)?;
                    }
                }
                assert_eq!(ctx.download(&buffer)?, expected, "{size} at {at:?}, {extent}");
            }
        }
    }
    Ok(())
}

#[test]
fn values_of_8_16_and_32_bits_fill_any_box() -> Outcome {
    check(0xA7_u8)?;
    check(0xBEEF_u16)?;
    check(0x0102_0304_u32)
}

#[test]
fn larger_values_fill_if_they_repeat() -> Outcome {
    check([5_u8; 3])?;
    check([0x0102_0304_u32; 4])?;
    assert_eq!(rule(Memset::new(&mut context().buffer(4)?, 1.0_f64)), Rule::FillElementSize);
    Ok(())
}

#[test]
fn a_misaligned_view_is_filled_though_the_drivers_block_needs_a_narrower_pattern() -> Outcome {
    let ctx = context();
    let mut bytes = ctx.buffer::<u8>(10)?;
    let layout = Pitched::packed(4, 2)?;
    assert_eq!(rule(Memset::new(ViewMut::with_layout(&mut bytes, 1, layout)?, 1_u32)), Rule::FillAlignment);
    ctx.fill(ViewMut::with_layout(&mut bytes, 1, layout)?, 0x0403_0201_u32)?;
    assert_eq!(ctx.download(&bytes)?, [0, 1, 2, 3, 4, 1, 2, 3, 4, 0]);
    ctx.fill(ViewMut::with_layout(&mut bytes, 1, layout)?, 0x0707_0707_u32)?;
    assert_eq!(ctx.download(&bytes)?, [0, 7, 7, 7, 7, 7, 7, 7, 7, 0]);
    Ok(())
}

#[test]
fn new_memory_is_zeroed_even_where_it_is_reused() -> Outcome {
    let ctx = context();
    let size = (100, 30);
    for _ in 0..3 {
        for mut buffer in [ctx.buffer::<u8>(size)?, ctx.pitched(size)?] {
            assert_eq!(ctx.download(&buffer)?, [0; 3000]);
            ctx.fill(&mut buffer, 0xFF)?;
        }
        let mut pinned = ctx.pinned::<u8>(size)?;
        let mut managed = ctx.managed::<u8>(size)?;
        assert_eq!([pinned.as_slice()?, managed.as_slice()?], [[0; 3000]; 2]);
        pinned.as_mut_slice()?.fill(0xFF);
        managed.as_mut_slice()?.fill(0xFF);
    }
    Ok(())
}
