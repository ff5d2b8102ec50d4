//! Seeded random functions and enums, written in C and in Rust. Half have one planted change, which always alters what a
//! call or a value means. All have changes that do not.

use std::collections::HashMap;

use fastrand::Rng;

use super::support::{Project, json};

const PAIRS_OF_EACH_KIND: usize = 2500;

/// The ways to write each thing in C, and in Rust. No two things pass for each other.
const THINGS: &[(&[&str], &[&str])] = &[
    (&["char", "uint8_t", "bool"], &["i8", "u8", "bool"]),
    (&["short", "uint16_t"], &["i16", "u16"]),
    (&["int", "unsigned", "const int32_t"], &["i32", "u32"]),
    (&["float"], &["f32"]),
    (&["double"], &["f64"]),
    (&["float *", "const float *__restrict"], &["*mut f32", "*const f32", "Option<&'static f32>"]),
    (&["double *"], &["*mut f64"]),
    (&["int *", "const uint32_t *"], &["*mut i32", "std::ptr::NonNull<u32>"]),
    (&["struct Point"], &["Point"]),
    (&["const struct Point *"], &["*const Point"]),
    (&["struct Point **"], &["*mut *mut Point"]),
];

#[derive(Clone)]
struct Function {
    /// The number in each one's name, and its thing.
    arguments: Vec<(usize, usize)>,
    result: Option<usize>,
}

fn other_thing(rng: &mut Rng, thing: usize) -> usize {
    (thing + rng.usize(1..THINGS.len())) % THINGS.len()
}

fn plant_in_function(rng: &mut Rng, Function { arguments, result }: &mut Function) {
    let at = rng.usize(..arguments.len());
    let count = arguments.len();
    match rng.u8(..5) {
        0 => drop(arguments.remove(at)),
        1 => arguments.insert(at, (99, rng.usize(..THINGS.len()))),
        2 => arguments.swap(at, (at + rng.usize(1..count)) % count),
        3 => arguments[at].1 = other_thing(rng, arguments[at].1),
        _ => *result = result.map_or(Some(0), |thing| rng.bool().then(|| other_thing(rng, thing))),
    }
}

fn write_function(rng: &mut Rng, number: usize, [c, rust]: &[Function; 2]) -> [String; 2] {
    let mut spell = |spellings: &[&'static str]| spellings[rng.usize(..spellings.len())];
    let theirs =
        Vec::from_iter(c.arguments.iter().map(|&(n, thing)| format!("{} argN{n}", spell(THINGS[thing].0))));
    let ours = Vec::from_iter(
        rust.arguments.iter().map(|&(n, thing)| format!("arg_n{n}: {}", spell(THINGS[thing].1))),
    );
    let their_result = c.result.map_or("void", |thing| spell(THINGS[thing].0));
    let our_result = rust.result.map_or("()", |thing| spell(THINGS[thing].1));
    [
        format!("{their_result} f{number}({}){}\n", theirs.join(", "), spell(&[";", " { }"])),
        format!("extern \"C\" {{ fn f{number}({}) -> {our_result}; }}\n", ours.join(", ")),
    ]
}

/// The number in each variant's name, and its value.
type Enum = Vec<(usize, i32)>;

fn plant_in_enum(rng: &mut Rng, variants: &mut Enum) {
    let at = rng.usize(..variants.len());
    let count = variants.len();
    match rng.u8(..4) {
        0 => drop(variants.remove(at)),
        1 => variants.insert(at, (99, 1 << 20)),
        2 => variants[at].1 += 1 << rng.u8(16..30),
        _ => {
            let other = (at + rng.usize(1..count)) % count;
            (variants[at].1, variants[other].1) = (variants[other].1, variants[at].1);
        }
    }
}

/// A value that follows the one before it is left to the compiler.
fn write_enum(rng: &mut Rng, number: usize, [c, rust]: &[Enum; 2]) -> [String; 2] {
    let list = |variants: &Enum, start: &str| {
        let implied = [0].into_iter().chain(variants.iter().map(|(_, value)| value + 1));
        let spell = |(&(n, value), implied): (&(usize, i32), i32)| match value == implied {
            true => format!("{start}{n}, "),
            false => format!("{start}{n} = {value}, "),
        };
        variants.iter().zip(implied).map(spell).collect::<String>()
    };
    let start = if rng.bool() { format!("LIB_E{number}_KIND_N") } else { format!("libE{number}KindN") };
    let last = if rng.bool() { format!("LIB_E{number}_FORCE_INT = 0x7fffffff") } else { String::new() };
    let hint = if rng.bool() { "C" } else { "i32" };
    [
        format!("typedef enum {{ {}{last} }} e{number}_t;\n", list(c, &start)),
        format!(
            "#[repr({hint})] enum E{number} {{ {} }}\n",
            list(rust, if rng.bool() { "KindN" } else { "N" })
        ),
    ]
}

#[test]
fn five_thousand_pairs_get_the_right_verdict() {
    let rng = &mut Rng::with_seed(1);
    let mut text =
        ["struct Point { float x, y, z; };\n", "#[repr(C)] struct Point { x: f32, y: f32, z: f32 }\n"]
            .map(String::from);
    let mut expected = Vec::new();
    for number in 0..PAIRS_OF_EACH_KIND {
        let arguments = (0..rng.usize(2..9)).map(|n| (n, rng.usize(..THINGS.len()))).collect();
        let function = Function { arguments, result: rng.bool().then(|| rng.usize(..THINGS.len())) };
        let mut value = -rng.i32(0..3);
        let variants = Enum::from_iter((0..rng.usize(2..9)).map(|n| {
            value += if rng.bool() { 1 } else { rng.i32(2..300) };
            (n, value - 1)
        }));
        let mut functions = [function.clone(), function];
        let mut enums = [variants.clone(), variants];
        let is_planted = number % 2 == 1;
        if is_planted {
            let side = rng.usize(..2);
            plant_in_function(rng, &mut functions[side]);
            plant_in_enum(rng, &mut enums[side]);
        }
        for (name, written) in
            [("f", write_function(rng, number, &functions)), ("E", write_enum(rng, number, &enums))]
        {
            text.iter_mut().zip(&written).for_each(|(text, more)| *text += more);
            expected.push((format!("{name}{number}"), if is_planted { "mismatch" } else { "ok" }, written));
        }
    }
    let found = json(&Project::c(&text[0]).with("ffi.rs", &text[1]).run("ffi.rs", &["--json"]));
    let rows = found["items"].as_array().unwrap().iter();
    let results: HashMap<_, _> = rows.map(|row| (row["rust"].as_str().unwrap(), &row["result"])).collect();
    for (name, verdict, [c, rust]) in expected {
        assert_eq!(results[&*name], verdict, "\n{c}{rust}");
    }
}
