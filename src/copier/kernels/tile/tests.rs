//! The steps of `copy_tiles`, on addresses in place of bytes.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::geometry::{Axes, random_copy};

const WORD: i64 = WORD_BYTES as i64;

impl Tile {
    fn swizzled(&self, offset: i64) -> usize {
        usize::try_from(offset ^ (offset >> self.swizzle_shift & i64::from(self.swizzle_mask))).unwrap()
    }

    /// The address that each byte of shared memory is loaded from.
    fn load(&self, src: i64, shared_bytes: usize) -> Vec<Option<i64>> {
        let mut shared = vec![None; shared_bytes];
        for mut row in 0..self.src_rows.total * self.row_words.count {
            let offset = i64::from(self.row_words.take_digit(&mut row)) * WORD;
            let [place, start] = self.src_rows.locate(row);
            let (place, lead) = (src % WORD + place, (src % WORD + place) % WORD);
            let from = src + start + offset - lead;
            assert_eq!(from % WORD, 0);
            for byte in (0..WORD).filter(|_| offset < lead + i64::from(self.row_bytes)) {
                let is_inside = (self.src_start..self.src_end).contains(&((from + byte) as u64));
                let cell = &mut shared[self.swizzled(place + offset - lead + byte)];
                assert!(cell.is_none(), "two words share a place");
                *cell = is_inside.then_some(from + byte);
            }
        }
        shared
    }

    /// The source of each byte that is written.
    fn run(&self, shared_bytes: usize) -> BTreeMap<usize, usize> {
        let (mut written, element) = (BTreeMap::new(), i64::from(self.element_bytes));
        let each = self.store_bytes / self.element_bytes;
        assert!(
            [self.src_rows, self.columns, self.dst_rows].iter().all(|table| table.total as usize <= THREADS)
        );
        for block in 0..self.tiles.total {
            let [from, to] = self.tiles.locate(block);
            let (src, dst) = (self.src as i64 + from, self.dst as i64 + to);
            let shared = self.load(src, shared_bytes);
            for store in 0..self.dst_rows.total * self.stores_per_row.count {
                let mut row = store;
                let (column, row) =
                    (self.stores_per_row.take_digit(&mut row) * each, self.dst_rows.locate(row));
                let to = dst + row[1] + self.columns.locate(column)[1];
                assert_eq!(to % i64::from(self.store_bytes), 0);
                for index in 0..each {
                    let place =
                        i64::from(self.origin) + src % WORD + row[0] + self.columns.locate(column + index)[0];
                    assert_eq!(place % element, 0);
                    for byte in 0..element {
                        let from = shared[self.swizzled(place) + byte as usize].unwrap() as usize;
                        let earlier = written.insert((to + i64::from(index) * element + byte) as usize, from);
                        assert!(earlier.is_none_or(|earlier| earlier == from));
                    }
                }
            }
        }
        written
    }

    /// The most different words that the first warp's first read asks of one bank.
    fn bank_conflicts(&self) -> usize {
        let each = self.store_bytes / self.element_bytes;
        let word = |mut row| {
            let column = self.stores_per_row.take_digit(&mut row) * each;
            self.swizzled(
                i64::from(self.origin) + self.dst_rows.locate(row)[0] + self.columns.locate(column)[0],
            ) / BANK_BYTES
        };
        let words = BTreeSet::from_iter((0..32).map(word));
        (0..32).map(|bank| words.iter().filter(|&word| word % 32 == bank).count()).max().unwrap()
    }
}

#[test]
fn tiles_write_each_byte_from_its_source_and_touch_nothing_else() {
    let (mut rng, mut stores, mut of_several_blocks) = (fastrand::Rng::with_seed(5), BTreeSet::new(), 0);
    for round in 0..600 {
        let (mapping, expected) = random_copy(&mut rng, if round % 10 == 0 { 30_000 } else { 600 });
        if let Some((tile, shared_bytes)) = Tile::new(&mapping) {
            assert!(tile.run(shared_bytes) == expected, "{mapping:?}");
            stores.insert((tile.element_bytes as usize, tile.store_bytes as usize));
            of_several_blocks += usize::from(tile.blocks() > 1);
        }
    }
    assert!(WIDE_STORES.iter().all(|store| stores.contains(store)), "{stores:?}");
    assert!(of_several_blocks > 15, "{of_several_blocks}");
}

#[test]
fn dense_copies_get_large_tiles_wide_stores_and_few_bank_conflicts() {
    for element in [1, 2, 4] {
        for shape in [[2048, 1024], [1 << 20, 3], [1 << 20, 4], [3, 1 << 20], [4, 1 << 20]] {
            let turned = Axes::packed(element, &shape).unwrap().permute(&[1, 0]).unwrap();
            let mapping =
                Mapping::new([1 << 30, 1 << 40], &turned, &Axes::packed(element, turned.shape()).unwrap());
            let (tile, _) = Tile::new(&mapping).unwrap();
            let bytes = mapping.bytes(Side::Destination) / tile.blocks();
            assert!(bytes > TILE_BYTES / 2 && tile.store_bytes >= 8, "{element} B, {shape:?}: {tile:?}");
            assert!(
                tile.bank_conflicts() <= 2 * element.max(2),
                "{element} B, {shape:?}: {}",
                tile.bank_conflicts()
            );
        }
    }
}
