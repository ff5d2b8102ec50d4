//! What names say: which are the same, which mean padding, and which belong to CUDA.

use std::collections::BTreeMap;

/// The words that are keywords in Rust, and that `r#` makes names.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final \
                        fn for gen if impl in let loop macro match mod move mut override priv pub ref return static \
                        struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The names that the user has paired: `Type` or `Type.field` in Rust, with the name in the header.
pub type Pairs = BTreeMap<String, String>;

pub const NO_TYPES: &str = "the header defines no types at all";

/// The form in which names are compared: `seqLenQ` and `seq_len_q` agree, as do `type`, `type_` and `r#type`.
pub fn fold(name: &str) -> String {
    let name = name.strip_prefix("r#").unwrap_or(name);
    name.chars().filter(|c| !matches!(c, '_' | ':')).flat_map(char::to_lowercase).collect()
}

/// `Span` for `Span<f32>`.
pub fn without_arguments(name: &str) -> &str {
    name.split_once('<').map_or(name, |(generic, _)| generic)
}

/// Each way to cut a name before one of its words, with the empty start first. `cudaErrorUnknown` has three.
pub fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    let bytes = name.as_bytes();
    let starts_a_word = move |&at: &usize| {
        let is_capital = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_uppercase);
        let ends_capitals = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        at == 0
            || bytes[at].is_ascii_alphanumeric()
                && (b"_:".contains(&bytes[at - 1])
                    || is_capital(at) && (!is_capital(at - 1) || ends_capitals()))
    };
    (0..name.len()).filter(starts_a_word).map(|at| name.split_at(at))
}

pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let ends = splits(name).skip(1).map(|(start, _)| start.len()).chain([name.len()]);
    splits(name).zip(ends).map(|((start, _), end)| name[start.len()..end].trim_matches(['_', ':']))
}

/// The enumerators with the largest values that only count the others, as `KIND_COUNT` and `NUM_KINDS` do, or that set
/// the size of their enum.
pub fn sentinels(values: &[(String, i64)]) -> Vec<&str> {
    let has = |name: &str, wanted: &[&str]| words(name).any(|word| wanted.contains(&&*fold(word)));
    // Beside a minimum, a maximum is an operation.
    let has_minimum = values.iter().any(|(name, _)| has(name, &["min"]));
    let is_sentinel = |(name, value): &&(String, i64)| {
        let last = words(name).last().unwrap_or_default();
        *value == i64::from(i32::MAX)
            || has(name, &["force", "num"])
            || has(last, &["count", "last", "end"])
            || has(last, &["max"]) && !has_minimum
    };
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by_key(|(_, value)| *value);
    sorted.into_iter().rev().take_while(is_sentinel).map(|(name, _)| name.as_str()).collect()
}

/// The first few of `names`, as a list in a sentence.
pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let first = Vec::from_iter(names.by_ref().take(6)).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// The arguments of `Span<float>` or `Span<f32>`, in a form that is the same for both.
pub fn template_arguments(name: &str) -> Vec<String> {
    let in_rust = |argument: &str| {
        let has = |word: &str| argument.split(' ').any(|found| found == word);
        let sizes = [("char", 8), ("short", 16), ("long", 64), ("int", 32)];
        match (argument, sizes.iter().find(|(word, _)| has(word))) {
            ("float", _) => "f32".into(),
            ("double", _) => "f64".into(),
            (_, Some((_, bits))) => format!("{}{bits}", if has("unsigned") { 'u' } else { 'i' }),
            _ => fold(argument.rsplit("::").next().unwrap_or_default()),
        }
    };
    name[without_arguments(name).len()..].split(['<', '>', ',']).map(str::trim).map(in_rust).collect()
}

pub fn is_in_std(scope: &str) -> bool {
    ["core::", "alloc::", "std::"].iter().any(|root| scope.starts_with(root))
}

/// `name` as Rust source code must write it.
pub fn rust_identifier(name: &str) -> String {
    if KEYWORDS.split(' ').any(|keyword| keyword == name) { format!("r#{name}") } else { name.into() }
}

/// Whether the name marks bytes that hold nothing, as `_pad0`, `reserved` and `__bindgen_padding_1` do.
pub fn is_padding(name: &str) -> bool {
    let folded = fold(name);
    let words = ["pad", "padding", "bindgenpadding", "reserved", "rsvd", "unused", "spare"];
    words.contains(&folded.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// A convolution's `pad` is data, though its name is that of padding.
pub fn may_be_data(name: &str) -> bool {
    matches!(name, "pad" | "padding")
}

/// Whether a compiler or bindgen made the name up, for a member that has none in the source.
pub fn is_invented(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    matches!(stem, "" | "__" | "__bindgen_anon_" | "bindgen_union_field" | "vtable_")
        || name.starts_with("_vptr")
}

/// Whether this is one of CUDA's vector or small floating-point types, whose fields' names say nothing.
pub fn is_cuda_builtin(name: &str) -> bool {
    let vector = name.trim_end_matches("_16a").trim_end_matches("_32a").strip_suffix(['1', '2', '3', '4']);
    let elements = ["char", "short", "int", "long", "longlong", "float", "double"];
    vector.is_some_and(|element| elements.contains(&element.strip_prefix('u').unwrap_or(element)))
        || name == "dim3"
        || name.starts_with("__half")
        || name.starts_with("__nv_")
}

/// Whether a compiler's messages name something that only CUDA's toolkit declares.
pub fn mentions_cuda(messages: &str) -> bool {
    let words =
        ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "half", "half2", "mma", "cub", "thrust"];
    // Paths are left out, since a folder's name says nothing about the header.
    let code = messages.split_whitespace().filter(|word| {
        !word.contains(['/', '\\'])
            || ["<cuda/", "<cub/", "<thrust/"].iter().any(|start| word.starts_with(start))
    });
    code.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')).any(|word| {
        let prefixed = word.strip_prefix("CU").is_some_and(|rest| rest.starts_with(char::is_lowercase));
        let headers =
            ["cuComplex", "vector_types", "driver_types", "cooperative_groups", "device_launch_parameters"];
        prefixed
            || word.starts_with("cuda")
            || is_cuda_builtin(word)
            || words.contains(&word)
            || headers.contains(&word)
    })
}
