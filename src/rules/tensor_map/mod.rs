//! The rules of tensor maps, and the model of what a kernel moves through one.

mod any_map;
mod check;
mod direction;
mod layout;
mod units;

pub(crate) use any_map::AnyMap;
pub use layout::{BoxElement, BoxLayout};

use super::{Check, Limits};
use crate::raw::{TensorMapIm2colArgs, TensorMapIm2colWideArgs, TensorMapTiledArgs};
use crate::violation::Violation;

macro_rules! arguments {
    ($($type:ty),*) => {$(
        impl Check for $type {
            fn check(&self, limits: &Limits) -> Result<(), Violation> {
                AnyMap::from(*self).check(limits)
            }
        }

        impl $type {
            /// The further rules of a map that a kernel loads through.
            pub fn check_load(&self) -> Result<(), Violation> {
                AnyMap::from(*self).check_load()
            }

            /// The further rules of a map that a kernel stores through.
            pub fn check_store(&self) -> Result<(), Violation> {
                let map = AnyMap::from(*self);
                map.check_whole_pieces().and_then(|()| map.check_store())
            }

            /// What a kernel moves through the map.
            ///
            /// # Errors
            /// If the arguments break a rule that holds on every device.
            pub fn box_layout(&self) -> Result<BoxLayout, Violation> {
                BoxLayout::new((*self).into())
            }
        }
    )*};
}

arguments!(TensorMapTiledArgs, TensorMapIm2colArgs, TensorMapIm2colWideArgs);
