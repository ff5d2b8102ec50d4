//! What the copy and fill kinds share: drawing boxes, judging the memory behind them, and comparing bytes.

use std::collections::HashSet;

use cuda_params::raw::*;
use cuda_params::{ArrayInfo, Axis, Encoding, Extent, Origin, Rule};

use crate::array_spec::ArraySpec;
use crate::dice::Dice;
use crate::memory::{MARGIN, PITCH, REGIONS, Region, Space};
use crate::record::Answer;
use crate::rig::{Outcome, Rig, Storage};
use crate::verdict::{Refusal, Verdict};

/// One end of a transfer. `origin.x` counts bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    pub tag: CUmemorytype,
    /// An address, or an array's handle.
    pub at: usize,
    pub origin: Origin,
    pub pitch: usize,
    pub slice_height: usize,
}

/// A transfer in the terms of the header's address formulas. The width counts bytes.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The source and the destination.
    pub ends: [End; 2],
    pub extent: Extent,
    pub arrays: [ArraySpec; 2],
}

impl End {
    /// Bytes from the address to the end of the box, by the reading of the block that reaches furthest.
    fn reach(&self, extent: Extent) -> u128 {
        let [x, y, z] =
            Axis::ALL.map(|axis| self.origin.along(axis) as u128 + extent.along(axis).max(1) as u128);
        let pitch = x.max(self.pitch as u128);
        let slice_height = y.max(self.slice_height as u128);
        (z - 1).saturating_mul(slice_height).saturating_add(y - 1).saturating_mul(pitch).saturating_add(x)
    }

    /// A linear end that holds `extent`, with an origin and pitch that are multiples of `unit`.
    pub fn draw_linear(dice: &mut Dice, extent: Extent, unit: usize, flat: bool) -> Self {
        let mut region = dice.pick(&REGIONS[..7]);
        if region.space == Space::Managed && !dice.one_in(4) {
            region = REGIONS[0];
        }
        let mut end = Self::default();
        if dice.one_in(2) && extent.height < 1000 {
            end.origin = (unit * dice.slack(9), dice.slack(3), if flat { 0 } else { dice.slack(2) }).into();
        }
        let row = end.origin.x + extent.width;
        end.pitch = match dice.between(0, 3) {
            _ if extent.height >= 1000 => row + unit * dice.slack(1),
            _ if region.space == Space::Pitched && !dice.one_in(4) => row.next_multiple_of(PITCH),
            0 => row.next_multiple_of(dice.pick(&[16, 32, 64])),
            _ => row + unit * dice.slack(20),
        };
        end.slice_height = if flat { 0 } else { end.origin.y + extent.height + dice.slack(3) };
        let reach = end.reach(extent) as usize;
        if reach > region.bytes {
            region = dice.pick(&REGIONS[7..]);
        }
        let offset = dice.edgy(0, region.bytes.saturating_sub(reach));
        end.at = region.base() + offset - offset % dice.pick(&[1, 1, unit, 16]);
        end.tag = match region.space {
            _ if dice.one_in(4) => CU_MEMORYTYPE_UNIFIED,
            Space::Managed if dice.one_in(3) => CU_MEMORYTYPE_HOST,
            _ if region.is_host() && !dice.one_in(20) => CU_MEMORYTYPE_HOST,
            _ => CU_MEMORYTYPE_DEVICE,
        };
        end
    }
}

