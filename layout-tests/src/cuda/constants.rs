//! Compares the values of enums, flags and named handles, and looks for values that the crate lacks.

use std::collections::BTreeMap;

use cuda_params::{
    driver::SIGNATURES,
    raw::{
        CUtensorMap,
        layout::{self, CType, Constants, Kind, Layout},
    },
};

use super::{CudaHeader, exact::flatten};
use crate::{NewValue, Report, report::ABSENT, types::Type};

/// The macros in a preprocessed header that are constants of the crate, or flags of a set that blocks hold.
pub fn macros_of_interest(preprocessed: &str) -> impl Iterator<Item = &str> {
    let prefixes: Vec<_> =
        layout::constants().filter(|set| in_a_block(set)).filter_map(|set| set.flag_prefix).collect();
    let known: std::collections::HashSet<_> =
        layout::constants().flat_map(|set| set.values).map(|constant| constant.name).collect();
    preprocessed.lines().filter_map(move |line| {
        let (name, body) = line.strip_prefix("#define ")?.trim().split_once(' ')?;
        let wanted = known.contains(name) || prefixes.iter().any(|prefix| name.starts_with(prefix));
        (wanted && !name.contains('(') && !body.contains('"')).then_some(name)
    })
}

/// Whether a block, or the arguments from which a tensor map is made, can hold a value of `set`.
fn in_a_block(set: &Constants) -> bool {
    let makes_tensor_map = |arguments: &&[Layout]| {
        arguments
            .iter()
            .any(|layout| matches!(layout.kind, Kind::Pointer(to) if to().name == CUtensorMap::LAYOUT.name))
    };
    let arguments = SIGNATURES.iter().map(|signature| signature.arguments).filter(makes_tensor_map).flatten();
    layout::mirrors().map(|mirror| &mirror.layout).chain(arguments).any(|layout| holds(layout, set))
}

fn holds(layout: &Layout, set: &Constants) -> bool {
    let layout = flatten(layout).0;
    match layout.kind {
        Kind::Enum => layout.name == set.type_name,
        Kind::Struct(fields) | Kind::Union(fields) => fields.iter().any(|field| holds(&field.layout, set)),
        _ => layout.flag_prefix.is_some() && layout.flag_prefix == set.flag_prefix,
    }
}

/// Whether the header's `name = value` means something that `set` cannot say. A second name for a known
/// value does not, nor does the `_MAX` that ends an enum.
fn is_new(set: &Constants, name: &str, value: i64) -> bool {
    let mut known = set.values.iter().map(|constant| i64::from(constant.value));
    let unknown_value = match set.flag_prefix {
        Some(prefix) => name.starts_with(prefix) && value & !known.fold(0, |all, flag| all | flag) != 0,
        None => known.all(|other| other != value),
    };
    let sentinel = name.ends_with("_MAX") && value == i64::from(i32::MAX);
    unknown_value && !sentinel && set.values.iter().all(|constant| constant.name != name)
}

impl CudaHeader {
    pub(super) fn check_constants(&self, report: &mut Report) {
        let macros = self.macros.iter().map(|(name, value)| (name.as_str(), *value));
        let everything: BTreeMap<_, _> = self.types.enumerators().map(borrowed).chain(macros).collect();

        for set in layout::constants() {
            let own: Option<BTreeMap<_, _>> =
                match self.types.named(set.type_name).map(|id| self.types.resolved(id)) {
                    Some(Type::Enum { values, .. }) => Some(values.iter().map(borrowed).collect()),
                    _ => None,
                };
            let values = own.as_ref().unwrap_or(&everything);
            for constant in set.values {
                let place = (set.type_name, constant.name);
                let rust = i64::from(constant.value);
                match values.get(constant.name) {
                    // Before its date a name may have had another value, as two device attributes had in 11.8.
                    Some(&value) if value != rust && !report.expects(constant.since) => {}
                    Some(&value) => {
                        report.constants += 1;
                        report.found(constant.name, constant.since);
                        if value != rust {
                            report.differ(place, "value", rust, value);
                        }
                    }
                    None if report.expects(constant.since) => report.differ(place, "value", rust, ABSENT),
                    None => {}
                }
            }
            if (own.is_some() || set.flag_prefix.is_some()) && in_a_block(set) {
                let new = values.iter().filter(|(name, value)| is_new(set, name, **value));
                report.new_values.extend(new.map(|(name, value)| NewValue {
                    item: set.type_name.into(),
                    name: name.to_string(),
                    value: *value,
                }));
            }
        }
    }
}

fn borrowed((name, value): &(String, i64)) -> (&str, i64) {
    (name, *value)
}
