//! The parameters that a kernel declares in its PTX, and the check of a launch's arguments against them.
//!
//! The driver tells only their sizes, and only from CUDA 12.4 on.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

use crate::runtime::error::Error;

/// A parameter, or an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Parameter {
    pub bytes: usize,
    /// `None` for a struct or untyped bits. An address counts as an integer.
    pub is_float: Option<bool>,
}

impl Parameter {
    pub fn of<T: 'static>() -> Self {
        macro_rules! is_one_of {
            ($($type:ty),*) => { [$(TypeId::of::<$type>()),*].contains(&TypeId::of::<T>()) };
        }
        let is_float = is_one_of!(f32, f64);
        let is_integer = is_one_of!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize)
            || is_one_of!(crate::raw::CUdeviceptr, crate::raw::CUtexObject, crate::raw::CUsurfObject);
        Self { bytes: size_of::<T>(), is_float: (is_float || is_integer).then_some(is_float) }
    }

    /// Reads what follows `.param`, such as `.u64 .ptr .global out` or `.align 8 .b8 box[16]`.
    fn parse(declaration: &str) -> Option<Self> {
        let directives = declaration.split('.').skip(1).filter_map(|rest| rest.split_whitespace().next());
        let mut lanes = Vec::new();
        let mut scalar = None;
        for directive in directives {
            match (directive.split_at_checked(1), directive) {
                (_, "texref" | "surfref" | "samplerref") => scalar = Some(("b", 64)),
                (_, "f16x2") => scalar = Some(("b", 32)),
                (Some(("v", count)), _) => lanes.push(count),
                (Some((kind @ ("b" | "u" | "s" | "f"), bits)), _) => {
                    scalar = scalar.or(bits.parse::<usize>().ok().map(|bits| (kind, bits)));
                }
                _ => {}
            }
        }
        lanes.extend(declaration.split('[').skip(1).filter_map(|rest| rest.split(']').next()));
        let (kind, bits) = scalar?;
        let bytes =
            lanes.iter().try_fold(bits / 8, |bytes, count| bytes.checked_mul(integer(count.trim())?))?;
        // Rust has no stable `f16`, so its bits come as an integer.
        let is_typed = lanes.is_empty() && kind != "b" && (kind, bits) != ("f", 16);
        Some(Self { bytes, is_float: is_typed.then_some(kind == "f") })
    }
}

