//! A program that knows the crate only as a dependency.

use cuda_params::{Context, Error, View};

fn main() -> Result<(), Error> {
    let ctx = Context::host()?;
    let mut tile = ctx.pitched::<u8>((2, 2))?;
    ctx.copy(View::packed(&[1, 2, 3, 4, 5, 6], (3, 2))?.crop((1, 0), (2, 2))?, &mut tile)?;
    assert_eq!(ctx.download(&tile)?, [2, 3, 5, 6]);
    println!("the outside program ran");
    Ok(())
}
