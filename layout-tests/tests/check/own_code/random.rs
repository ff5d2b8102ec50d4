//! Seeded random structs, written in C and in Rust. Two programs print their `sizeof` and `offsetof`, and the
//! checker's verdict must be what those numbers say.

use std::{collections::HashMap, fmt::Write, path::Path, process::Command};

use fastrand::Rng;

use super::support::{Project, json};

const PAIRS_IN_A_FILE: usize = 1000;

/// The C type, the Rust type, and whether it is a float.
const SCALARS: &[(&str, &str, bool)] = &[
    ("uint8_t", "u8", false),
    ("bool", "bool", false),
    ("int16_t", "i16", false),
    ("uint32_t", "u32", false),
    ("int64_t", "i64", false),
    ("size_t", "usize", false),
    ("void *", "*mut ()", false),
    ("float", "f32", true),
    ("double", "f64", true),
];

#[derive(Clone)]
struct Record {
    union: bool,
    packed: bool,
    align: Option<usize>,
    fields: Vec<Field>,
}

#[derive(Clone)]
struct Field {
    number: usize,
    length: Option<usize>,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Scalar(usize),
    Record(Record),
}

fn field(rng: &mut Rng, number: usize, may_nest: bool) -> Field {
    if may_nest && rng.u8(..12) == 0 {
        return Field { number, length: None, kind: Kind::Record(record(rng, false)) };
    }
    Field {
        number,
        length: (rng.u8(..4) == 0).then(|| rng.usize(1..6)),
        kind: Kind::Scalar(rng.usize(..SCALARS.len())),
    }
}

fn record(rng: &mut Rng, outermost: bool) -> Record {
    let fields = (0..rng.usize(2..6)).map(|number| field(rng, number, outermost)).collect();
    // Rust allows no `align` on or in a packed type.
    let packed = rng.u8(..10) == 0;
    let align = (outermost && !packed && rng.u8(..10) == 0).then(|| 16 << rng.u8(..2));
    Record { union: !outermost && rng.u8(..3) == 0, packed, align, fields }
}

/// One change. It may turn out to move nothing, as packing a struct of bytes does.
fn plant(rng: &mut Rng, record: &mut Record, outermost: bool) {
    let at = rng.usize(..record.fields.len());
    match (&mut record.fields[at].kind, rng.u8(..7)) {
        (Kind::Record(inner), _) => plant(rng, inner, false),
        (_, 0) if !record.union => drop(record.fields.remove(at)),
        (_, 1) if !record.union => record.fields.insert(at, field(rng, 9, false)),
        (_, 2) if at > 0 => record.fields.swap(at, at - 1),
        (_, 3) => record.fields[at].length = Some(record.fields[at].length.unwrap_or(1) + 1),
        (_, 4) if record.align.is_none() => record.packed = !record.packed,
        (_, 5) if outermost && !record.packed => record.align = record.align.xor(Some(16)),
        (Kind::Scalar(scalar), _) => *scalar = (*scalar + rng.usize(1..SCALARS.len())) % SCALARS.len(),
    }
}

/// One language's declarations, and the expressions that measure them.
#[derive(Default)]
struct Side {
    declarations: String,
    measures: String,
    /// For each outermost struct, the path of each field and whether it is a float.
    fields: Vec<Vec<(String, bool)>>,
}

impl Side {
    fn add(&mut self, is_rust: bool, record: &Record) {
        let name = format!("S{}", self.fields.len());
        self.fields.push(Vec::new());
        self.measures += &match is_rust {
            true => format!("size_of::<{name}>(), align_of::<{name}>(), "),
            false => format!("sizeof({name}), _Alignof({name}), "),
        };
        self.declare(is_rust, record, &name, (&name, ""));
    }