fn integer(literal: &str) -> Option<usize> {
    let literal = literal.trim_end_matches('U');
    match literal.strip_prefix('0').filter(|rest| !rest.is_empty()) {
        Some(rest) if rest.starts_with(['x', 'X']) => usize::from_str_radix(&rest[1..], 16).ok(),
        Some(rest) if rest.starts_with(['b', 'B']) => usize::from_str_radix(&rest[1..], 2).ok(),
        Some(octal) => usize::from_str_radix(octal, 8).ok(),
        None => literal.parse().ok(),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ParameterList(Arc<[Parameter]>);

/// The text with a space in place of each comment and string.
fn code_of(ptx: &str) -> String {
    let mut code = String::new();
    let mut rest = ptx;
    while let Some(start) = rest.find(['/', '"']) {
        code.extend([&rest[..start], " "]);
        rest = &rest[start..];
        let ends = [("//", "\n"), ("/*", "*/"), ("\"", "\"")];
        let skipped = ends.iter().find_map(|(opening, closing)| {
            Some(rest.strip_prefix(opening)?.split_once(closing).map_or("", |(_, after)| after))
        });
        rest = skipped.unwrap_or(&rest[1..]);
    }
    code + rest
}

impl ParameterList {
    /// The list of each kernel in a PTX text, unless it is in a form that no compiler is known to write.
    pub(super) fn of_kernels(ptx: &str) -> HashMap<String, Self> {
        let kernel = |entry: &str| {
            let head = entry.split([')', '{', ';']).next()?;
            let (name, list) = head.split_once('(').unwrap_or((head, ""));
            let parameters =
                list.split(".param").skip(1).map(|text| Parameter::parse(text.split(',').next()?));
            Some((name.split_whitespace().next()?.into(), Self(parameters.collect::<Option<_>>()?)))
        };
        code_of(ptx).split(".entry").skip(1).filter_map(kernel).collect()
    }

    pub(super) fn check(&self, arguments: &[Parameter]) -> Result<(), Error> {
        for (number, (given, declared)) in (1..).zip(arguments.iter().zip(self.0.iter())) {
            if given.bytes != declared.bytes {
                return Err(Error::ArgumentSize {
                    number,
                    given_bytes: given.bytes,
                    declared_bytes: declared.bytes,
                });
            }
            if let Some((is_float, _)) =
                given.is_float.zip(declared.is_float).filter(|(one, other)| one != other)
            {
                return Err(Error::ArgumentKind { number, is_float });
            }
        }
        match self.0.len() {
            count if arguments.len() < count => {
                Err(Error::MissingArgument { number: arguments.len() + 1, count })
            }
            count if arguments.len() > count => Err(Error::ExtraArgument { count }),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Parameter, ParameterList};

    #[test]
    fn parameters_are_read_outside_comments_strings_and_bodies() {
        let ptx = ".file 1 \"a/*b//c.entry d(.param .u8 e).cu\" // .entry hidden(.param .u8 a)
            .visible .entry two(.param .u64 .ptr.global.align 16 a, /* .param .u64 b), // */ .param .align 8 .b8 c[16])
            .maxntid 256 { .param .b32 in_a_call; }
            .func (.param .b32 result) helper(.param .b32 a) {}
            .entry none { ret; } .entry\tempty\r\n()\r\n{}
            .entry kinds(.param.f32 a,.param .s16 b, .param .b32 c, .param .f32 d[0x2][3], .param .texref e) {}
            .entry unreadable(.param .b8 a[2 * 4]) {}";
        let list = |all: &[_]| {
            ParameterList(all.iter().map(|&(bytes, is_float)| Parameter { bytes, is_float }).collect())
        };
        let expected = [
            ("two", list(&[(8, Some(false)), (16, None)])),
            ("none", list(&[])),
            ("empty", list(&[])),
            ("kinds", list(&[(4, Some(true)), (2, Some(false)), (4, None), (24, None), (8, None)])),
        ];
        assert_eq!(ParameterList::of_kernels(ptx), expected.map(|(name, list)| (name.into(), list)).into());
    }

    #[test]
    fn any_other_size_count_or_kind_is_refused() {
        let kernels = ParameterList::of_kernels(
            ".entry scale(.param .u64 values, .param .f32 factor, .param .u32 count)",
        );
        let refusal =
            |given: &[Parameter]| kernels["scale"].check(given).err().map(|error| error.to_string());
        let [address, float, integer] =
            [Parameter::of::<u64>(), Parameter::of::<f32>(), Parameter::of::<i32>()];
        assert_eq!(refusal(&[address, float, integer]), None);
        assert_eq!(refusal(&[address, Parameter::of::<[u8; 4]>(), Parameter::of::<[f32; 1]>()]), None);
        for (given, expected) in [
            (
                &[address, Parameter::of::<f64>(), integer][..],
                "argument 2 has 8 B, but the kernel takes 4 B there",
            ),
            (&[integer, float, integer], "argument 1 has 4 B, but the kernel takes 8 B there"),
            (&[address, integer, integer], "argument 2 is an integer, but the kernel takes a float there"),
            (
                &[address, float, float],
                "argument 3 is a float, but the kernel takes an integer or an address there",
            ),
            (&[address, float], "argument 3 is missing: the kernel takes 3"),
            (&[address, float, integer, integer], "argument 4 is one too many: the kernel takes 3"),
        ] {
            assert_eq!(refusal(given).as_deref(), Some(expected));
        }
    }
}
