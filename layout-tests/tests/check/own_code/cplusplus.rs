//! What only C++ has.

use layout_tests::Error;

use super::support::{Project, repr_c};

#[test]
fn a_base_class_is_the_first_field_or_flat() {
    repr_c! {
        struct Base<T> { x: T, y: f32 }
        struct Nested<T> { base: Base<T>, id: i32 }
        struct Bindgen<T> { _base: Base<T>, id: i32 }
        struct Flat { x: f32, y: f32, id: i32 }
        struct Last { id: i32, base: Base<f32> }
        struct Virtual { vtable_: *const (), id: i32 }
    }
    let project = Project::new(
        "types.hpp",
        "struct Empty {}; struct Base { float x, y; };
         class Derived : public Empty, public Base { struct Id { int value; }; int id; public: Derived(); };
         struct Virtual { virtual void run(); int id; };",
    );
    project.agrees::<Nested<f32>>("Derived");
    project.agrees::<Bindgen<f32>>("Derived");
    project.agrees::<Flat>("Derived");
    project.agrees::<Virtual>("Virtual");
    project.differs::<Nested<i32>>("Derived", ".base.x: type is i32");
    project.differs::<Bindgen<i32>>("Derived", "._base.x: type is i32");
    project.differs::<Last>("Derived", "Last.id: offset is 0 in Rust, 8 in the header");
}

#[test]
fn a_template_instance_is_found_by_its_typedef_or_its_name() {
    repr_c! { struct Span<T> { data: *const T, scale: T } }
    let project = Project::new(
        "types.hpp",
        "namespace gpu { template <class T> struct Span { const T *data; T scale; }; }
         using Floats = gpu::Span<float>; struct Holder { gpu::Span<int> ints; };",
    );
    project.agrees::<Span<f32>>("Floats");
    project.agrees::<Span<f32>>("gpu::Span< float >");
    project.agrees::<Span<i32>>("Span<int>");
    project.differs::<Span<i32>>("Floats", ".scale: type is i32");
    project.differs::<Span<f64>>("Span<double>", "give the template instance a typedef");
}

#[test]
fn a_dot_h_may_be_cplusplus() {
    let text =
        "namespace gpu { struct Base { int id; }; struct S : Base { using Real = float; Real value; }; }";
    Project::new("types.h", text).agrees::<(i32,)>("Base");
    let broken = Project::new("types.h", &format!("{text}\nmissing_t count;")).header().check_type::<u8>("S");
    assert!(broken.unwrap_err().to_string().contains("missing_t"));
}

#[test]
fn an_enum_class_has_the_width_of_its_base() {
    #[repr(u8)]
    enum Narrow {
        A,
        B,
    }
    #[repr(C)]
    enum Wide {
        A,
        B,
    }
    repr_c! { struct S<E> { id: i32, mode: E } }
    let project = Project::new(
        "types.hpp",
        "#include <cstdint>\nenum class E : uint8_t { A, B }; struct S { int id; E mode; };",
    );
    project.agrees::<S<Narrow>>("S");
    project.differs::<S<Wide>>("S", ".mode: size is 4 in Rust, 1 in the header");
}

#[test]
fn a_name_in_two_namespaces_must_be_qualified() {
    cuda_params::c_struct! { struct Params { value: f32 } }
    let project = Project::new(
        "types.hpp",
        "namespace lib { namespace a { struct Params { float value; }; } namespace b { struct Params { int value; }; } }",
    );
    let message = "Params may be any of lib::a::Params, lib::b::Params; give the qualified name";
    for result in [
        project.header().check_type::<Params>("Params"),
        project.header().check(&[cuda_params::raw::layout::of::<Params>()]),
    ] {
        assert!(
            matches!(&result, Err(error @ Error::Ambiguous { .. }) if error.to_string() == message),
            "{result:?}"
        );
    }
    project.agrees::<Params>("a::Params");
    project.agrees::<Params>("::lib::a::Params");
    project.differs::<Params>("lib::b::Params", "Params.value: type is f32");

    let project = project.with("flat.rs", "#[repr(C)] struct Params { value: f32 }").with(
        "bindgen.rs",
        "#[repr(C)] struct lib_a_Params { value: f32 } mod b { #[repr(C)] struct Params { value: i32 } }",
    );
    project.run("flat.rs", &[]).expect(2, message);
    project.run("flat.rs", &["--pair", "Params=a::Params"]).expect(0, "1 agree");
    project.run("bindgen.rs", &[]).expect(0, "2 agree");
}
