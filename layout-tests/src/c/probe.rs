//! Asks a compiler for the alignment of structs, which debug information does not give.
//!
//! Each question is a struct that points to the type, and to an array as long as its alignment. Asking also
//! makes the compiler lay out a template instance that the header only names.

use std::collections::HashSet;

use super::compiler::{Compiler, PROBE_FILE};
use crate::{
    Error,
    types::{Id, Type, Types},
};

const PREFIX: &str = "layout_probe_";

/// A type to ask about. Both texts come from the compiler, never from the user.
struct Question {
    qualified: String,
    keyword: &'static str,
}

/// Every type in the header and in `source`, with alignments.
pub fn lay_out(compiler: &Compiler, source: &str) -> Result<Types, Error> {
    ask(&compiler.types(source)?, false, |probes| compiler.types(&format!("{probes}{source}")))
}

/// One for each struct or union that source code can name, but for the C++ library's. For the device, nvcc
/// describes only the types that are asked about, so enums and other typedefs get one too.
fn questions(types: &Types, on_device: bool) -> Vec<Question> {
    let question = |(qualified, id): (&String, &Id)| {
        let keyword = match types.get(*id) {
            Type::Typedef { .. } => "",
            Type::Enum { .. } => "enum ",
            Type::Record { union: true, .. } => "union ",
            _ => "struct ",
        };
        let has_layout = match types.resolved(*id) {
            Type::Incomplete { name } => name.contains('<'),
            Type::Record { .. } => true,
            _ => on_device && types.size(*id) > 0,
        };
        let plain = |c: char| c.is_alphanumeric() || "_:<>, *-".contains(c);
        let wanted = has_layout && !is_internal(qualified) && qualified.chars().all(plain);
        wanted.then(|| Question { qualified: qualified.clone(), keyword })
    };
    types.by_name.iter().filter_map(question).collect()
}

/// Whether the name belongs to the C++ library, the compiler or a probe.
pub fn is_internal(qualified: &str) -> bool {
    ["std::", "__gnu_", "__cxx", "__va_list", "__fatBin", "_Z", "typedef ", "layout_probe"]
        .iter()
        .any(|start| qualified.starts_with(start))
}

/// Compiles questions about the `known` types, and records the answers in the result.
/// A question that the compiler refuses, such as one about a private type, is dropped.
pub fn ask(
    known: &Types,
    on_device: bool,
    compile: impl Fn(&str) -> Result<Types, Error>,
) -> Result<Types, Error> {
    let mut questions = questions(known, on_device);
    loop {
        let probes = questions.iter().enumerate().map(|(n, Question { qualified, keyword })| {
            let (asked, probe) = (format!("{keyword}{qualified}"), format!("struct {PREFIX}{n}"));
            // For the device, nvcc describes only the types that code needs the size of.
            let user = match on_device {
                true => format!("__device__ void {PREFIX}use_{n}({probe} *probe) {{ probe->type++; }}"),
                false => format!("{probe} *{PREFIX}use_{n};"),
            };
            format!("{probe} {{ {asked} *type; char (*align)[__alignof__({asked})]; }}; {user}\n")
        });
        let error = match compile(&probes.collect::<String>()) {
            Ok(mut types) => {
                record(&questions, &mut types);
                return Ok(types);
            }
            Err(error) => error,
        };
        let (refused, count) = (refused_lines(&error), questions.len());
        questions =
            (1..).zip(questions).filter(|(line, _)| !refused.contains(line)).map(|(_, kept)| kept).collect();
        if questions.len() == count {
            return Err(error);
        }
    }
}

fn record(questions: &[Question], types: &mut Types) {
    for (n, question) in questions.iter().enumerate() {
        let members = types.named(&format!("{PREFIX}{n}")).map_or(&[][..], |probe| types.members(probe));
        let target = |n: usize| types.target(members.get(n)?.id);
        if let (Some(id), Some(array)) = (target(0), target(1)) {
            let (align, record) = (types.size(array), types.resolve(id));
            // A typedef may have an alignment of its own, so its struct's answer comes first.
            types.alignments.entry(record).or_insert(align);
            types.alignments.insert(id, align);
            if let Some(unnamed) = types.declarations.get_mut(&record).filter(|found| found.name.is_empty()) {
                (unnamed.scope, unnamed.name) = (String::new(), question.qualified.clone());
            }
            types.by_name.insert(question.qualified.clone(), id);
        }
    }
}

/// The lines of the probe file that the messages name, as `file:12:` or, from nvcc, as `file(12)`.
fn refused_lines(error: &Error) -> HashSet<usize> {
    let Error::Compile { output, .. } = error else { return HashSet::new() };
    let line = |after: &str| after.get(1..)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    output.split(PROBE_FILE).skip(1).filter_map(line).collect()
}
