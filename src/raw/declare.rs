//! The macros that turn one declaration into a type and its rows in the layout table.

/// The version after an `@`, or the oldest supported one.
macro_rules! since {
    () => {
        $crate::raw::c_type::OLDEST_VERSION
    };
    ($version:literal) => {
        $version
    };
}

/// Derives the byte conversions, which fail to compile if the type has an unnamed hole.
macro_rules! plain_data {
    ($item:item) => {
        #[derive(
            Clone,
            Copy,
            Default,
            PartialEq,
            bytemuck::Pod,
            bytemuck::Zeroable,
            zerocopy::FromBytes,
            zerocopy::IntoBytes,
            zerocopy::Immutable,
            zerocopy::KnownLayout,
        )]
        $item
    };
}

/// Structs that are plain data and know their layout, but that the header does not name.
macro_rules! c_structs {
    ($(
        $(#[$meta:meta])*
        struct $name:ident { $($(#[doc = $doc:literal])* $field:ident: $type:ty,)* }
        $(@also $overlay:expr;)*
    )*) => {$(
        $crate::c_struct! {
            #[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
            #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable, zerocopy::KnownLayout)]
            $(#[$meta])*
            pub struct $name {$(
                $(#[doc = $doc])*
                #[doc = concat!("\n\n`", stringify!($field), "` of `", stringify!($name), "`.")]
                pub $field: $type,
            )*}
            $(@also $overlay;)*
        }
    )*};
}

/// Mirrors of the header's structs, listed in the module's `MIRRORS`.
///
/// `also arm: Type = field @ version;` after a struct declares an arm of an anonymous union that later
/// headers lay over `field`.
macro_rules! mirrors {
    ($(
        $(#[$meta:meta])*
        struct $name:ident $(@ $since:literal)? { $($fields:tt)* }
        $(also $arm:ident: $type:ty = $over:ident @ $arm_since:literal;)*
    )*) => {
        c_structs! {$(
            $(#[$meta])*
            struct $name { $($fields)* }
            $(@also super::c_type::Field {
                since: Some($arm_since),
                ..super::c_type::Field::of::<$type>(stringify!($arm), memoffset::offset_of!($name, $over))
            };)*
        )*}

        pub(super) const MIRRORS: &[super::c_type::Mirror] = &[$(super::c_type::Mirror {
            layout: <$name as super::c_type::CType>::LAYOUT,
            since: since!($($since)?),
        },)*];
    };
}

/// A union, stored as whole words so that every byte is initialised whichever arm was written.
macro_rules! c_union {
    ($(#[$meta:meta])* union $name:ident([$word:ty; $words:literal]) { $($arm:ident: $type:ty,)* }) => {
        plain_data! {
            $(#[$meta])*
            ///
            /// `From` an arm makes one, with the bytes after that arm zeroed.
            #[derive(Debug, Eq, Hash)]
            #[repr(transparent)]
            pub struct $name([$word; $words]);
        }

        impl super::c_type::CType for $name {
            const LAYOUT: super::c_type::Layout = super::c_type::Layout::of::<Self>(
                "",
                super::c_type::Kind::Union(&[$(super::c_type::Field::of::<$type>(stringify!($arm), 0),)*]),
            );
        }

        $(
            static_assertions::const_assert!(size_of::<$type>() <= size_of::<$name>());

            impl $name {
                #[doc = concat!("The union read as its `", stringify!($arm), "` arm, whatever the tag says.")]
                #[inline]
                pub fn $arm(&self) -> $type {
                    let bytes = zerocopy::IntoBytes::as_bytes(self);
                    let mut arm = <$type>::default();
                    zerocopy::IntoBytes::as_mut_bytes(&mut arm).copy_from_slice(&bytes[..size_of::<$type>()]);
                    arm
                }
            }

            impl From<$type> for $name {
                #[inline]
                fn from(arm: $type) -> Self {
                    let mut union = Self::default();
                    zerocopy::IntoBytes::as_mut_bytes(&mut union)[..size_of::<$type>()]
                        .copy_from_slice(zerocopy::IntoBytes::as_bytes(&arm));
                    union
                }
            }
        )*
    };
}

/// C enums as open integers with constants, listed in the module's `ENUMS`.
///
/// The module's `export_enums!` re-exports each of them and their constants by name.
macro_rules! c_enums {
    ($(
        $(#[$meta:meta])*
        enum $name:ident { $($constant:ident = $value:literal $(@ $since:literal)?,)* }
    )*) => {
        $(
            plain_data! {
                $(#[$meta])*
                #[derive(Eq, Hash)]
                #[repr(transparent)]
                pub struct $name(pub u32);
            }

            $(
                #[doc = concat!("A [`", stringify!($name), "`].")]
                pub const $constant: $name = $name($value);
            )*

            impl $name {
                /// Every value that the crate has a name for.
                pub const CONSTANTS: &[super::c_type::Constant] = &[$(super::c_type::Constant {
                    name: stringify!($constant),
                    value: $value,
                    since: since!($($since)?),
                },)*];

                /// This value's name and first version, if the crate knows it.
                pub fn constant(self) -> Option<&'static super::c_type::Constant> {
                    Self::CONSTANTS.iter().find(|constant| constant.value == self.0)
                }
            }

            impl core::fmt::Debug for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    match self.constant() {
                        Some(constant) => f.write_str(constant.name),
                        None => write!(f, "{}({})", stringify!($name), self.0),
                    }
                }
            }

            impl super::c_type::CType for $name {
                const LAYOUT: super::c_type::Layout =
                    super::c_type::Layout::of::<Self>(stringify!($name), super::c_type::Kind::Enum);
            }
        )*

        pub(super) const ENUMS: &[super::c_type::Constants] = &[$(super::c_type::Constants {
            type_name: stringify!($name),
            flag_prefix: None,
            values: $name::CONSTANTS,
        },)*];

        macro_rules! export_enums {
            ($module:ident) => {
                pub use $module::{$($name, $($constant,)*)*};
            };
        }
        pub(super) use export_enums;
    };
}

/// Sets of flags held in an `unsigned int`, listed in the module's `FLAGS`.
macro_rules! c_flags {
    ($(
        $(#[$meta:meta])*
        flags $name:ident($prefix:literal) { $($flag:ident = $value:literal $(@ $since:literal)?,)* }
    )*) => {
        $(
            plain_data! {
                $(#[$meta])*
                #[derive(Eq, Hash)]
                #[repr(transparent)]
                pub struct $name(u32);
            }

            bitflags::bitflags! {
                impl $name: u32 {$(
                    #[doc = concat!("`", $prefix, stringify!($flag), "`.")]
                    const $flag = $value;
                )*}
            }

            impl core::fmt::Debug for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    if self.is_empty() { f.write_str("0") } else { bitflags::parser::to_writer(self, f) }
                }
            }

            impl super::c_type::CType for $name {
                const LAYOUT: super::c_type::Layout =
                    super::c_type::Layout { flag_prefix: Some($prefix), ..<u32 as super::c_type::CType>::LAYOUT };
            }
        )*

        pub(super) const FLAGS: &[super::c_type::Constants] = &[$(super::c_type::Constants {
            type_name: stringify!($name),
            flag_prefix: Some($prefix),
            values: &[$(super::c_type::Constant {
                name: concat!($prefix, stringify!($flag)),
                value: $value,
                since: since!($($since)?),
            },)*],
        },)*];
    };
}

/// One block's numbers from the C compiler, as a module of constants that the mirror is held to.
macro_rules! measured {
    ($block:ident, size $size:literal, align $align:literal { $($fields:tt)* }) => {
        #[doc = concat!("The layout of [`", stringify!($block), "`](struct@crate::raw::", stringify!($block), ").")]
        pub mod $block {
            /// Size in bytes.
            pub const SIZE: usize = $size;
            /// Alignment in bytes.
            pub const ALIGN: usize = $align;

            static_assertions::const_assert_eq!(size_of::<crate::raw::$block>(), SIZE);
            static_assertions::const_assert_eq!(align_of::<crate::raw::$block>(), ALIGN);

            measured!(@fields $block [] $($fields)*);
        }
    };
    (@fields $block:ident $path:tt $($field:ident: $offset:literal $({ $($inner:tt)* })?,)*) => {
        $(measured!(@field $block $path $field $offset $({ $($inner)* })?);)*
    };
    (@field $block:ident [$($outer:ident)*] $field:ident $offset:literal) => {
        /// The field's offset from the start of the block, in bytes.
        pub const $field: usize = $offset;

        const _: () = assert!(
            matches!(
                <crate::raw::$block as crate::raw::c_type::CType>::LAYOUT
                    .offset_of(&[$(stringify!($outer),)* stringify!($field)]),
                Some($offset)
            ),
            concat!(
                stringify!($block), $(".", stringify!($outer),)* ".", stringify!($field),
                " must be at offset ", $offset, ", as in cuda.h"
            )
        );
    };
    (@field $block:ident [$($outer:ident)*] $field:ident $offset:literal { $($inner:tt)* }) => {
        measured!(@field $block [$($outer)*] $field $offset);

        /// What lies inside the field of this name.
        pub mod $field {
            measured!(@fields $block [$($outer)* $field] $($inner)*);
        }
    };
}
