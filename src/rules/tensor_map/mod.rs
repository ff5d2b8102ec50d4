//! The rules of tensor maps, and the model of what a kernel moves through one.

mod any_map;
mod check;
mod direction;
mod layout;
mod units;

pub(crate) use any_map::AnyMap;
pub use layout::{BoxElement, BoxLayout};

use super::{Found, Limits, Rules, check_by_rules};
use crate::raw::{TensorMapIm2colArgs, TensorMapIm2colWideArgs, TensorMapTiledArgs};
use crate::violation::Violation;

macro_rules! arguments {
    ($($type:ty),*) => {$(
        check_by_rules!($type);

        impl Rules for $type {
            fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
                AnyMap::from(*self).apply(limits, found)
            }
        }

        impl $type {
            /// The further rules of a map that a kernel loads through.
            ///
            /// # Errors
            /// [`Rule::TensorDirection`](crate::Rule::TensorDirection).
            pub fn check_load(&self) -> Result<(), Violation> {
                AnyMap::from(*self).check_load()
            }

            /// The further rules of a map that a kernel stores through.
            ///
            /// # Errors
            /// [`Rule::TensorDirection`](crate::Rule::TensorDirection),
            /// [`Rule::TensorStoreTail`](crate::Rule::TensorStoreTail) and
            /// [`Rule::TensorOverlap`](crate::Rule::TensorOverlap).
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
