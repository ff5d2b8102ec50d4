// Layouts that agree with "types.h". Written by `layout-tests --write`; do not edit.
// Use it with `include!` in the module `crate::gpu`.

const _: () = assert!(::core::mem::size_of::<Packed>() == 5, "Packed must be 5 B long, as in the header");
const _: () = assert!(::core::mem::align_of::<Packed>() == 1, "Packed must be aligned to 1, as in the header");
const _: () = assert!(::core::mem::offset_of!(Packed, tag) == 0, "Packed.tag must be at offset 0, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Packed| ::core::ptr::addr_of!(it.tag)) } == 1, "Packed.tag must be 1 B long, as in the header");
const _: () = assert!(::core::mem::offset_of!(Packed, value) == 1, "Packed.value must be at offset 1, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Packed| ::core::ptr::addr_of!(it.value)) } == 4, "Packed.value must be 4 B long, as in the header");

const _: () = assert!(::core::mem::size_of::<Params>() == 24, "Params must be 24 B long, as in the header");
const _: () = assert!(::core::mem::align_of::<Params>() == 8, "Params must be aligned to 8, as in the header");
const _: () = assert!(::core::mem::offset_of!(Params, simple) == 0, "Params.simple must be at offset 0, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Params| ::core::ptr::addr_of!(it.simple)) } == 8, "Params.simple must be 8 B long, as in the header");
const _: () = assert!(::core::mem::offset_of!(Params, width) == 8, "Params.width must be at offset 8, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Params| ::core::ptr::addr_of!(it.width)) } == 4, "Params.width must be 4 B long, as in the header");
const _: () = assert!(::core::mem::offset_of!(Params, height) == 12, "Params.height must be at offset 12, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Params| ::core::ptr::addr_of!(it.height)) } == 4, "Params.height must be 4 B long, as in the header");
const _: () = assert!(::core::mem::offset_of!(Params, r#type) == 16, "Params.type must be at offset 16, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &Params| ::core::ptr::addr_of!(it.r#type)) } == 4, "Params.type must be 4 B long, as in the header");

const _: () = assert!(::core::mem::size_of::<Value>() == 4, "Value must be 4 B long, as in the header");
const _: () = assert!(::core::mem::align_of::<Value>() == 4, "Value must be aligned to 4, as in the header");
const _: () = assert!(::core::mem::offset_of!(Value, count) == 0, "Value.count must be at offset 0, as in the header");
const _: () = assert!(::core::mem::offset_of!(Value, scale) == 0, "Value.scale must be at offset 0, as in the header");

const _: () = assert!(::core::mem::size_of::<inner::Pair>() == 8, "Pair must be 8 B long, as in the header");
const _: () = assert!(::core::mem::align_of::<inner::Pair>() == 4, "Pair must be aligned to 4, as in the header");
const _: () = assert!(::core::mem::offset_of!(inner::Pair, 0) == 0, "Pair.0 must be at offset 0, as in the header");
const _: () = assert!({ const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() } size(|it: &inner::Pair| ::core::ptr::addr_of!(it.0)) } == 4, "Pair.0 must be 4 B long, as in the header");
// Pair.1 is private to its module, so it cannot be asserted here.
