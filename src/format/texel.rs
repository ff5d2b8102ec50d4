//! The Rust types that arrays and textures hold.

use bytemuck::{Pod, Zeroable};

use super::Scalar;

/// The bits of an IEEE half-precision number, for programs that do not use the `half` crate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The bits of a bfloat16 number, for programs that do not use the `half` crate.
/// Tensor maps take it; arrays have no such format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bf16(pub u16);

macro_rules! byte_floats {
    ($($name:ident: $bits:literal;)*) => {$(
        #[doc = concat!("The bits of an 8-bit float with ", $bits, ".")]
        ///
        /// Tensor maps move it as a byte, so they fill with zero and never with NaN. Arrays have no such format.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub u8);
    )*};
}

byte_floats! {
    F8E4M3: "4 bits of exponent and 3 of mantissa";
    F8E5M2: "5 bits of exponent and 2 of mantissa";
    F8E8M0: "only an exponent, as block scales are";
}

/// A number that can be one channel of a texel.
pub trait Channel: Pod + crate::sealed::Sealed {
    /// The number's type.
    const SCALAR: Scalar;
}

/// A type that an array or a texture can hold: a [`Channel`], or an array of 1, 2 or 4 of them.
///
/// To use a pixel struct of your own, [`cast`](crate::View::cast) its view.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a texel type",
    note = "a texel has 1, 2 or 4 channels of u8, u16, u32, i8, i16, i32, f16 or f32; for RGB, use 4 channels"
)]
pub trait Texel: Pod + crate::sealed::Sealed {
    /// The type of each channel.
    const SCALAR: Scalar;
    /// The number of channels.
    const CHANNELS: u32;
}

macro_rules! channels {
    ($($(#[$meta:meta])* $type:ty = $scalar:ident,)*) => {$(
        $(#[$meta])*
        const _: () = {
            impl crate::sealed::Sealed for $type {}

            impl Channel for $type {
                const SCALAR: Scalar = Scalar::$scalar;
            }

            impl Texel for $type {
                const SCALAR: Scalar = Scalar::$scalar;
                const CHANNELS: u32 = 1;
            }
        };
    )*};
}

channels! {
    u8 = U8,
    u16 = U16,
    u32 = U32,
    i8 = I8,
    i16 = I16,
    i32 = I32,
    F16 = F16,
    f32 = F32,
}

impl<C: Channel, const N: usize> crate::sealed::Sealed for [C; N] {}

macro_rules! vectors {
    ($($channels:literal)*) => {$(
        impl<C: Channel> Texel for [C; $channels] {
            const SCALAR: Scalar = C::SCALAR;
            const CHANNELS: u32 = $channels;
        }
    )*};
}

vectors!(1 2 4);
