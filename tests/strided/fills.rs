//! The copier fills any view of device memory with any value, and leaves its gaps alone.

use bytemuck::Pod;
use cuda_params::copier::Copier;
use fastrand::Rng;
use ndarray::ArrayView;

use crate::common::{Outcome, context, on_gpu, random};
use crate::recipe::{Recipe, Wish, random_shape};
use crate::store::{Bytes, Memory, Store, assert_same};

#[test]
fn values_that_the_driver_cannot_write_fill_buffers() -> Outcome {
    let context = context();
    let (copier, mut numbers) = (Copier::new(&context)?, context.buffer::<f64>(1000)?);
    copier.fill(&mut numbers, 1.5)?;
    assert_eq!(context.download(&numbers)?, [1.5; 1000]);

    let mut pixels = context.pitched::<[u8; 3]>((5, 3))?;
    copier.fill(&mut pixels, [1, 2, 3])?;
    copier.queue_fill(&context.stream()?, pixels.view_mut().crop((1, 1), (3, 1))?, [4, 5, 6])?;
    let expected = [&[[1, 2, 3]; 6][..], &[[4, 5, 6]; 3], &[[1, 2, 3]; 6]].concat();
    assert_eq!(context.download(&pixels)?, expected);
    Ok(())
}

fn fills<T: Pod>(copier: &Copier) -> Outcome {
    const GUARD_BYTES: usize = 256;
    let (context, element_bytes) = (copier.context(), size_of::<T>());
    let (stream, junk) = (context.stream()?, random::<u8>(1 << 20, 1));
    for (memory, seeds) in [(Memory::Device, 0..40), (Memory::Managed, 40..45)] {
        let (mut store, mut expected) = (Store::new(context, memory, &junk)?, junk.clone());
        for seed in seeds {
            let rng = &mut Rng::with_seed(seed + 100 * element_bytes as u64);
            // With no kernels, a fill may take a call for each byte.
            let most_bytes = if on_gpu() && seed % 2 == 0 { 300_000 } else { 2000 };
            let most = rng.usize(..=most_bytes / element_bytes);
            let (shape, is_flat) = (&random_shape(rng, most), seed % 5 == 0);
            let wish = Wish { shape, element_bytes, may_repeat: false, is_flat, is_tight: false };
            let recipe = Recipe::random(rng, wish, &junk[2 * GUARD_BYTES..]);
            // The driver can write a value that repeats after 1, 2 or 4 bytes.
            let period = rng.choice([1, 2, 4, element_bytes, element_bytes, element_bytes]).unwrap();
            let bytes = Vec::from_iter(random::<u8>(period, seed).into_iter().cycle().take(element_bytes));

            let Bytes::Device(all) = store.bytes_mut() else { unreachable!("both kinds are the device's") };
            let dst = recipe.tensor(all.crop(GUARD_BYTES, recipe.room_bytes)?, |_, _| unreachable!())?;
            let value: T = bytemuck::pod_read_unaligned(&bytes);
            if rng.bool() {
                copier.fill(dst, value)?
            } else {
                copier.queue_fill(&stream, dst, value)?
            };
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
    let copier = Copier::builder(&context()).staging_bytes(64 << 10).threads(1).build()?;
    // The last is longer than one launch's arguments carry.
    let sizes = [fills::<u8>, fills::<u16>, fills::<[u8; 3]>, fills::<u32>, fills::<u64>, fills::<[u32; 3]>];
    sizes.into_iter().chain([fills::<u128>, fills::<[u8; 1501]>]).try_for_each(|fills| fills(&copier))
}
