//! The same bytes, grouped in different ways.

use super::support::{Project, assert_noted, repr_c};

#[test]
fn an_anonymous_struct_is_flat_or_a_field() {
    repr_c! {
        struct Flat { id: i32, x: f32, y: f32 }
        struct Point { x: f32, y: f32 }
        struct Bindgen { id: i32, __bindgen_anon_1: Point }
        struct Named { id: i32, point: Point }
        struct Swapped { id: i32, y: f32, x: f32 }
        struct Hidden { id: i32, _pad: [f32; 2] }
    }
    let project = Project::c("struct S { int id; struct { float x, y; }; };");
    project.agrees::<Flat>("S");
    project.agrees::<Bindgen>("S");
    project.agrees::<Named>("S");
    project.differs::<Swapped>("S", "Swapped.y: offset is 4 in Rust, 8 in the header");
    project.differs::<Hidden>("S", "Hidden.x: the field is absent in Rust");
}

#[test]
fn a_union_is_a_union_one_arm_or_one_word() {
    repr_c! {
        union Value<T: Copy> { count: u64, scale: T }
        struct Bindgen<T: Copy> { tag: u32, __bindgen_anon_1: Value<T> }
        struct Arm<T> { tag: u32, scale: T }
        struct Word<T> { tag: u32, value: T }
        struct Narrow { tag: u64, low: u32 }
        struct Hidden { tag: u64, _pad: u64 }
    }
    let project =
        Project::c("struct S { uint32_t tag; union { uint64_t count; double scale; uint32_t low; }; };");
    assert_noted(&project.agrees::<Bindgen<f64>>("S"), "the arm low was not compared");
    assert_noted(&project.agrees::<Arm<f64>>("S"), "only scale was compared");
    project.agrees::<Word<u64>>("S");
    project.differs::<Bindgen<u64>>("S", "scale: type is u64");
    project.differs::<Arm<u64>>("S", ".scale: type is u64");
    project.differs::<Word<[f32; 2]>>("S", "alignment is 4 in Rust, 8 in the header");

    let project = Project::c("struct S { uint64_t tag; union { uint64_t count; uint32_t low; }; };");
    project.differs::<Narrow>("S", "Narrow.low: size is 4 in Rust, 8 in the header");
    project.differs::<Hidden>("S", "the field is absent in Rust");

    let project =
        Project::c("struct S { uint32_t tag; union { float pair[2]; struct { float x, y; }; } value; };");
    project.agrees::<Word<[f32; 2]>>("S");
    assert_noted(&project.agrees::<Word<[u32; 2]>>("S"), "only the size of a union was compared");
    project.differs::<Word<(f32, u32)>>("S", ".value: type is");
}

#[test]
fn a_union_may_not_have_an_arm_that_the_header_lacks() {
    repr_c! { union Value { count: u32, scale: f32 } }
    Project::c("union Value { unsigned count; float scale; };").agrees::<Value>("Value");
    Project::c("union Value { unsigned count; };").differs::<Value>("Value", "Value.scale: the field is f32");
}

#[test]
fn bit_fields_are_any_integers_that_cover_them() {
    repr_c! {
        struct __BindgenBitfieldUnit<Storage> { storage: Storage }
        struct Bindgen { _bitfield_align_1: [u16; 0], _bitfield_1: __BindgenBitfieldUnit<[u8; 3]>, id: u32 }
        struct Word<T> { flags: T, id: u32 }
        struct Bytes { mode: u8, level: u8, more: u8, id: u32 }
        struct Swapped { level: u8, mode: u8, more: u8, id: u32 }
        struct Hidden { _pad: u32, id: u32 }
    }
    let project = Project::c("struct S { unsigned mode : 8, level : 3, rest : 9; unsigned id; };");
    project.agrees::<Bindgen>("S");
    project.agrees::<Bytes>("S");
    assert_noted(&project.agrees::<Word<u32>>("S"), "the bit-fields of S were compared as whole bytes");
    project.differs::<Word<u16>>("S", "cover bytes 1 to 2 with an integer field");
    project.differs::<Word<f32>>("S", ".flags: the field is f32");
    project.differs::<Swapped>("S", "Swapped.mode: offset is 1 in Rust, 0 in the header");
    project.differs::<Hidden>("S", "Hidden.mode: the field is absent in Rust");
}

#[test]
fn arrays_may_be_flattened_but_not_transposed() {
    repr_c! { struct Matrix<T> { m: T } }
    let project = Project::c(
        "struct Matrix { float m[2][4]; }; struct Row { float x, y, z, w; }; struct Rows { struct Row m[3]; };",
    );
    project.agrees::<Matrix<[[f32; 4]; 2]>>("Matrix");
    project.agrees::<Matrix<[f32; 8]>>("Matrix");
    project.differs::<Matrix<[[f32; 2]; 4]>>("Matrix", "write `m: [[f32; 4]; 2]`");
    project.differs::<Matrix<[u32; 8]>>("Matrix", ".m: type is [u32; 8]");
    project.agrees::<Matrix<[f32; 12]>>("Rows");
    project.agrees::<Matrix<[[f32; 4]; 3]>>("Rows");
    project.differs::<Matrix<[[f32; 3]; 4]>>("Rows", ".m: type is");
    project.differs::<Matrix<[u32; 12]>>("Rows", ".m: type is");
}

#[test]
fn a_struct_may_be_spelled_out_in_fields() {
    repr_c! {
        struct Flat { origin_x: f32, origin_y: f32, width: i32, height: i32 }
        struct Grouped { origin: [f32; 2], size: [i32; 2] }
        struct Swapped { origin_y: f32, origin_x: f32, size: [i32; 2] }
        struct Floats { origin: [f32; 2], size: [f32; 2] }
    }
    let project = Project::c("struct S { struct { float x, y; } origin; int width, height; };");
    project.agrees::<Flat>("S");
    assert_noted(&project.agrees::<Grouped>("S"), "Grouped.size has no namesake");
    project.differs::<Swapped>("S", "Swapped.origin_y: offset is 0 in Rust, 4 in the header");
    project.differs::<Floats>("S", "Floats.size[0]: type is f32");
}

#[test]
fn a_flexible_array_is_empty_or_absent() {
    repr_c! {
        struct List<T> { count: u32, items: [T; 0] }
        struct Head { count: u32 }
    }
    let project = Project::c("struct List { unsigned count; float items[]; };");
    project.agrees::<List<f32>>("List");
    project.differs::<List<u32>>("List", ".items: type is");
    assert_noted(&project.agrees::<Head>("List"), "List.items was not compared");
}

#[test]
fn what_rust_cannot_say_is_listed() {
    #[repr(C)]
    enum Event {
        Key(u32),
        Move(f32),
    }
    repr_c! {
        struct Blob { _bindgen_opaque_blob: [u32; 2] }
        struct Mixed<T> { wide: u128, event: Event, blob: Blob, root: T }
    }
    let project = Project::c(
        "struct Event { int tag; union { unsigned key; float move; }; }; struct Blob { float a, b; };
         struct Mixed { long double wide; struct Event event; struct Blob blob; float _Complex root; };",
    );
    project.differs::<Mixed<[f32; 2]>>("Mixed", "its variants cannot be compared");
    let report = project.header().waive("Event").check_type::<Mixed<[f32; 2]>>("Mixed").unwrap();
    assert!(report.passes(true), "{report}");
    for text in ["only the size of long double", "the fields of struct Blob"] {
        assert_noted(&report, text);
    }
    project.differs::<Mixed<f64>>("Mixed", "write `root: [f32; 2]`");
}
