//! Scalars, padding and names.

use std::{
    cell::Cell, ffi::c_void, marker::PhantomData, mem::MaybeUninit, num::NonZeroU32, ptr::NonNull,
    sync::atomic::AtomicU32,
};

use cuda_params::raw::{CUdeviceptr, layout};

use super::support::{Project, assert_noted, repr_c};

#[test]
fn an_address_is_an_integer_a_pointer_or_a_newtype() {
    #[repr(transparent)]
    struct Device<T> {
        address: u64,
        element: PhantomData<T>,
    }
    repr_c! { struct Handles<T> { data: T, device: T, texture: T } }
    let project = Project::c(
        "typedef unsigned long long CUdeviceptr, cudaTextureObject_t;
         struct Handles { void *data; CUdeviceptr device; cudaTextureObject_t texture; };",
    );
    project.agrees::<Handles<u64>>("Handles");
    project.agrees::<Handles<usize>>("Handles");
    project.agrees::<Handles<*mut c_void>>("Handles");
    project.agrees::<Handles<CUdeviceptr>>("Handles");
    project.agrees::<Handles<Device<f32>>>("Handles");
    project.agrees::<Handles<Option<NonNull<f32>>>>("Handles");
    project.agrees::<Handles<&f32>>("Handles");
    project.agrees::<u64>("CUdeviceptr");
    project.differs::<Handles<f64>>("Handles", ".data: type is f64 (floating) in Rust, void * (pointer)");
    project.differs::<Handles<u32>>("Handles", ".data: size is 4 in Rust, 8 in the header");
    project.differs::<Handles<[u32; 2]>>("Handles", ".device: type is [u32; 2]");
    project.differs::<Handles<Option<u32>>>("Handles", ".device: type is Option<u32> (enum with data)");
    project.differs::<u32>("CUdeviceptr", "u32: size is 4 in Rust, 8 in the header");
}

#[test]
fn the_standard_wrappers_add_nothing() {
    repr_c! {
        struct Inner { value: u32, scale: f32 }
        struct Wrapped<T> { count: T, inner: MaybeUninit<Inner> }
    }
    let project =
        Project::c("struct Wrapped { unsigned count; struct { unsigned value; float scale; } inner; };");
    project.agrees::<Wrapped<AtomicU32>>("Wrapped");
    project.agrees::<Wrapped<Cell<u32>>>("Wrapped");
    project.agrees::<Wrapped<Option<NonZeroU32>>>("Wrapped");
    project.differs::<Wrapped<Cell<f32>>>("Wrapped", ".count: type is Cell<f32>");
}

#[test]
fn a_sign_is_noted() {
    repr_c! { struct Count { count: u32 } }
    assert_noted(
        &Project::c("struct Count { int count; };").agrees::<Count>("Count"),
        "Count.count is u32 (unsigned)",
    );
    assert!(Project::c("struct Count { unsigned count; };").agrees::<Count>("Count").notes.is_empty());
}

#[test]
fn padding_may_be_named_on_either_side_but_may_hide_no_field() {
    repr_c! {
        struct Explicit { tag: u8, _pad: [u8; 7], data: u64, _pad2: [u8; 4], count: u32 }
        struct Reserved { tag: u8, data: u64, reserved: [u8; 4], count: u32 }
        struct Bare { tag: u8, data: u64, count: u32 }
        struct Extra { tag: u8, mode: u8, data: u64, count: u32 }
    }
    let holes = Project::c("struct S { uint8_t tag; uint64_t data; short reserved[2]; uint32_t count; };");
    holes.agrees::<Explicit>("S");
    holes.agrees::<Reserved>("S");
    holes.differs::<Bare>("S", "Bare.count: offset is 16 in Rust, 20 in the header");

    let named =
        Project::c("struct S { uint8_t tag, _pad0[7]; uint64_t data; uint32_t count, reserved1[1]; };");
    named.agrees::<Bare>("S");
    named.differs::<Extra>("S", "Extra.mode: the field is u8 at offset 1 in Rust, absent in the header");

    let filled = Project::c("struct S { uint8_t tag; uint64_t data; uint8_t mask[4]; uint32_t count; };");
    filled.differs::<Explicit>("S", "Explicit.mask: the field is absent in Rust");
    filled.differs::<Reserved>("S", "Reserved.mask: the field is absent in Rust");
}

#[test]
fn a_field_called_pad_may_be_data() {
    repr_c! {
        struct Convolution<T> { scale: f64, stride: i32, pad: T }
        struct Without { scale: f64, stride: i32 }
        struct Padded { scale: f64, stride: i32, _unused: [u8; 4] }
    }
    let project = Project::c("struct Convolution { double scale; int stride, pad; };");
    project.agrees::<Convolution<i32>>("Convolution");
    project.differs::<Convolution<f32>>("Convolution", ".pad: type is f32");
    project.differs::<Without>("Convolution", "Without.pad: the field is absent in Rust");
    project.agrees::<Padded>("Convolution");
}

