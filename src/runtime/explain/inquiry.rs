//! The rules of a block together with what the driver knows of its arrays and addresses.
//!
//! A block's own rules come first and note every fault of its fields. What then cannot be worked out is skipped.
//! The unsafe methods ask the driver about the array handles that a block selects, which must be null or alive.

use super::independent::check_independent;
use crate::raw::*;
use crate::rules::{
    AnyMap, ArrayInfo, Found, Place, RawEnd, Resource, Rules, SurfaceArgs, TextureArgs, apply_to_copy,
    apply_to_member,
};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::violation::{Rule, Side, Violation};

pub struct Inquiry<'a> {
    pub(super) context: &'a Context,
    pub(super) found: Found<'a>,
}

impl Inquiry<'_> {
    pub(super) fn alone(&mut self, block: &impl Rules) -> Result<(), Error> {
        Ok(self.found.rules_of(block, self.context.limits())?)
    }

    pub(super) unsafe fn copy(&mut self, copy: &CUDA_MEMCPY3D) -> Result<(), Error> {
        self.alone(copy)?;
        let extent = copy.extent_bytes();
        let ends = RawEnd::both(copy);
        if extent.is_empty() {
            return Ok(());
        }
        let places = ends.map(|end| end.place(extent).ok());
        if let [Some(source), Some(destination)] = places {
            // SAFETY: the block's array handles are null or alive.
            let arrays = unsafe { self.arrays([source, destination])? };
            if arrays != [None; 2] {
                let last = apply_to_copy(copy, arrays.each_ref().map(Option::as_ref), &mut self.found);
                self.found.note(last)?;
            }
        }
        ends.iter().zip(places).try_for_each(|(end, place)| self.place(end.side, end.memory_type, place))
    }

    pub(super) unsafe fn member(&mut self, member: &CUDA_MEMCPY3D_BATCH_OP) -> Result<[Place; 2], Error> {
        self.alone(member)?;
        // SAFETY: the block's array handles are null or alive.
        let arrays = unsafe { self.arrays(member.places(1)?)? };
        apply_to_member(
            member,
            arrays.each_ref().map(Option::as_ref),
            self.context.limits(),
            &mut self.found,
        )?;
        let element_bytes = arrays.iter().flatten().next().map_or(Ok(1), ArrayInfo::element_bytes)?;
        let [source, destination] = member.places(element_bytes)?;
        self.place(Side::Source, CU_MEMORYTYPE_UNIFIED, Some(source))?;
        self.place(Side::Destination, CU_MEMORYTYPE_UNIFIED, Some(destination))?;
        Ok([source, destination])
    }

    pub(super) unsafe fn batch(
        &mut self,
        members: &[CUDA_MEMCPY3D_BATCH_OP],
        stream: CUstream,
    ) -> Result<(), Error> {
        self.found.note(Rule::ZeroSize.at_least("member count", members.len(), 1_u32))?;
        if stream <= CU_STREAM_LEGACY {
            return Err(Rule::BatchNullStream.on("legacy default stream").into());
        }
        let mut places = Vec::with_capacity(members.len());
        for member in members {
            // SAFETY: the block's array handles are null or alive.
            match unsafe { self.member(member) } {
                Err(Error::Refused(violation)) => self.found.note(Err(violation))?,
                other => places.push(other?),
            }
        }
        // With one left out, the members would get the wrong numbers.
        if places.len() == members.len() { Ok(check_independent(&places)?) } else { Ok(()) }
    }

    pub(super) fn fill(&mut self, fill: &CUDA_MEMSET_NODE_PARAMS) -> Result<(), Error> {
        self.alone(fill)?;
        self.place(Side::Destination, CU_MEMORYTYPE_DEVICE, fill.place().ok().filter(|_| fill.dst.0 != 0))
    }

    pub(super) unsafe fn resource(&mut self, raw: &CUDA_RESOURCE_DESC) -> Result<Option<ArrayInfo>, Error> {
        self.alone(raw)?;
        // SAFETY: the block's array handles are null or alive.
        unsafe {
            match Resource::try_from(raw) {
                Ok(Resource::Array(array @ CUarray(1..))) => self.context.array_info(array).map(Some),
                Ok(Resource::MipmappedArray(mipmap @ CUmipmappedArray(1..))) => {
                    self.context.mipmap_info(mipmap).map(Some)
                }
                Ok(linear) => match self.found.keep(linear.range())?.flatten() {
                    Some((first, span)) => self.device_range("texture", first, span).map(|()| None),
                    None => Ok(None),
                },
                Err(_) => Ok(None),
            }
        }
    }

    pub(super) unsafe fn texture(&mut self, args: TextureArgs) -> Result<(), Error> {
        // SAFETY: the block's array handles are null or alive.
        let array = unsafe { self.resource(args.resource)? };
        Ok((args, array.as_ref()).apply(self.context.limits(), &mut self.found)?)
    }

    pub(super) unsafe fn surface(&mut self, args: SurfaceArgs) -> Result<(), Error> {
        args.apply(self.context.limits(), &mut self.found)?;
        // SAFETY: the block's array handles are null or alive.
        let array = unsafe { self.resource(args.resource)? };
        Ok((args, array.as_ref()).apply(self.context.limits(), &mut self.found)?)
    }

    pub(super) fn tensor(&mut self, map: AnyMap) -> Result<(), Error> {
        map.apply(self.context.limits(), &mut self.found)?;
        self.device_range("tensor", map.args.globalAddress, map.span_bytes()?)
    }

    /// What the arrays among a copy's ends are.
    unsafe fn arrays(&self, places: [Place; 2]) -> Result<[Option<ArrayInfo>; 2], Error> {
        let [source, destination] = places.map(|place| match place {
            // SAFETY: the block's array handles are null or alive.
            Place::Array { array, .. } => unsafe { self.context.array_info(array) }.map(Some),
            Place::Linear { .. } => Ok(None),
        });
        Ok([source?, destination?])
    }

    /// Holds a linear end against what the driver knows of its address.
    fn place(&mut self, side: Side, tag: CUmemorytype, place: Option<Place>) -> Result<(), Error> {
        let Some(Place::Linear { address, layout }) = place else { return Ok(()) };
        let verdict = self.range("box", tag, CUdeviceptr(address as u64), layout.span_bytes())?;
        Ok(self.found.note(verdict.map_err(Violation::at(side)))?)
    }

    fn device_range(&mut self, field: &'static str, first: CUdeviceptr, span: usize) -> Result<(), Error> {
        if first.0 != 0 {
            self.found.note(self.range(field, CU_MEMORYTYPE_DEVICE, first, span)?)?;
        }
        Ok(())
    }

    fn range(
        &self,
        field: &'static str,
        tag: CUmemorytype,
        first: CUdeviceptr,
        span: usize,
    ) -> Result<Result<(), Violation>, Error> {
        Ok(match (self.context.memory_at(first, span)?, tag) {
            (None, CU_MEMORYTYPE_DEVICE) => Err(Rule::NotDeviceMemory.with("address", first.0, 0_u32)),
            (None, _) => Ok(()),
            (Some(memory), CU_MEMORYTYPE_HOST) if memory.is_device_only => {
                Err(Rule::NotHostMemory.with("pointer", first.0, 0_u32))
            }
            (Some(memory), _) => memory.check_holds(field, span),
        })
    }
}