impl Transfer {
    /// A transfer that is most likely right. `flat` keeps it in one slice, and `whole` keeps the pitches
    /// whole elements.
    pub fn draw(dice: &mut Dice, flat: bool, whole: bool) -> Self {
        let first = dice.array(|array| array.element_bytes().is_some());
        let unlike = dice.one_in(6);
        let second = dice.array(|array| {
            array.element_bytes().is_some_and(|size| unlike || Some(size) == first.element_bytes())
        });
        let handles =
            dice.pick(&[[0, 0], [0, 0], [0, 0], [0, 0], [1, 0], [1, 0], [0, 1], [0, 1], [1, 2], [1, 1]]);
        let mut arrays = [ArraySpec::default(); 2];
        let mut room = Extent::from((dice.pick(&[8, 40, 300]), 9, 4));
        let mut element = 1;
        let mut rooms = [room; 2];
        for (side, handle) in handles.into_iter().enumerate().filter(|&(_, handle)| handle > 0) {
            let spec = [first, second][handle - 1];
            arrays[handle - 1] = spec;
            let (Ok(info), Some(size)) = (spec.info(), spec.element_bytes()) else { continue };
            rooms[side] = Extent { width: info.elements().width * size, ..info.elements() };
            element = element.max(size);
            room = if handles[0] > 0 && side == 1 {
                Axis::ALL
                    .into_iter()
                    .fold(room, |room, axis| room.with(axis, room.along(axis).min(rooms[1].along(axis))))
            } else {
                rooms[side]
            };
        }
        let mut extent = Extent {
            width: element * dice.edgy(1, (room.width / element).max(1)),
            height: dice.edgy(1, room.height),
            depth: if flat { 1 } else { dice.edgy(1, room.depth) },
        };
        if handles == [0, 0] && dice.one_in(100) {
            extent =
                (dice.between(100, 1200), dice.between(10, 100), if flat { 1 } else { dice.between(1, 3) })
                    .into();
        }
        if handles == [0, 0] && dice.one_in(60) {
            extent = (
                dice.between(30_000, 140_000),
                dice.between(1, 3),
                if flat { 1 } else { dice.between(1, 2) },
            )
                .into();
        }
        if room.width > 1 << 15 && dice.one_in(3) {
            extent.width = (element * dice.near((1 << 15) / element)).min(room.width);
        }
        if handles == [0, 0] && dice.one_in(200) {
            extent = (dice.between(1, 4), dice.between(65_534, 70_000), 1).into();
        }
        let mut ends = [0, 1].map(|side| {
            if handles[side] == 0 {
                let unit = if whole || dice.one_in(2) { element } else { 1 };
                return End::draw_linear(dice, extent, unit, flat);
            }
            let [x, y, z] = Axis::ALL
                .map(|axis| dice.edgy(0, rooms[side].along(axis).saturating_sub(extent.along(axis))));
            let origin = (x - x % element, y, if flat { 0 } else { z }).into();
            End { tag: CU_MEMORYTYPE_ARRAY, at: handles[side], origin, ..End::default() }
        });
        if handles == [0, 0] && dice.one_in(8) {
            // Two boxes of one volume, which interleave or overlap.
            let step = dice.pick(&[1, extent.width, ends[0].pitch, ends[0].pitch * extent.height]);
            ends[1] = End { at: ends[0].at + dice.near(step + 2), ..ends[0] };
            ends.rotate_left(dice.between(0, 1));
        }
        Self { ends, extent, arrays }
    }

    /// Changes one number or tag.
    pub fn spoil(&mut self, dice: &mut Dice) {
        let end = &mut self.ends[dice.between(0, 1)];
        let axis = dice.pick(&Axis::ALL);
        match dice.between(0, 15) {
            0..=2 => self.extent = self.extent.with(axis, dice.spoil(self.extent.along(axis))),
            3..=6 => end.origin = end.origin.with(axis, dice.spoil(end.origin.along(axis))),
            7..=9 => end.pitch = dice.spoil(end.pitch),
            10..=12 => end.slice_height = dice.spoil(end.slice_height),
            13 => end.tag = CUmemorytype(dice.pick(&[0, 0, 5, 0x102, u32::MAX])),
            14 if end.tag != CU_MEMORYTYPE_ARRAY && end.at > 2 => end.at += dice.between(1, 3),
            15 if dice.one_in(2) => end.pitch = dice.near(1 << 31),
            _ => end.at = 0,
        }
    }

    fn storage(&self, end: &End) -> Option<Storage> {
        match end.tag {
            CU_MEMORYTYPE_ARRAY => Some(Storage::Array(end.at, *self.arrays.get(end.at.checked_sub(1)?)?)),
            _ => Region::at(end.at).map(|(region, _)| Storage::Region(region.index)),
        }
    }

