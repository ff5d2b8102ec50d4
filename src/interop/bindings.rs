//! Moves blocks between our mirrors and another crate's bindings of the same C structs.
//!
//! Both have the C layout, so the layout table tells where each field lies in either. Their holes, and
//! the rest of their unions, may be uninitialised, so only fields are ever read.

use core::ptr;

use bytemuck::Pod;

use crate::raw::layout::{CType, Kind, Layout};

/// Visits the number, enum and handle fields of a type. `arm` picks the live arm of a union.
pub(super) fn each_field<E>(
    (name, offset, layout): (&'static str, usize, &Layout),
    arm: Option<usize>,
    visit: &mut impl FnMut(&'static str, usize, &Layout) -> Result<(), E>,
) -> Result<(), E> {
    match layout.kind {
        Kind::Padding => Ok(()),
        Kind::Array(element, count) => (0..count)
            .try_for_each(|index| each_field((name, offset + index * element.size, element), arm, visit)),
        Kind::Struct(fields) => fields
            .iter()
            .try_for_each(|field| each_field((field.name, offset + field.offset, &field.layout), arm, visit)),
        Kind::Union(arms) => arm
            .and_then(|arm| arms.get(arm))
            .map_or(Ok(()), |live| each_field((live.name, offset, &live.layout), arm, visit)),
        _ => visit(name, offset, layout),
    }
}

/// The arm of the resource union that a tag selects. The arms are declared in the order of their tags.
pub(super) fn resource_arm(tag: u32) -> Option<usize> {
    (tag <= crate::raw::CU_RESOURCE_TYPE_PITCH2D.0).then_some(tag as usize)
}

/// # Safety
/// `F` binds the C struct that `M` mirrors, and `arm` of its union, if it has one, is initialised.
pub(super) unsafe fn to_mirror<F, M: CType + Pod>(foreign: &F, arm: Option<usize>) -> M {
    const { assert!(size_of::<F>() == size_of::<M>() && align_of::<F>() == align_of::<M>()) };
    let mut mirror = M::zeroed();
    let Ok(()) = each_field(("", 0, &<M as CType>::LAYOUT), arm, &mut |_, offset, layout| {
        let field = &mut bytemuck::bytes_of_mut(&mut mirror)[offset..][..layout.size];
        // SAFETY: the field lies at this offset in `foreign` too, aligned and initialised.
        unsafe {
            let source = ptr::from_ref(foreign).byte_add(offset);
            if let Kind::Handle = layout.kind {
                field.copy_from_slice(&source.cast::<*const ()>().read().expose_provenance().to_ne_bytes());
            } else {
                field.copy_from_slice(core::slice::from_raw_parts(source.cast(), layout.size));
            }
        }
        Ok::<(), core::convert::Infallible>(())
    });
    mirror
}

/// For each binding in `$sys`: its mirror's `From`, `Check` and `Explain`. Also `resource_desc`.
macro_rules! from_bindings {
    ($sys:ident) => {
        super::bindings::from_bindings!($sys: CUDA_MEMCPY2D CUDA_MEMCPY3D CUDA_MEMCPY3D_PEER CUDA_MEMSET_NODE_PARAMS
            CUDA_ARRAY_DESCRIPTOR CUDA_ARRAY3D_DESCRIPTOR CUDA_TEXTURE_DESC CUDA_RESOURCE_VIEW_DESC);
        #[cfg(feature = "driver")]
        super::bindings::from_bindings!(explain $sys: CUDA_MEMCPY2D CUDA_MEMCPY3D CUDA_MEMCPY3D_PEER CUDA_MEMSET_NODE_PARAMS
            CUDA_ARRAY_DESCRIPTOR CUDA_ARRAY3D_DESCRIPTOR);

        /// The mirror of a resource descriptor. The other structs convert with `From`.
        ///
        /// # Safety
        /// The union's arm that `resType` selects is initialised.
        pub unsafe fn resource_desc(block: &$sys::CUDA_RESOURCE_DESC) -> crate::raw::CUDA_RESOURCE_DESC {
            // SAFETY: the tag is the first field, a 32-bit enum; the arm that it selects is initialised.
            unsafe {
                let tag = core::ptr::from_ref(&block.resType).cast::<u32>().read();
                super::bindings::to_mirror(block, super::bindings::resource_arm(tag))
            }
        }
    };
    (explain $sys:ident: $($block:ident)*) => {$(
        impl crate::sealed::Sealed for $sys::$block {}

        impl crate::Explain for $sys::$block {
            unsafe fn explain_in(&self, inquiry: &mut crate::runtime::explain::Inquiry) -> Result<(), crate::Error> {
                // SAFETY: the mirror has the same array handles, which are null or alive.
                unsafe { crate::raw::$block::from(self).explain_in(inquiry) }
            }
        }
    )*};
    ($sys:ident: $($block:ident)*) => {$(
        impl From<&$sys::$block> for crate::raw::$block {
            fn from(block: &$sys::$block) -> Self {
                // SAFETY: both are the C struct of this name, which has no union.
                unsafe { super::bindings::to_mirror(block, None) }
            }
        }

        impl crate::rules::Rules for $sys::$block {
            fn apply(&self, limits: &crate::Limits, found: &mut crate::rules::Found) -> Result<(), crate::Violation> {
                crate::raw::$block::from(self).apply(limits, found)
            }
        }

        crate::rules::check_by_rules!($sys::$block);
    )*};
}

pub(super) use from_bindings;
