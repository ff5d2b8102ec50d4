use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

/// Where the random tensors lie.
pub(crate) const BASES: [usize; 2] = [1 << 30, 1 << 40];

/// A tensor of `shape` whose axes are shuffled, flipped and spaced out at random, and its first address.
fn tensor(rng: &mut Rng, element: usize, shape: &[usize], side: Side) -> (usize, Axes) {
    let mut order = Vec::from_iter(0..shape.len());
    let mut strides = vec![0; shape.len()];
    let mut span = 1;
    if rng.bool() {
        rng.shuffle(&mut order);
    }
    for axis in order.into_iter().rev() {
        let stride = match rng.u8(..16) {
            0 | 1 if side == Side::Source => rng.isize(0..2),
            2 => span * 2,
            3 => span + rng.isize(1..40),
            _ => span,
        };
        span = span.max(stride * shape[axis].cast_signed());
        strides[axis] = if rng.u8(..6) == 0 { -stride } else { stride };
    }
    let offset = if rng.u8(..3) == 0 { rng.usize(..16) } else { 0 };
    (BASES[side as usize] + offset, Axes::new(element, shape, &strides).unwrap())
}

/// The address of each byte of each element, in row-major order.
fn addresses((base, axes): &(usize, Axes)) -> Vec<usize> {
    let bytes = (axes.element_bytes(), 1);
    axes.long_axes().chain([bytes]).fold(vec![*base], |starts, (length, stride)| {
        let along =
            |start: usize| (0..length.cast_signed()).map(move |i| start.wrapping_add_signed(i * stride));
        starts.into_iter().flat_map(along).collect()
    })
}

/// A copy of up to about `most` elements, and the source of each byte that it writes.
pub(crate) fn random_copy(rng: &mut Rng, most: usize) -> (Mapping, BTreeMap<usize, usize>) {
    let element = *rng.choice(&[1, 1, 2, 3, 4, 8, 12, 16, 32]).unwrap();
    let mut shape = Vec::new();
    let mut room = most;
    let most_axes = [8, MOST_AXES][usize::from(rng.u8(..8) == 0)];
    for _ in 0..rng.usize(0..=most_axes) {
        let length = [rng.usize(1..5), rng.usize(1..600), 1 << rng.u8(..9)][rng.usize(..3)].min(room);
        room /= length;
        shape.push(length);
    }
    rng.shuffle(&mut shape);
    let [src, dst] = [Side::Source, Side::Destination].map(|side| tensor(rng, element, &shape, side));
    let expected = addresses(&dst).into_iter().zip(addresses(&src)).collect();
    (Mapping::new([src.0, dst.0], &src.1, &dst.1), expected)
}

/// The destination and the source of each byte, sorted.
fn moves<'a>(parts: impl IntoIterator<Item = &'a Mapping>) -> Vec<(usize, usize)> {
    let runs =
        parts.into_iter().flat_map(|part| part.starts_without([]).map(|starts| (starts, part.run_bytes)));
    let mut moves: Vec<_> =
        runs.flat_map(|([src, dst], bytes)| (0..bytes).map(move |byte| (dst + byte, src + byte))).collect();
    moves.sort_unstable();
    moves
}

fn box_moves([src, dst]: [usize; 2], [from, to]: [Pitched; 2]) -> impl Iterator<Item = (usize, usize)> {
    addresses(&(dst, Axes::of_box(&to))).into_iter().zip(addresses(&(src, Axes::of_box(&from))))
}

#[test]
fn every_form_of_a_copy_moves_the_same_bytes() {
    let mut rng = Rng::with_seed(13);
    let mut blocks = 0;
    for _ in 0..1500 {
        let (mapping, expected) = random_copy(&mut rng, 100);
        let listed = Vec::from_iter(expected.clone());
        assert_eq!(moves([&mapping]), listed);
        assert!(mapping.starts_without([]).eq((0..mapping.run_count()).map(|run| mapping.starts_of(run))));
        let along = [0, 1].map(|first| Some(first + rng.usize(..2) * 2).filter(|&axis| axis < mapping.rank));
        if let Some(layouts) = mapping.boxes(along) {
            let starts = mapping.starts_without(along);
            assert_eq!(BTreeMap::from_iter(starts.flat_map(|starts| box_moves(starts, layouts))), expected);
            blocks += usize::from(along != [None; 2]);
        }
        for side in [Side::Source, Side::Destination] {
            let (lowest, cover) = mapping.cover(side);
            let offsets = listed.iter().map(|&(dst, src)| [src, dst][side as usize] - lowest);
            assert!(offsets.clone().all(|offset| offset % cover.pitch_bytes() < cover.row_bytes()));
            assert_eq!((offsets.clone().min(), offsets.max()), (Some(0), Some(cover.span_bytes() - 1)));

            let most = rng.usize(1..300);
            let chunks = Vec::from_iter(mapping.in_order_of(side).chunks(side, |done| most + done % 7));
            assert_eq!(moves(&chunks), listed);
            for chunk in chunks {
                let [first, second] = chunk.by_way_of(side, 0).map(|step| moves([&step]));
                assert!(first.iter().map(|moved| moved.0).eq(0..chunk.bytes(side)) && first.len() < most + 7);
                assert!(second.iter().map(|&(dst, middle)| (dst, first[middle].1)).eq(moves([&chunk])));
            }
        }
    }
    assert!((100..1400).contains(&blocks), "{blocks}");
}

#[test]
fn axes_are_dropped_sorted_and_merged_and_the_element_is_widened() {
    let packed = Axes::packed(4, &[2, 1, 3, 4, 5]).unwrap();
    let turned = packed.permute(&[4, 0, 2, 1, 3]).unwrap().flip(1).unwrap().1;
    let same = Mapping::new(BASES, &turned, &turned);
    assert_eq!((same.run_bytes, same.axes()), (480, &[][..]));
    let transposed = Mapping::new(
        BASES,
        &packed.permute(&[3, 0, 1, 2, 4]).unwrap(),
        &Axes::packed(4, &[4, 2, 3, 5]).unwrap(),
    );
    let axes = [CopyAxis { length: 6, strides: [80, 20] }, CopyAxis { length: 4, strides: [20, 120] }];
    assert_eq!((transposed.run_bytes, transposed.axes()), (20, &axes[..]));
}