    fn declare(&mut self, is_rust: bool, record: &Record, name: &str, (outermost, prefix): (&str, &str)) {
        let mut body = String::new();
        for Field { number, length, kind } in &record.fields {
            let field = if is_rust { format!("field_n{number}") } else { format!("fieldN{number}") };
            let path = format!("{prefix}{field}");
            let (element, is_float) = match kind {
                Kind::Scalar(n) => {
                    (if is_rust { SCALARS[*n].1 } else { SCALARS[*n].0 }.to_owned(), SCALARS[*n].2)
                }
                Kind::Record(inner) => {
                    let inner_name = format!("{name}_{}{number}", if is_rust { "part" } else { "inner" });
                    self.declare(is_rust, inner, &inner_name, (outermost, &format!("{path}.")));
                    (inner_name, false)
                }
            };
            if is_rust {
                let whole = length.map_or(element.clone(), |length| format!("[{element}; {length}]"));
                write!(body, "{field}: {whole}, ").unwrap();
                write!(self.measures, "offset_of!({outermost}, {path}), size_of::<{whole}>(), ").unwrap();
            } else {
                write!(
                    body,
                    "{element} {field}{}; ",
                    length.map_or(String::new(), |length| format!("[{length}]"))
                )
                .unwrap();
                write!(self.measures, "offsetof({outermost}, {path}), sizeof((({outermost} *)0)->{path}), ")
                    .unwrap();
            }
            self.fields.last_mut().unwrap().push((path.replace("_n", "N"), is_float));
        }
        let keyword = if record.union { "union" } else { "struct" };
        let align = |word| record.align.map(|align| format!("{word}({align})"));
        let hint = |word| align(word).unwrap_or(if record.packed { "packed" } else { "" }.into());
        self.declarations += &match is_rust {
            true => format!("#[repr(C, {})] {keyword} {name} {{ {body}}}\n", hint("align")),
            false => format!("typedef {keyword} __attribute__(({})) {{ {body}}} {name};\n", hint("aligned")),
        };
    }

    /// Splits a program's output into the numbers of each struct.
    fn layouts(&self, output: &str) -> Vec<Numbers> {
        let mut numbers = output.split_whitespace().map(|number| number.parse().unwrap());
        let mut next = || numbers.next().unwrap();
        let layout = |fields: &Vec<(String, bool)>| Numbers {
            size: next(),
            align: next(),
            fields: fields
                .iter()
                .map(|(path, is_float)| (path.clone(), (next(), next(), *is_float)))
                .collect(),
        };
        self.fields.iter().map(layout).collect()
    }
}

#[derive(Debug)]
struct Numbers {
    size: usize,
    align: usize,
    fields: HashMap<String, (usize, usize, bool)>,
}

fn output_of(compiler: &str, source: &Path) -> String {
    let program = source.with_extension("exe");
    let built = Command::new(compiler).arg(source).arg("-o").arg(&program).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
}

/// Checks one file of pairs, and counts those that differ.
fn check_file(seed: u64, planted: bool) -> usize {
    let mut rng = Rng::with_seed(seed);
    let mut c = Side::default();
    let mut rust = Side::default();
    for _ in 0..PAIRS_IN_A_FILE {
        let record = record(&mut rng, true);
        let mut pair = [record.clone(), record];
        if planted {
            let side = rng.usize(..2);
            plant(&mut rng, &mut pair[side], true);
        }
        c.add(false, &pair[0]);
        rust.add(true, &pair[1]);
    }
    let c_program = format!(
        "#include <stdio.h>\n#include \"types.h\"\nsize_t all[] = {{ {} }};
         int main() {{ for (size_t n = 0; n < sizeof all / sizeof *all; n++) printf(\"%zu \", all[n]); }}",
        c.measures
    );
    let rust_program = format!(
        "#![allow(warnings)] use std::mem::*; include!(\"types.rs\"); static ALL: &[usize] = &[{}];
         fn main() {{ for number in ALL {{ print!(\"{{number}} \") }} }}",
        rust.measures
    );
    let project = Project::c(&c.declarations).with("types.rs", &rust.declarations);
    let project = project.with("in_c.c", &c_program).with("in_rust.rs", &rust_program);
    let in_c = c.layouts(&output_of("cc", &project.file("in_c.c")));
    let in_rust = rust.layouts(&output_of("rustc", &project.file("in_rust.rs")));

    let found = json(&project.run("types.rs", &["--json"]));
    let results: HashMap<_, _> = found["types"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["rust"].as_str().unwrap(), &row["result"]))
        .collect();
    let mut differing = 0;
    for (n, (c, rust)) in in_c.iter().zip(&in_rust).enumerate() {
        let agree = c.size == rust.size && c.align <= rust.align && c.fields == rust.fields;
        differing += usize::from(!agree);
        assert_eq!(
            results[&*format!("S{n}")],
            if agree { "ok" } else { "mismatch" },
            "seed {seed}, S{n}:\n{c:?}\n{rust:?}"
        );
    }
    differing
}

#[test]
#[ignore = "is slow"]
fn ten_thousand_right_pairs_pass() {
    assert_eq!((0..10).map(|seed| check_file(seed, false)).sum::<usize>(), 0);
}

#[test]
#[ignore = "is slow"]
fn ten_thousand_planted_changes_are_judged_as_the_numbers_say() {
    let differing: usize = (10..20).map(|seed| check_file(seed, true)).sum();
    assert!(differing > 9000, "only {differing} changes moved anything");
}
