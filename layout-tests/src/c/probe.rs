//! Asks a compiler for what debug information does not give, such as the alignment of structs.
//!
//! Each question is one line of source code. One about an alignment is a struct that points to the type, and to an array as
//! long as its alignment. Asking also makes the compiler lay out a template instance that the header only names.

use std::collections::HashSet;

use super::compiler::{Compiler, PROBE_FILE};
use crate::{
    Error,
    types::{Id, Type, Types},
};

/// The structs and unions whose alignments are asked for.
pub struct Alignments(Vec<(String, &'static str)>);

/// Every type in the header and in `source`, with alignments.
pub fn lay_out(compiler: &Compiler, source: &str) -> Result<Types, Error> {
    let alignments = Alignments::of(&compiler.types(source)?);
    let mut types =
        ask(alignments.questions(false).collect(), |probes| compiler.types(&format!("{probes}\n{source}")))?;
    alignments.record(&mut types);
    Ok(types)
}

/// Whether the name belongs to the C++ library, the compiler or a probe.
pub fn is_internal(qualified: &str) -> bool {
    ["std::", "__gnu_", "__cxx", "__va_list", "_Z", "typedef ", "layout_probe"]
        .iter()
        .any(|start| qualified.starts_with(start))
}

/// Compiles the `questions`. One that the compiler refuses, such as one about a template that cannot be instantiated, is dropped.
pub fn ask<T>(mut questions: Vec<String>, compile: impl Fn(&str) -> Result<T, Error>) -> Result<T, Error> {
    loop {
        let error = match compile(&questions.join("\n")) {
            Ok(answers) => return Ok(answers),
            Err(error) => error,
        };
        let mut is_shorter = false;
        for line in refused_lines(&error) {
            let question = line.checked_sub(1).and_then(|at| questions.get_mut(at));
            is_shorter |= question.is_some_and(|question| !std::mem::take(question).is_empty());
        }
        if !is_shorter {
            return Err(error);
        }
    }
}

impl Alignments {
    /// Each struct or union that source code can name, but for most of the C++ library's. The names come from the compiler, never
    /// from the user.
    pub fn of(types: &Types) -> Self {
        let question = |(qualified, id): (&String, &Id)| {
            let keyword = match types.get(*id) {
                Type::Typedef { .. } => "",
                Type::Record { union: true, .. } => "union ",
                _ => "struct ",
            };
            let has_layout = match types.resolved(*id) {
                Type::Incomplete { name } => name.contains('<'),
                found => matches!(found, Type::Record { .. }),
            };
            let plain = |c: char| c.is_alphanumeric() || "_:<>, *-".contains(c);
            let is_data = ["std::pair<", "std::array<", "std::complex<"]
                .iter()
                .any(|start| qualified.starts_with(start))
                && qualified.ends_with('>');
            let wanted = has_layout && (is_data || !is_internal(qualified)) && qualified.chars().all(plain);
            wanted.then(|| (qualified.clone(), keyword))
        };
        Self(types.by_name.iter().filter_map(question).collect())
    }

    pub fn questions(&self, cplusplus: bool) -> impl Iterator<Item = String> {
        self.0.iter().enumerate().map(move |(n, (qualified, keyword))| {
            let asked = format!("{keyword}{qualified}");
            let plain = format!("char (*plain)[1 + (__has_trivial_copy({asked}) && __has_trivial_destructor({asked}))];");
            let plain = if cplusplus { &plain } else { "" };
            format!("struct layout_probe_{n} {{ {asked} *type; char (*align)[__alignof__({asked})]; {plain} }} *layout_probe_use_{n};")
        })
    }

    /// Notes the answers in the `types` that the questions were compiled to.
    pub fn record(&self, types: &mut Types) {
        for (n, (qualified, _)) in self.0.iter().enumerate() {
            let members =
                types.named(&format!("layout_probe_{n}")).map_or(&[][..], |probe| types.members(probe));
            let target = |n: usize| types.target(members.get(n)?.id);
            if let (Some(id), Some(array)) = (target(0), target(1)) {
                let align = types.size(array);
                let record = types.resolve(id);
                let is_special = target(2).is_some_and(|plain| types.size(plain) == 1);
                // A typedef may have an alignment of its own, so its struct's answer comes first.
                types.alignments.entry(record).or_insert(align);
                types.alignments.insert(id, align);
                types.passed_by_reference.extend(is_special.then_some(record));
                if let Some(unnamed) =
                    types.declarations.get_mut(&record).filter(|found| found.name.is_empty())
                {
                    (unnamed.scope, unnamed.name) = (String::new(), qualified.clone());
                }
                types.by_name.insert(qualified.clone(), id);
            }
        }
    }
}

/// The lines of the probe file that the messages name, as `file:12:`.
fn refused_lines(error: &Error) -> HashSet<usize> {
    let Error::Compile { output, .. } = error else { return HashSet::new() };
    let line = |after: &str| after.strip_prefix(':')?.split(':').next()?.parse().ok();
    output.split(PROBE_FILE).skip(1).filter_map(line).collect()
}