    /// Whether the transfer stays in the rig's own memory even if the driver checks nothing but arrays'
    /// bounds and null handles.
    pub fn is_safe_to_run(&self) -> bool {
        // Where the driver is known to misplace bytes, it may do so outside the array.
        let has = |tag| self.ends.iter().any(|end| end.tag == tag);
        let is_packed_video = |info: &ArrayInfo| info.format.encoding() == Encoding::PackedVideo;
        if !has(CU_MEMORYTYPE_HOST) && self.infos().iter().flatten().any(is_packed_video)
            || has(CU_MEMORYTYPE_ARRAY) && self.ends.iter().any(|end| end.pitch >= 1 << 31)
        {
            return false;
        }
        self.ends.iter().all(|end| match (end.tag, Region::at(end.at)) {
            (CU_MEMORYTYPE_ARRAY, _) => Axis::ALL.into_iter().all(|axis| {
                // Larger numbers could wrap round in the driver's own check.
                [end.origin.along(axis), self.extent.along(axis)].iter().all(|n| n & !(1 << 32) < 1 << 20)
            }),
            (tag, Some((region, offset))) => {
                // Only device ends are checked by the driver, and only pageable regions end in a margin.
                let is_checked =
                    tag == CU_MEMORYTYPE_DEVICE || matches!(region.space, Space::Device | Space::Pitched);
                let margin = if is_checked || region.space == Space::Pageable { MARGIN } else { 0 };
                offset < region.bytes && end.reach(self.extent) <= (region.bytes + margin - offset) as u128
            }
            (tag, None) => tag == CU_MEMORYTYPE_DEVICE,
        })
    }

    /// What the crate would know of the arrays at the two ends.
    pub fn infos(&self) -> [Option<ArrayInfo>; 2] {
        self.ends.each_ref().map(|end| match self.storage(end)? {
            Storage::Array(_, spec) => spec.info().ok(),
            Storage::Region(_) => None,
        })
    }

    /// The rules that need to know the linear memory behind a block that has passed the others.
    pub fn judge_memory(&self) -> Verdict {
        if self.extent.is_empty() {
            return Ok(());
        }
        for end in &self.ends {
            if let Some((region, offset)) = Region::at(end.at) {
                if region.space == Space::Pageable && end.tag == CU_MEMORYTYPE_DEVICE {
                    return Err(Refusal::new(Rule::NotDeviceMemory, "pageable memory"));
                }
                if end.reach(self.extent).saturating_add(offset as u128) > region.bytes as u128 {
                    let field = if region.is_host() { "host end" } else { "device end" };
                    return Err(Refusal::new(Rule::PastAllocation, field));
                }
            }
        }
        Ok(())
    }
}

/// The driver under test beside the host back end, holding the same bytes.
pub struct Bench {
    pub device: Rig,
    reference: Rig,
    alike: HashSet<Storage>,
    runs: u64,
}

impl Bench {
    pub fn new(device: Rig, reference: Rig) -> Self {
        Self { device, reference, alike: HashSet::new(), runs: 0 }
    }

    /// Runs `call` on the device. If that succeeds and `compare` is set, runs it on the host back end too,
    /// and compares the whole allocation that it wrote to.
    pub fn run(&mut self, transfer: &Transfer, compare: bool, call: impl Fn(&mut Rig) -> Outcome) -> Answer {
        self.runs += 1;
        let storages = transfer.ends.each_ref().map(|end| transfer.storage(end));
        for storage in storages.into_iter().flatten() {
            // Copies and fills make memory ever more uniform, which would hide misplaced bytes.
            if !self.alike.contains(&storage) || self.runs.is_multiple_of(32) {
                for (name, rig) in [("device", &mut self.device), ("host back end", &mut self.reference)] {
                    if let Err(error) =
                        rig.scramble(storage, self.runs * 2 + u64::from(Some(storage) == storages[1]))
                    {
                        return Answer::Skipped(format!("filling on the {name}: {error}"));
                    }
                }
                self.alike.insert(storage);
            }
        }
        let answer = Answer::from(call(&mut self.device));
        let (Answer::Accepted, Some(written)) = (&answer, storages[1]) else { return answer };
        self.alike.remove(&written);
        if let Err(error) = self.device.wait() {
            return Answer::Wrong(error.to_string());
        }
        if !compare {
            return answer;
        }
        let reference = &mut self.reference;
        let expected = call(reference).and_then(|()| reference.wait()).and_then(|()| reference.read(written));
        match (self.device.read(written), expected) {
            (Ok(got), Ok(expected)) if got == expected => {
                self.alike.insert(written);
                Answer::Verified
            }
            (Ok(got), Ok(expected)) => {
                let wrong = got.iter().zip(&expected).filter(|(got, expected)| got != expected);
                Answer::Wrong(format!("bytes differ: {}", wrong.count()))
            }
            (Err(error), _) => Answer::Wrong(format!("reading back: {error}")),
            (_, Err(error)) => Answer::Wrong(format!("on the host back end {error}")),
        }
    }
}
