//! The kinds of case, one for each block.

mod array;
mod batch;
mod copy;
mod fill;
mod im2col;
mod tensor_map;
mod texture;

use std::fmt::Debug;
use std::io::Write;
use std::time::Instant;

use cuda_params::Limits;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::dice::Dice;
use crate::record::{self, Answer};
use crate::rig::Rig;
use crate::transfer::Bench;
use crate::verdict::Verdict;

/// The blocks of one call. The first eight bytes choose among the functions that take them.
pub(crate) trait Case: Sized + Debug + FromBytes + IntoBytes + Immutable {
    /// `None` if the dice gave a case that is unsafe or too costly to submit.
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self>;

    fn judge(&self, limits: &Limits) -> Verdict;

    /// Only for a case that `draw` returned. The result is looked at if `verify` is set.
    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer;
}

/// When a worker stops.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub cases: usize,
    pub deadline: Instant,
}

type Work = fn(&Kind, &mut Bench, u64, Quota, &mut dyn Write) -> crate::Result<()>;

/// One kind of case.
pub struct Kind {
    pub name: &'static str,
    /// The functions that a case's first word chooses from.
    pub calls: &'static [&'static str],
    /// The crate's verdict on a recorded case, if the bytes are one.
    pub judge: fn(&[u8], &Limits) -> Option<Verdict>,
    /// A recorded case, spelt out.
    pub show: fn(&[u8]) -> String,
    work: Work,
}

/// Every kind.
pub const KINDS: &[Kind] = &[
    Kind::of::<copy::Copy2D>("copy2d", &["cuMemcpy2D", "cuMemcpy2DUnaligned", "cuMemcpy2DAsync"]),
    Kind::of::<copy::Copy3D>("copy3d", &["cuMemcpy3D", "cuMemcpy3DAsync", "graph", "graph, not launched"]),
    Kind::of::<copy::Peer>("peer", &["cuMemcpy3DPeer", "cuMemcpy3DPeerAsync"]),
    Kind::of::<batch::Batch>("batch", &["cuMemcpy3DBatchAsync"]),
    Kind::of::<fill::Fill>("fill", &["cuMemsetD2D", "cuMemsetD2DAsync", "graph", "graph, not launched"]),
    Kind::of::<array::Array2D>("array2d", &["cuArrayCreate"]),
    Kind::of::<array::Array3D>("array3d", &["cuArray3DCreate"]),
    Kind::of::<array::Mipmap>("mipmap", &["cuMipmappedArrayCreate"]),
    Kind::of::<texture::Texture>("texture", &["cuTexObjectCreate", "cuTexObjectCreate with a view"]),
    Kind::of::<texture::Surface>("surface", &["cuSurfObjectCreate"]),
    Kind::of::<tensor_map::TensorMap>("tensor", &["cuTensorMapEncodeTiled"]),
    Kind::of::<im2col::Im2col>("im2col", &["cuTensorMapEncodeIm2col", "cuTensorMapReplaceAddress"]),
    Kind::of::<im2col::Wide>("wide", &["cuTensorMapEncodeIm2colWide"]),
];

impl Kind {
    const fn of<C: Case>(name: &'static str, calls: &'static [&'static str]) -> Self {
        Self {
            name,
            calls,
            judge: |bytes, limits| Some(C::read_from_bytes(bytes).ok()?.judge(limits)),
            show: |bytes| C::read_from_bytes(bytes).map(|case| format!("{case:?}")).unwrap_or_default(),
            work: work::<C>,
        }
    }

    /// The kind of this name.
    pub fn named(name: &str) -> crate::Result<&'static Self> {
        Ok(KINDS
            .iter()
            .find(|kind| kind.name == name)
            .ok_or_else(|| format!("`{name}` is no kind of case"))?)
    }

    /// Draws cases, submits them to `device`, and writes a line for each. Fails if the context is lost.
    pub fn run(&self, device: Rig, seed: u64, quota: Quota, out: &mut dyn Write) -> crate::Result<()> {
        let mut bench = Bench::new(device, Rig::new(cuda_params::host::driver())?);
        (self.work)(self, &mut bench, seed, quota, out)
    }
}

fn work<C: Case>(
    kind: &Kind,
    bench: &mut Bench,
    seed: u64,
    quota: Quota,
    out: &mut dyn Write,
) -> crate::Result<()> {
    let (name, limits) = bench.device.describe()?;
    writeln!(out, "{}", record::device_line(&name, &limits))?;
    // The kinds that share a generator would otherwise draw the same cases.
    let seed = kind.name.bytes().fold(seed, |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
    let mut dice = crate::arrays::loaded_dice(seed);
    let mut seen = std::collections::HashSet::new();
    while seen.len() < quota.cases && Instant::now() < quota.deadline {
        let Some(case) = C::draw(&mut dice, &limits) else { continue };
        let line = record::case_line(kind.name, case.as_bytes());
        if !seen.insert(line.clone()) {
            continue;
        }
        out.write_all(line.as_bytes())?;
        let answer = case.submit(bench, case.judge(&limits).is_ok());
        out.write_all(format!("{answer}\n").as_bytes())?;
        if !matches!(
            answer,
            Answer::Accepted | Answer::Verified | Answer::Refused(cuda_params::raw::CUDA_ERROR_INVALID_VALUE)
        ) {
            bench.device.wait()?;
        }
    }
    Ok(())
}
