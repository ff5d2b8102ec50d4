use super::*;
use crate::geometry::Axes;

#[test]
fn dense_copies_get_large_tiles_wide_stores_and_few_bank_conflicts() {
    for element in [1, 2, 4] {
        for shape in
            [[4096, 2048], [4099, 2051], [1 << 22, 3], [1 << 22, 4], [3, 1 << 22], [4, (1 << 22) + 1]]
        {
            let turned = Axes::packed(element, &shape).unwrap().permute(&[1, 0]).unwrap();
            let mapping =
                Mapping::new([1 << 30, 1 << 40], &turned, &Axes::packed(element, turned.shape()).unwrap());
            let (tile, _) = Tile::new(&mapping, 132).unwrap();
            let bytes = mapping.bytes(Side::Destination) / tile.tiles.total as usize;
            assert!(
                bytes > 10 << 10 && (tile.joined >= 4 || element == 4),
                "{element} B, {shape:?}: {tile:?}"
            );
            let conflicts = tile.bank_conflicts(&tile.first_reads(0), tile.swizzle_shift);
            assert!(usize::from(conflicts) <= 2 * element.max(2), "{element} B, {shape:?}: {conflicts}");
        }
    }
}
