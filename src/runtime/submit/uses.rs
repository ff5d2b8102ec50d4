//! The memory that a piece of work uses.

use std::sync::Arc;

use crate::geometry::{Extent, Origin, Pitched};
use crate::raw::CUdeviceptr;
use crate::rules::ArrayInfo;
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::track::{Access, Footprint, Usage};
use crate::view::{Memory, Owner, Region};

/// Who orders the uses of some memory.
#[derive(Clone, Copy)]
pub(crate) enum OrderedBy<'a> {
    /// A slice: the compiler does.
    Borrow,
    /// A view of a raw address or handle: whoever made it does.
    Caller,
    Object(&'a Arc<Object>),
    /// Another crate.
    Foreign(&'a dyn Owner),
}

/// One use by one piece of work.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub ordered_by: OrderedBy<'a>,
    pub access: Access,
    /// False for the memory of a graph or a descriptor, which another thread may be using through a view.
    pub is_borrowed: bool,
}

impl<'a> Use<'a> {
    /// A use of the whole of `object`.
    pub fn whole(object: &'a Arc<Object>, usage: Usage) -> Self {
        Self { ordered_by: OrderedBy::Object(object), access: Access::whole(usage), is_borrowed: true }
    }

    /// A use of device memory or an array.
    #[inline]
    pub fn owned_by(owner: Option<&'a dyn Owner>, access: Access) -> Self {
        let ordered_by = |owner| Object::behind(owner).map_or(OrderedBy::Foreign(owner), OrderedBy::Object);
        Self { ordered_by: owner.map_or(OrderedBy::Caller, ordered_by), access, is_borrowed: true }
    }

    #[inline(always)]
    pub fn of(region: &Region<'a>, usage: Usage) -> Self {
        let access = Access { usage, footprint: Self::footprint(region) };
        match region.memory {
            Memory::Host if region.owner.is_none() => {
                Self { ordered_by: OrderedBy::Borrow, access, is_borrowed: true }
            }
            _ => Self::owned_by(region.owner, access),
        }
    }

    #[inline]
    pub fn footprint(region: &Region) -> Footprint {
        match region.memory {
            Memory::Array { origin, info, part } => in_array(region, origin, info, part),
            _ => rows(region.base, &region.layout),
        }
    }

    #[inline]
    pub const fn object(&self) -> Option<&'a Arc<Object>> {
        if let OrderedBy::Object(object) = self.ordered_by { Some(object) } else { None }
    }

    /// The use of an import's bytes that this one amounts to, if it is of a mapping.
    #[inline]
    pub fn of_import(&self) -> Option<Self> {
        let window = self.object()?.window.get()?;
        let access = Access { footprint: window.behind(self.access.footprint), ..self.access };
        Some(Self { ordered_by: OrderedBy::Object(&window.import), access, is_borrowed: false })
    }

    /// Keeps the host back end's memory from a GPU, and the reverse.
    #[inline]
    pub fn check_backend(&self, context: &Context) -> Result<(), Error> {
        match self.ordered_by {
            OrderedBy::Object(object) => context.check_same_backend(&object.context),
            OrderedBy::Foreign(_) if context.device().is_host() => Err(Error::WrongBackend),
            _ => Ok(()),
        }
    }

    /// Refuses memory of another context, which only copies can reach.
    pub fn check_context(&self, context: &Context) -> Result<(), Error> {
        self.check_backend(context)?;
        let home = match self.ordered_by {
            OrderedBy::Object(object) => object.context.as_raw(),
            OrderedBy::Foreign(owner) => owner.context(),
            OrderedBy::Borrow | OrderedBy::Caller => return Ok(()),
        };
        if home == context.as_raw() { Ok(()) } else { Err(Error::WrongContext("memory")) }
    }

    /// Refuses linear memory that the kernels of `context` cannot reach. They reach all our pinned and managed memory,
    /// and a peer's once access is enabled.
    #[inline]
    pub fn check_reach(&self, context: &Context) -> Result<(), Error> {
        self.check_context(context).or_else(|refusal| {
            let Some(object) = self.object().filter(|_| refusal != Error::WrongBackend) else {
                return Err(refusal);
            };
            let is_peer = object.context.device() != context.device();
            let first = CUdeviceptr(self.access.footprint.start() as u64);
            if object.is_host_visible() || is_peer && context.reaches(first)? { Ok(()) } else { Err(refusal) }
        })
    }
}

#[inline]
fn rows(start: usize, layout: &Pitched) -> Footprint {
    if layout.is_row() {
        return Footprint::range(start, layout.row_bytes());
    }
    let rows = Footprint::range(start, layout.span_bytes()).rows(layout.pitch_bytes(), layout.row_bytes());
    let Extent { height, depth, .. } = layout.extent();
    if depth < 2 || height == 0 {
        return rows;
    }
    rows.rows(layout.slice_bytes(), (height - 1) * layout.pitch_bytes() + layout.row_bytes())
}

/// An array has no addresses, so each of its levels and planes counts as packed memory in a range of its own.
#[inline(never)]
fn in_array(region: &Region, origin: Origin, info: &ArrayInfo, part: u8) -> Footprint {
    const PART_BYTES: usize = 1 << 48;
    Pitched::packed(region.layout.element_bytes(), info.elements())
        .and_then(|whole| whole.crop(origin, region.layout.extent()))
        .map_or(Footprint::ALL, |(start, layout)| rows(usize::from(part) * PART_BYTES + start, &layout))
}
