//! The layout table: what Rust makes of each C type, as data that a checker can hold against a header.
//!
//! CUDA versions are written as the driver reports them: 12.8 is `12080`.

pub use super::c_type::{CType, Constant, Constants, Field, Kind, Layout, Mirror, OLDEST_VERSION, of};
use super::{
    array, attributes, batch, copy, external, handles, launch, options, result, tensor_map, texture,
};

/// Every mirror in [`raw`](super).
pub fn mirrors() -> impl Iterator<Item = &'static Mirror> {
    [
        copy::MIRRORS,
        array::MIRRORS,
        texture::MIRRORS,
        batch::MIRRORS,
        tensor_map::MIRRORS,
        external::MIRRORS,
        launch::MIRRORS,
    ]
    .into_iter()
    .flatten()
}

/// Every enum, set of flags and named handle in [`raw`](super).
pub fn constants() -> impl Iterator<Item = &'static Constants> {
    let enums = [
        copy::ENUMS,
        array::ENUMS,
        texture::ENUMS,
        batch::ENUMS,
        tensor_map::ENUMS,
        attributes::ENUMS,
        options::ENUMS,
        result::ENUMS,
        external::ENUMS,
    ];
    let flags = [array::FLAGS, texture::FLAGS, batch::FLAGS, options::FLAGS, external::FLAGS];
    enums.into_iter().chain(flags).chain([handles::NAMED]).flatten()
}
