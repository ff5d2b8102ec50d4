//! What pointers lead to.

use std::ffi::c_void;

use cuda_params::raw::layout;

use super::support::{Project, assert_noted, repr_c};

const TREE: &str = "
    struct Node { float weight; const struct Node *children; };
    struct Tree { const struct Node *root; };
    struct Forest { struct Tree **trees; };";

#[test]
fn pointers_are_followed_through_cycles() {
    repr_c! {
        struct Node<T> { weight: T, children: *const Node<T> }
        struct Tree<T> { root: *const T }
        struct Forest<T> { trees: *mut *mut Tree<T> }
        struct Opaque { _unused: [u8; 0] }
    }
    enum Never {}
    struct Void(c_void);
    let project = Project::c(TREE);
    project.agrees::<Forest<Node<f32>>>("Forest");
    project.agrees::<Tree<c_void>>("Tree");
    project.agrees::<Tree<Opaque>>("Tree");
    project.agrees::<Tree<Never>>("Tree");
    project.agrees::<Tree<Void>>("Tree");
    project.differs::<Tree<u64>>("Tree", ".root: type is *const u64");

    let report = project.differs::<Forest<Node<u32>>>("Forest", "Node<u32>.weight: type is u32");
    let found: Vec<_> =
        report.mismatches.iter().map(|found| (found.field.as_str(), found.property)).collect();
    assert_eq!(found, [("trees", "target"), ("root", "target"), ("weight", "type")]);
}

#[test]
fn declared_structs_have_their_pointers_followed_too() {
    cuda_params::c_struct! { struct Node { weight: u32, children: *const Node } }
    cuda_params::c_struct! { struct Tree { root: *const Node } }
    let check = |text: &str| Project::c(text).header().check(&[layout::of::<Tree>()]).unwrap();
    assert!(check(&TREE.replace("float", "unsigned")).passes(true));
    assert!(check(TREE).to_string().contains("Node.weight: type is unsigned int"));
}

#[test]
fn scalars_behind_pointers_count() {
    repr_c! { struct Image<T> { pixels: *const T } }
    let project = Project::c("struct Image { const float *pixels; };");
    project.agrees::<Image<f32>>("Image");
    project.differs::<Image<f64>>("Image", "write `pixels: *const f32`");
    project.differs::<Image<u32>>("Image", "write `pixels: *const f32`");
}

#[test]
fn a_target_that_the_header_only_declares_is_listed() {
    repr_c! {
        struct Context { id: u32 }
        struct Job { context: *mut Context }
    }
    let project = Project::c("struct Context; struct Job { struct Context *context; };");
    assert_noted(
        &project.agrees::<Job>("Job"),
        "Context was not compared with Context: the header only declares it",
    );
}

#[test]
fn a_newtype_may_point_to_itself() {
    #[repr(transparent)]
    struct Link(*const Link);
    Project::c("struct Link { struct Link *next; };").agrees::<Link>("Link");
    Project::c("struct Link { float *next; };").differs::<Link>("Link", "Link: type is");
}
