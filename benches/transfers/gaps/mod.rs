//! The copies and the conditions in which the copier gains least. Each part prints a table.

mod busy;
mod routes;
mod tiles;

use cuda_params::Pitched;
use cuda_params::copier::Copier;

use crate::common::Outcome;
use crate::common::memory::Memory;
use crate::shape::Shape;

const MIB: usize = 1 << 20;
const LARGEST_BYTES: usize = 64 * MIB;
const PAGEABLE_ROUTES: [&str; 2] = ["h2d", "d2h"];

fn contiguous(bytes: usize) -> Outcome<Shape> {
    Ok(Shape { name: "contiguous".into(), layout: Pitched::packed(1, bytes)?, offset: 0 })
}

pub fn measure(copier: &mut Copier) -> Outcome {
    let mut memory = Memory::new(copier.context(), LARGEST_BYTES, LARGEST_BYTES)?;
    routes::automatic_and_forced(&mut memory, copier)?;
    tiles::small(&mut memory, copier)?;
    tiles::gather_and_scatter(&mut memory, copier)?;
    busy::with_every_core_taken(&mut memory, copier)?;
    busy::cores_kept(&mut memory, copier)
}
