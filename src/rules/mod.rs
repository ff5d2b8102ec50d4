//! What a block must satisfy.
#![warn(clippy::arithmetic_side_effects)]

mod array;
mod array_copy;
mod batch;
mod call;
mod copy;
mod external;
mod fill;
mod findings;
mod limits;
mod tensor_map;
mod texture;
mod video;

pub use array::ArrayInfo;
#[cfg(feature = "driver")]
pub(crate) use array_copy::WIDEST_UNALIGNED_BYTES;
#[cfg(feature = "driver")]
pub(crate) use array_copy::{apply_to_copy, apply_to_member};
pub use call::{PitchedArgs, SurfaceArgs, TextureArgs};
pub(crate) use copy::{Place, RawEnd};
pub(crate) use external::imported_array;
pub use external::{ExternalHandle, SemaphoreValue};
pub(crate) use findings::{Found, Rules, check_by_rules};
pub use limits::Limits;
pub(crate) use tensor_map::AnyMap;
pub use tensor_map::{BoxElement, BoxLayout};
pub(crate) use texture::apply_to_texture;
pub use texture::{Fetch, Resource};

use crate::violation::{Rule, Violation};

/// A block that can be held against the rules with no driver. With one, `Context::explain` knows more.
///
/// A handle hides its array, so the rules that need its shape or format are skipped. To apply them, check a pair of the
/// block and what you know: `(&copy, [source, destination])` or `(TextureArgs { .. }, array)`, each an `Option<&ArrayInfo>`.
/// The 2D and peer copies convert to a 3D one with `into`.
///
/// ```
/// use cuda_params::{Check, Limits, Rule, raw};
///
/// let block = raw::CUDA_MEMCPY2D { WidthInBytes: 64, Height: 4, ..Default::default() };
/// assert_eq!(block.check(&Limits::SM_90).unwrap_err().rule, Rule::UnknownMemoryType);
/// ```
pub trait Check {
    /// Applies every rule that the block and the limits alone decide. It dereferences nothing.
    fn check(&self, limits: &Limits) -> Result<(), Violation>;

    /// Reports every rule that the block breaks, and not only the first. That includes [warnings](Rule::severity)
    /// that `check` lets pass. Rules that rest on a broken one are skipped.
    ///
    /// ```
    /// use cuda_params::{Check, Limits, Rule, raw};
    ///
    /// let block = raw::CUDA_MEMSET_NODE_PARAMS { elementSize: 1, value: 256, width: 8, height: 1, ..Default::default() };
    /// let mut rules = Vec::new();
    /// block.findings(&Limits::SM_90, &mut |finding| rules.push(finding.rule));
    /// assert_eq!(rules, [Rule::FillValue, Rule::NullAddress]);
    /// ```
    fn findings(&self, limits: &Limits, report: &mut dyn FnMut(Violation)) {
        self.check(limits).err().into_iter().for_each(report);
    }
}

/// Refuses a value of a C enum that the crate has no name for.
fn known(
    field: &'static str,
    value: u32,
    constant: Option<&crate::raw::layout::Constant>,
) -> Result<(), Violation> {
    constant.map(drop).ok_or(Rule::UnknownValue.with(field, value, 0_u32))
}

/// Refuses flags that the crate has no name for. The driver lets those in `taken` pass.
fn known_flags(field: &'static str, bits: u32, named: u32, taken: u32) -> Result<(), Violation> {
    Rule::UnknownFlags.equal(field, bits & !named & !taken, 0_u32)?;
    Rule::Undocumented.equal(field, bits & taken, 0_u32)
}

/// Refuses reserved words that are not all zero.
fn reserved(
    field: &'static str,
    words: &(impl zerocopy::IntoBytes + zerocopy::Immutable),
) -> Result<(), Violation> {
    if words.as_bytes().iter().all(|&byte| byte == 0) { Ok(()) } else { Err(Rule::ReservedNotZero.on(field)) }
}
