//! Exchanges the six halo faces of one periodic volume, in place.

mod common;

use cuda_params::{Axis, Error, Origin};

const SIDE: usize = 34;

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let cells: Vec<u32> = (0..SIDE.pow(3) as u32).collect();
    let mut volume = ctx.pitched::<u32>((SIDE, SIDE, SIDE))?;
    ctx.copy(&cells, &mut volume)?;

    for axis in Axis::ALL {
        let face = volume.extent().with(axis, 1);
        let at = |index| Origin::default().with(axis, index);
        ctx.copy_within(&mut volume, at(SIDE - 2), at(0), face)?;
        ctx.copy_within(&mut volume, at(1), at(SIDE - 1), face)?;
    }

    let inside = |index: usize| (index % SIDE + SIDE - 3) % (SIDE - 2) + 1;
    for (index, cell) in ctx.download(&volume)?.into_iter().enumerate() {
        assert_eq!(
            cell,
            cells[(inside(index / SIDE / SIDE) * SIDE + inside(index / SIDE)) * SIDE + inside(index)]
        );
    }
    println!("every halo cell holds its periodic neighbour");
    Ok(())
}
