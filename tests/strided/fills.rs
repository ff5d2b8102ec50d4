//! Any end is filled with any value, and its gaps are left alone.

use bytemuck::Pod;
use cuda_params::Context;
use fastrand::Rng;
use ndarray::ArrayView;

use crate::common::{Outcome, context, cramped, on_gpu, random};
use crate::recipe::{Recipe, Wish, random_shape};
use crate::store::{Memory, Store, assert_same, in_any_space};

#[test]
fn values_that_the_driver_cannot_write_fill_buffers() -> Outcome {
    let context = context();
    let mut numbers = context.buffer::<f64>(1000)?;
    context.fill(&mut numbers, 1.5)?;
    assert_eq!(context.download(&numbers)?, [1.5; 1000]);

    let mut pixels = context.pitched::<[u8; 3]>((5, 3))?;
    context.fill(&mut pixels, [1, 2, 3])?;
    context.stream()?.fill(pixels.view_mut().crop((1, 1), (3, 1))?, [4, 5, 6])?;
    let expected = [&[[1, 2, 3]; 6][..], &[[4, 5, 6]; 3], &[[1, 2, 3]; 6]].concat();
    assert_eq!(context.download(&pixels)?, expected);
    Ok(())
}

fn fills<T: Pod>(context: &Context) -> Outcome {
    const GUARD_BYTES: usize = 256;
    let element_bytes = size_of::<T>();
    let stream = context.stream()?;
    let junk = random::<u8>(1 << 20, 1);
    for (memory, seeds) in [
        (Memory::Device, 0..40),
        (Memory::Managed, 40..45),
        (Memory::Pinned, 45..55),
        (Memory::Pageable, 55..62),
    ] {
        let mut store = Store::new(context, memory, &junk)?;
        let mut expected = junk.clone();
        for seed in seeds {
            let rng = &mut Rng::with_seed(seed + 100 * element_bytes as u64);
            // With no kernels, a fill may take a call for each byte.
            let most_bytes = if on_gpu() && seed % 2 == 0 { 300_000 } else { 5000 };
            let most = rng.usize(..=most_bytes / element_bytes);
            let shape = &random_shape(rng, most);
            let is_flat = seed % 5 == 0;
            let wish = Wish { shape, element_bytes, may_repeat: false, is_flat, is_tight: false };
            let recipe = Recipe::random(rng, wish, &junk[2 * GUARD_BYTES..]);
            // The driver can write a value that repeats after 1, 2 or 4 bytes.
            let period = rng.choice([1, 2, 4, element_bytes, element_bytes, element_bytes]).unwrap();
            let bytes = Vec::from_iter(random::<u8>(period, seed).into_iter().cycle().take(element_bytes));

            let value: T = bytemuck::pod_read_unaligned(&bytes);
            in_any_space!(store.bytes_mut(), |all| {
                let dst = recipe.tensor(all.crop(GUARD_BYTES, recipe.room_bytes)?, |_, _| unreachable!())?;
                if rng.bool() {
                    context.fill(dst, value)
                } else {
                    stream.scope(|scope| scope.fill(dst, value))
                }
            })?;
            let value = ArrayView::from(&bytes);
            let repeated = value.broadcast([shape, &[element_bytes][..]].concat()).unwrap();
            recipe.assign(&mut expected[GUARD_BYTES..], repeated);
            assert_same(&store.read(context)?, &expected, (seed, memory, period, &recipe));
        }
    }
    Ok(())
}

#[test]
fn random_tensors_are_filled() -> Outcome {
    let context = cramped(&context(), None)?;
    // The last is longer than one launch's arguments carry.
    let sizes = [fills::<u8>, fills::<u16>, fills::<[u8; 3]>, fills::<u32>, fills::<u64>, fills::<[u32; 3]>];
    sizes.into_iter().chain([fills::<u128>, fills::<[[u8; 1501]; 3]>]).try_for_each(|fills| fills(&context))
}

#[test]
fn arrays_and_boxes_are_filled() -> Outcome {
    let context = cramped(&context(), None)?;
    let origins = [(90, 3), (0, 0), (7, 60)];
    let mut array = context.array::<[u16; 2]>((100, 70))?;
    let mut pitched = context.pitched::<[u16; 2]>((100, 70))?;
    let mut expected = vec![[1, 2]; 7000];
    for (x, y) in origins {
        (y..y + 10).for_each(|y| expected[y * 100 + x..][..9].fill([3, 4]));
    }
    context.fill(&mut array, [1, 2])?;
    context.fill(&mut pitched, [1, 2])?;
    context.stream()?.fill(array.view_mut().boxes((9, 10), origins)?, [3, 4])?;
    context.fill(pitched.view_mut().boxes((9, 10), origins)?, [3, 4])?;
    assert!(context.download(&array)? == expected && context.download(&pitched)? == expected);
    Ok(())
}
