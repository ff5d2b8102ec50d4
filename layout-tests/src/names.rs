//! What names say: which are the same, which mean padding, and which belong to CUDA.

use std::collections::HashMap;

/// The words that are keywords in Rust, and that `r#` makes names.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final \
                        fn for gen if impl in let loop macro match mod move mut override priv pub ref return static \
                        struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The names that the user has paired: `Type` or `Type.field` in Rust, with the name in the header.
pub type Pairs = HashMap<String, String>;

/// The form in which names are compared: `seqLenQ` and `seq_len_q` agree, as do `type`, `type_` and `r#type`.
pub fn fold(name: &str) -> String {
    let name = name.strip_prefix("r#").unwrap_or(name);
    name.chars().filter(|c| !matches!(c, '_' | ':')).flat_map(char::to_lowercase).collect()
}

/// `Span` for `Span<f32>`.
pub fn without_arguments(name: &str) -> &str {
    name.split_once('<').map_or(name, |(generic, _)| generic)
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
        ["threadIdx", "blockIdx", "blockDim", "gridDim", "__shared__", "__syncthreads", "half", "half2"];
    // Paths are left out, since a folder's name says nothing about the header.
    let code =
        messages.split_whitespace().filter(|word| !word.contains(['/', '\\']) || word.starts_with("<cuda/"));
    code.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')).any(|word| {
        let prefixed = word.strip_prefix("CU").is_some_and(|rest| rest.starts_with(char::is_lowercase));
        let headers = ["cuComplex", "vector_types", "driver_types"];
        prefixed
            || word.starts_with("cuda")
            || is_cuda_builtin(word)
            || words.contains(&word)
            || headers.contains(&word)
    })
}