#[test]
fn names_match_in_any_spelling_and_catch_swapped_fields() {
    repr_c! {
        struct FrameParams { seq_len_q: i32, seq_len_k: i32, type_: i32 }
        struct Raw { seq_len_q: i32, seq_len_k: i32, r#type: i32 }
        struct Swapped { seq_len_k: i32, seq_len_q: i32, r#type: i32 }
    }
    let project = Project::c("struct frame_params { int seqLenQ, seqLenK, type; };");
    project.agrees::<FrameParams>("FrameParams");
    project.agrees::<Raw>("struct frame_params");
    project.differs::<Swapped>("frame_params", "Swapped.seq_len_k: offset is 0 in Rust, 4 in the header");

    cuda_params::c_struct! { struct FRAME_PARAMS { seq_len_q: i32, seq_len_k: i32, r#type: i32 } }
    project.header().assert_matches(&[layout::of::<FRAME_PARAMS>()]);
}

#[test]
fn the_compilers_own_names_are_no_witness() {
    repr_c! { struct Aligned<T> { __clang_nonce1: i64, __clang_nonce2: T } }
    let project = Project::c("struct Aligned { long long __ll; double __d; };");
    project.agrees::<Aligned<f64>>("Aligned");
    project.differs::<Aligned<u64>>("Aligned", "type is u64");
}

#[test]
fn other_names_are_paired_by_hand() {
    repr_c! { struct Size { w: i32, h: i32 } }
    let project = Project::c("struct extent { int width, height; };");
    project.differs::<Size>("extent", r#"`.pair("Size.w", "width")`"#);
    let paired =
        |w, h| project.header().pair("Size.w", w).pair("Size.h", h).check_type::<Size>("extent").unwrap();
    assert!(paired("width", "height").passes(true));
    assert!(paired("height", "width").to_string().contains("Size.w: offset is 0 in Rust, 4 in the header"));

    cuda_params::c_struct! { struct Box2 { width: i32, height: i32 } }
    project.header().pair("Box2", "extent").assert_matches(&[layout::of::<Box2>()]);
}

#[test]
fn enums_bools_and_callbacks_need_the_right_width() {
    #[repr(C)]
    enum Mode {
        Nearest,
        Linear,
    }
    #[repr(u8)]
    enum Narrow {
        Nearest,
        Linear,
    }
    type Callback = Option<extern "C" fn(i32, *mut c_void) -> f32>;
    repr_c! { struct Options<M, B, F> { mode: M, wrap: B, done: F } }
    let project = Project::c(
        "enum Mode { NEAREST, LINEAR }; struct Options { enum Mode mode; bool wrap; float (*done)(int, void *); };",
    );
    project.agrees::<Options<Mode, bool, Callback>>("Options");
    project.agrees::<Options<u32, u8, usize>>("Options");
    project.agrees::<Mode>("enum Mode");
    project
        .differs::<Options<Narrow, bool, Callback>>("Options", ".mode: size is 1 in Rust, 4 in the header");
    project.differs::<Options<Mode, u32, Callback>>("Options", ".wrap: size is 4 in Rust, 1 in the header");

    let fix = "write `done: Option<unsafe extern \"C\" fn(i32, *mut c_void) -> f32>`";
    project.differs::<Options<Mode, bool, extern "C" fn(i64, *mut c_void) -> f32>>(
        "Options",
        ".done.argument1: size is 8",
    );
    project.differs::<Options<Mode, bool, extern "C" fn(i32) -> f32>>(
        "Options",
        ".done: the number of arguments is 1",
    );
    project.differs::<Options<Mode, bool, extern "C" fn(i32, *mut c_void)>>("Options", "return `f32`");
    project.differs::<Options<Mode, bool, fn(i32, *mut c_void) -> f32>>("Options", fix);
}

#[test]
fn a_type_that_rust_has_reordered_fails_like_any_other() {
    struct Reordered {
        tag: u8,
        data: u64,
        mode: u8,
    }
    Project::c("struct S { uint8_t tag; uint64_t data; uint8_t mode; };")
        .differs::<Reordered>("S", "add `#[repr(C)]` to Reordered");
}

#[test]
fn two_types_of_one_name_are_told_apart() {
    let project = Project::c("struct S { float value; };");
    {
        repr_c! { struct S { value: f32 } }
        project.agrees::<S>("S");
    }
    {
        repr_c! { struct S { value: u32 } }
        project.differs::<S>("S", "S.value: type is u32");
    }
}

#[test]
fn packing_and_alignment_count() {
    #[repr(C, packed)]
    struct Packed(u8, u32);
    #[repr(C, align(16))]
    struct Aligned([f32; 4]);
    repr_c! { struct Loose { tag: u8, value: u32 } }
    let project = Project::c(
        "struct __attribute__((packed)) Packed { uint8_t tag; uint32_t value; };
         struct Plain { float v[4]; };
         typedef struct Plain Aligned __attribute__((aligned(16)));",
    );
    project.agrees::<Packed>("Packed");
    project.differs::<Loose>("Packed", "write `#[repr(C, packed(1))]`");
    project.agrees::<Aligned>("Aligned");
    project.agrees::<[f32; 4]>("Plain");
    project.differs::<[f32; 4]>("Aligned", "alignment is 4 in Rust, 16 in the header");
    assert_noted(&project.agrees::<Aligned>("Plain"), "aligned to 16 in Rust and only to 4");
}
