//! Hands a transposed tensor out through DLPack, takes it back in, and changes it in place. No copy is made of it.

mod common;

use cuda_params::interop::dlpack::Tensor;
use cuda_params::space::Device;
use cuda_params::{Error, Strided};

const ROWS: usize = 300;
const COLUMNS: usize = 500;

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let stream = ctx.stream()?;
    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|index| index as f32).collect();
    let matrix = ctx.upload(&values)?;
    let address = matrix.device_ptr();

    // A framework would get this pointer in a capsule.
    let transposed = Tensor::from_buffer_with(matrix, |all| all.reshape([ROWS, COLUMNS])?.permute([1, 0]))?;
    let managed = transposed.into_versioned(Some(&stream))?;

    // SAFETY: the tensor is valid, and has been handed over.
    let mut tensor = unsafe { Tensor::from_versioned(&ctx, managed, Some(&stream))? };
    let view = tensor.view::<f32, Device>()?;
    assert_eq!((view.shape(), view.device_ptr()), (&[COLUMNS, ROWS][..], address));
    let mut seen = vec![0.0; ROWS * COLUMNS];
    ctx.copy(view, &mut seen)?;
    assert!(
        seen.iter().enumerate().all(|(index, value)| *value == values[index % ROWS * COLUMNS + index / ROWS])
    );

    ctx.copy(Strided::packed(&values, [COLUMNS, ROWS])?, tensor.view_mut::<f32, Device>()?)?;
    ctx.copy(tensor.view::<f32, Device>()?, &mut seen)?;
    assert_eq!(seen, values);
    println!("{tensor:?} went out and came back");
    Ok(())
}
