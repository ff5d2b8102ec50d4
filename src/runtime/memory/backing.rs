//! The memory behind a texture, a surface or a tensor map.

use std::sync::Arc;

use crate::runtime::context::{Context, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::Use;
use crate::runtime::track::{Access, Footprint, Usage};
use crate::view::Owner;

pub(in crate::runtime) struct Backing<'a> {
    owner: Kept<'a>,
    footprint: Footprint,
}

enum Kept<'a> {
    Alive(Arc<Object>),
    Borrowed(Option<&'a dyn Owner>),
}

impl<'a> Backing<'a> {
    /// Refuses memory of another context, which the hardware could not reach through a descriptor.
    pub fn new(context: &Context, owner: Option<&'a dyn Owner>, footprint: Footprint) -> Result<Self, Error> {
        let used = Use::owned_by(owner, Access::whole(Usage::Read));
        used.check_context(context)?;
        Ok(Self {
            owner: used.object().map_or(Kept::Borrowed(owner), |object| Kept::Alive(object.clone())),
            footprint,
        })
    }

    pub fn whole(object: &Arc<Object>) -> Self {
        Self { owner: Kept::Alive(object.clone()), footprint: Footprint::ALL }
    }

    /// A kernel's use of the memory.
    pub fn used(&self, usage: Usage) -> Use<'_> {
        let owner = match &self.owner {
            Kept::Alive(object) => Some(object as &dyn Owner),
            Kept::Borrowed(owner) => *owner,
        };
        Use { is_borrowed: false, ..Use::owned_by(owner, Access { usage, footprint: self.footprint }) }
    }

    /// What an object on this memory must hold.
    pub fn holds(&self) -> Holds {
        match &self.owner {
            Kept::Alive(object) => Holds::Object(object.clone()),
            Kept::Borrowed(_) => Holds::Nothing,
        }
    }

    pub fn into_static(self) -> Result<Backing<'static>, Error> {
        match self.owner {
            Kept::Alive(object) => Ok(Backing { owner: Kept::Alive(object), footprint: self.footprint }),
            Kept::Borrowed(_) => Err(Error::NotOwned),
        }
    }
}
