//! Requests for copies.

mod draw;
mod judge;
mod request;

pub use request::{Copy2D, Copy3D, CopyEnd, CopyRequest, Memory};
