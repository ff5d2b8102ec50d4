//! Compares the function table with the versioned typedefs of `cudaTypedefs.h` and the prototypes of `cuda.h`.

use std::collections::{BTreeMap, HashMap, HashSet};

use cuda_params::{
    driver::{SIGNATURES, Signature},
    raw::{CUresult, layout::CType},
};

use super::{
    CudaHeader,
    exact::{c_name, describe},
};
use crate::{
    Report,
    report::ABSENT,
    types::{Id, Type},
};

const MARK: &str = "layout_symbols";

/// Source that, once preprocessed, lists the symbol behind each function's name, such as `cuMemcpy2D_v2`.
pub fn symbol_probe() -> String {
    SIGNATURES.iter().fold(MARK.to_owned(), |source, signature| source + " " + signature.name()) + "\n"
}

/// Source that gives a name to the type of each function that the header declares.
pub fn prototype_probes(preprocessed: &str) -> String {
    let (header, symbols) = preprocessed.rsplit_once(MARK).unwrap_or_default();
    let code = header.lines().filter(|line| !line.starts_with('#'));
    let words: HashSet<_> =
        code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')).collect();
    let declared =
        SIGNATURES.iter().zip(symbols.split_whitespace()).filter(|(_, symbol)| words.contains(symbol));
    declared.fold("int layout_probe;\n".into(), |source, (signature, symbol)| {
        format!("{source}typedef __typeof__({symbol}) *layout_{};\n", signature.method)
    })
}

impl CudaHeader {
    pub(super) fn check_functions(&self, report: &mut Report) {
        if !self.has_typedefs {
            report
                .notes
                .push("no cudaTypedefs.h lies beside it, so the functions' versions were not checked".into());
        }
        let mut typedefs = HashMap::<&str, BTreeMap<u32, Id>>::new();
        for (name, &id) in &self.types.by_name {
            if let Some((function, version)) =
                name.strip_prefix("PFN_").and_then(|name| name.rsplit_once("_v"))
                && let Ok(version) = version.parse()
            {
                typedefs.entry(function).or_default().insert(version, id);
            }
        }
        for signature in SIGNATURES {
            if report.expects(signature.version) {
                self.check_function(
                    signature,
                    typedefs.get(signature.name()).unwrap_or(&BTreeMap::new()),
                    report,
                );
            }
        }
    }

    fn check_function(&self, signature: &Signature, versions: &BTreeMap<u32, Id>, report: &mut Report) {
        let name = signature.name();
        let replaced = signature.replaced.is_some_and(|version| report.expects(version));
        let typedef = versions.get(&signature.version);
        report.functions += usize::from(typedef.is_some() || !replaced);

        match typedef {
            Some(id) => self.compare(&format!("PFN_{name}_v{}", signature.version), signature, *id, report),
            None if self.has_typedefs && !replaced => {
                let known: Vec<_> = versions.keys().map(u32::to_string).collect();
                let header = if known.is_empty() { ABSENT.into() } else { known.join(" or ") };
                report.differ((name, ""), "version", signature.version, header);
            }
            None => {}
        }

        if replaced {
            return;
        }
        let Some(prototype) = self.types.named(&format!("layout_{}", signature.method)) else {
            return report.differ((name, ""), "the function", "declared", ABSENT);
        };
        // A header may give the name to a later signature. The driver still serves ours, by its version.
        let mut later = versions.range(signature.version + 1..);
        if !later.any(|(_, id)| self.types.canonical(*id) == self.types.canonical(prototype)) {
            self.compare(name, signature, prototype, report);
        }
    }

    /// Compares `signature` with `id`, a pointer to a function.
    fn compare(&self, item: &str, signature: &Signature, id: Id, report: &mut Report) {
        let comparison = self.comparison();
        let function = match self.types.resolved(id) {
            Type::Pointer { to, .. } => self.types.resolved(*to),
            other => other,
        };
        let Type::Function { returns, arguments, variadic } = function else {
            return report.differ((item, ""), "type", "a function", self.types.canonical(id));
        };
        if !comparison.same_type(&CUresult::LAYOUT, *returns) {
            report.differ(
                (item, "result"),
                "type",
                describe(&CUresult::LAYOUT),
                self.types.describe(*returns),
            );
        }
        if *variadic || arguments.len() != signature.arguments.len() {
            let rust: Vec<_> = signature.arguments.iter().map(c_name).collect();
            let header: Vec<_> = arguments
                .iter()
                .map(|id| self.types.c_name(*id))
                .chain(variadic.then(|| "...".into()))
                .collect();
            let [rust, header] = [rust, header].map(|list| format!("({})", list.join(", ")));
            return report.differ((item, ""), "the argument list", rust, header);
        }
        for (number, (rust, id)) in (1..).zip(signature.arguments.iter().zip(arguments)) {
            if !comparison.same_type(rust, *id) {
                report.differ(
                    (item, &format!("argument{number}")),
                    "type",
                    describe(rust),
                    self.types.describe(*id),
                );
            }
        }
    }
}
