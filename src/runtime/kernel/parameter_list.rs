//! The parameters that a kernel declares, and the check of a launch's arguments against them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::driver::{Driver, DriverError};
use crate::raw::{CUDA_ERROR_INVALID_VALUE, CUfunction};
use crate::runtime::error::Error;

/// The size of each of a kernel's parameters, in bytes.
#[derive(Clone)]
pub(super) struct ParameterList {
    sizes: Arc<[usize]>,
    /// Whether extra and oversized arguments are refused too. The driver ignores what it does not need.
    pub(super) exact: bool,
}

/// How many parameters each kernel of a PTX text declares.
///
/// No driver call gives the count. Asking past the last parameter does, but compute-sanitizer and the driver's
/// log report that as an error of the user's program.
pub(super) fn parameter_counts(ptx: &str) -> HashMap<String, usize> {
    let (mut code, mut rest) = (String::new(), ptx);
    while let Some((before, after)) = rest.split_once('/') {
        code.extend([before, " "]);
        let past = |end| after[1..].split_once(end).map_or("", |(_, rest)| rest);
        rest = match after.chars().next() {
            Some('/') => past("\n"),
            Some('*') => past("*/"),
            _ => after,
        };
    }
    code.push_str(rest);
    let count = |entry: &str| {
        let head = entry.split([')', '{', ';']).next()?;
        let name = head.split('(').next()?.split_whitespace().next()?;
        Some((name.into(), head.matches(".param").count()))
    };
    code.split(".entry").skip(1).filter_map(count).collect()
}

impl ParameterList {
    /// # Safety
    /// The kernel is alive.
    pub(super) unsafe fn read(
        driver: &Driver,
        kernel: CUfunction,
        count: Option<usize>,
    ) -> Result<Self, DriverError> {
        let mut sizes = Vec::new();
        while Some(sizes.len()) != count {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the caller's promise, and the call only writes the two numbers.
            match unsafe { driver.cuFuncGetParamInfo(kernel, sizes.len(), &raw mut offset, &raw mut size) } {
                Ok(()) => sizes.push(size),
                Err(error) if error.code() == Some(CUDA_ERROR_INVALID_VALUE) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Self { sizes: sizes.into(), exact: false })
    }

    /// `given` holds the size of each argument.
    pub(super) fn check(&self, given: &[usize]) -> Result<(), Error> {
        for (number, (index, &declared)) in (1..).zip(self.sizes.iter().enumerate()) {
            match given.get(index) {
                None => return Err(Error::MissingArgument { number, count: self.sizes.len() }),
                Some(&given) if given < declared || self.exact && given > declared => {
                    return Err(Error::ArgumentSize { number, given_bytes: given, declared_bytes: declared });
                }
                Some(_) => {}
            }
        }
        if self.exact && given.len() > self.sizes.len() {
            return Err(Error::ExtraArgument { count: self.sizes.len() });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{ParameterList, parameter_counts};

    #[test]
    fn parameters_are_counted_outside_comments_and_bodies() {
        let ptx = ".file 1 \"a/b.cu\" // .entry hidden(.param .u8 a)
            .visible .entry two(.param .u64 a, /* .param .u64 b), // */ .param .align 8 .b8 c[16])
            .maxntid 256 { .param .b32 in_a_call; }
            .func (.param .b32 result) helper(.param .b32 a) {}
            .entry none { ret; } .entry\tempty\r\n()\r\n{}";
        let expected = [("two", 2), ("none", 0), ("empty", 0)].map(|(name, count)| (name.into(), count));
        assert_eq!(parameter_counts(ptx), expected.into());
    }

    #[test]
    fn too_few_or_too_small_is_refused_and_more_only_when_exact() {
        let refusal = |exact, given: &[usize]| {
            ParameterList { sizes: [8, 4].into(), exact }.check(given).err().map(|error| error.to_string())
        };
        for exact in [false, true] {
            assert_eq!(refusal(exact, &[8, 4]), None);
            assert_eq!(refusal(exact, &[8]).unwrap(), "argument 2 is missing: the kernel takes 2");
            assert_eq!(
                refusal(exact, &[4, 4]).unwrap(),
                "argument 1 has 4 B, but the kernel takes 8 B there"
            );
        }
        assert_eq!(refusal(false, &[8, 8, 1]), None);
        assert_eq!(refusal(true, &[8, 8]).unwrap(), "argument 2 has 8 B, but the kernel takes 4 B there");
        assert_eq!(refusal(true, &[8, 4, 1]).unwrap(), "argument 3 is one too many: the kernel takes 2");
    }
}
