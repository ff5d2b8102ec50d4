//! Copies within host memory, and the threads that share them. Nothing here calls the driver.

mod cache;
mod pace;
mod pool;
mod rows;
mod shuffle;

pub(crate) use pool::{Pieces, Pool};
pub(crate) use shuffle::{Shuffle, Shuffles, cost};
