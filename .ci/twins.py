"""Compares the structs, enums and constants of a `.cu` file with their twins in Rust.

The file names its Rust side in a comment, by paths from its own folder:

    // twins: kernels.rs ../other.rs

Each `struct`, `enum` and `constexpr` that starts a line needs a twin of its name there, unless the line ends
with `// no twin`. A struct's twin is a `repr(C)` struct or an alias of an array. Only scalars, other twins and
arrays of them are understood, which both languages lay out alike; anything else is a fault.
"""

import re
from collections.abc import Iterator
from pathlib import Path

SCALARS = {
    f"{kind}{bits}": f"{kind}{bits}" for kind in "uif" for bits in (8, 16, 32, 64)
}
SCALARS |= {
    "usize": "u64",
    "isize": "i64",
    "int": "i32",
    "unsigned": "u32",
    "float": "f32",
    "double": "f64",
}

# The name and the type of each scalar of a struct, of each variant of an enum, or a constant's value.
Meaning = list[tuple[str, str]]


class UnclearError(Exception):
    """A declaration is outside the subset that can be compared."""


def match(pattern: str, text: str) -> re.Match[str]:
    if found := re.fullmatch(pattern, text.strip(), re.DOTALL):
        return found
    raise UnclearError(f"`{text.strip()}` is not understood")


def parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def scalars(name: str, type: str, count: str | None) -> Meaning:
    """A capital starts the name of a struct or a constant, which is compared as a twin of its own."""
    type = SCALARS.get(type) or match(r"[A-Z]\w*", type)[0]
    if count and not count.isdigit():
        return [(name, f"{type}[{count}]")]
    return [(name, type)] * int(count or 1)


def number(text: str) -> str:
    return str(int(match(r"0x[\da-fA-F_]+|0|[1-9][\d_]*", text)[0], 0))


def variants(body: str) -> Meaning:
    """The two languages spell a variant in different cases."""
    meaning, value = [], -1
    for variant in parts(body, ","):
        name, given = match(r"(\w+)(?: = (.*))?", variant).groups()
        value = int(number(given)) if given else value + 1
        meaning.append((name.replace("_", "").lower(), str(value)))
    return meaning


def in_cuda(declaration: str) -> tuple[str, Meaning]:
    if declaration.startswith("constexpr"):
        name, value = match(r"constexpr \w+ (\w+) = (.*);", declaration).groups()
        return name, [("", number(value))]
    kind, name, body = match(r"(struct|enum) (\w+) \{(.*)\};", declaration).groups()
    if kind == "enum":
        return name, variants(body)
    meaning = []
    for fields in parts(body, ";"):
        type, names = match(r"(\w+) (.*)", fields).groups()
        for field in parts(names, ","):
            field, count = match(r"(\w+)(?:\[(\w+)\])?", field).groups()
            meaning += scalars(field, type, count)
    return name, meaning


def rust_field(name: str, type: str) -> Meaning:
    array = re.fullmatch(r"\[(\w+); (\w+)\]", type)
    return scalars(name, array[1], array[2]) if array else scalars(name, type, None)


def in_rust(name: str, code: str) -> Iterator[Meaning]:
    for value in re.findall(rf"\bconst {name}: \w+ = (.*);", code):
        yield [("", number(value))]
    for type in re.findall(rf"\btype {name} = (.*);", code):
        yield rust_field("", type)
    for body in re.findall(rf"\benum {name} \{{([^}}]*)", code):
        yield variants(body)
    for attributes, body in re.findall(
        rf"((?:#\[.*\]\s*)*)(?:pub\S* )?struct {name} \{{([^}}]*)", code
    ):
        if re.findall(r"repr\(.*\)", attributes) != ["repr(C)"]:
            raise UnclearError(f"`{name}` is not plain `repr(C)` in Rust")
        fields = (
            match(r"(?:pub\S* )?(\w+): (.*)", field) for field in parts(body, ",")
        )
        yield [scalar for field in fields for scalar in rust_field(field[1], field[2])]


def without_comments(code: str) -> str:
    return re.sub(r"//.*|/\*[\s\S]*?\*/", "", code)


def difference(cuda: Meaning, rust: Meaning) -> str | None:
    for (name, type), (rust_name, rust_type) in zip(cuda, rust, strict=False):
        if type != rust_type or rust_name not in (name, ""):
            return f"`{f'{name} {type}'.strip()}` here, `{f'{rust_name} {rust_type}'.strip()}`"
    return f"{len(cuda)} members here, {len(rust)}" if len(cuda) != len(rust) else None


def with_includes(source: Path) -> str:
    """The text of a file, with the headers that it includes in quotes."""
    return re.sub(
        r'(?m)^#include "(.*)"$',
        lambda found: with_includes(source.parent / found[1]),
        source.read_text(),
    )


def faults(source: Path) -> Iterator[str]:
    text = with_includes(source)
    paths = " ".join(re.findall(r"(?m)^// twins: (.*)", text)).split()
    rust = {
        path: without_comments((source.parent / path).read_text()) for path in paths
    }
    code = without_comments(re.sub(r"(?m)^.*// no twin\b.*", "", text))
    for declaration in re.findall(
        r"(?m)^(?:struct|enum|constexpr)\b[^;{]*(?:\{[^}]*\})?;?", code
    ):
        try:
            name, cuda = in_cuda(declaration)
            twins = [
                (path, twin)
                for path, side in rust.items()
                for twin in in_rust(name, side)
            ]
        except UnclearError as error:
            yield str(error)
            continue
        if not twins:
            yield f"`{name}` has no twin in the files after `// twins:`"
        for path, twin in twins:
            if found := difference(cuda, twin):
                yield f"`{name}` differs: {found} in {path}"
