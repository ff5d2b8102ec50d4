"""Spells rustdoc's types so that the text is the same wherever and however the source wrote them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from string import ascii_lowercase, ascii_uppercase
from typing import Any, Self

Json = Any

# Stands for an item that no program can name.
PRIVATE = "{private}"


def angled(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


def variant(node: Json) -> tuple[str, Json]:
    """The name and the content of one of rustdoc's enum values."""
    return (node, None) if isinstance(node, str) else next(iter(node.items()))


@dataclass(frozen=True)
class Scope:
    crate: Json
    public_paths: dict[int, str]
    # What `Self` and each generic parameter are called in the listing.
    names: dict[str, str]

    def bind(self, names: dict[str, str]) -> Self:
        return replace(self, names=self.names | names)

    def enter(self, params: Json) -> Self:
        """Names generic parameters by their position."""
        names = dict(self.names)
        for param in params:
            kind, about = variant(param["kind"])
            if not about.get("is_synthetic"):
                lifetimes = (f"'{letter}" for letter in ascii_lowercase)
                choices = lifetimes if kind == "lifetime" else ascii_uppercase
                names[param["name"]] = next(
                    c for c in choices if c not in names.values()
                )
        return replace(self, names=names)

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def generics(self, generics: Json) -> tuple[str, set[str]]:
        """The list of parameters, and each demand on them, whether inline or in a `where` clause."""
        params, demands = {}, set[str]()
        for param in generics["params"]:
            kind, about = variant(param["kind"])
            if about.get("is_synthetic"):
                continue
            name = params[self.name(param["name"])] = self.name(param["name"])
            if kind == "const":
                params[name] = f"const {name}: {self.type(about['type'])}"
            if default := about.get("default"):
                params[name] += (
                    f" = {self.type(default) if kind == 'type' else default}"
                )
            demands |= {
                f"{name}: {self.name(outlived)}"
                for outlived in about.get("outlives", [])
            }
            demands |= {
                f"{name}: {self.bound(bound)}" for bound in about.get("bounds", [])
            }
        for kind, about in map(variant, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                demands |= {
                    f"{self.name(about['lifetime'])}: {self.name(o)}"
                    for o in about["outlives"]
                }
            else:
                inner = self.enter(about["generic_params"])
                demands |= {
                    f"{inner.type(about['type'])}: {inner.bound(b)}"
                    for b in about["bounds"]
                }
        # `?Sized` lifts a demand, so it must not be dropped as freely as one.
        for name, text in params.items():
            if (lifted := f"{name}: ?std::Sized") in demands:
                demands.remove(lifted)
                params[name] = text.replace(name, lifted, 1)
        return angled(params.values()), demands

    def bound(self, bound: Json) -> str:
        kind, about = variant(bound)
        if kind == "outlives":
            return self.name(about)
        if kind == "use":
            return "use" + angled(self.name(variant(captured)[1]) for captured in about)
        maybe = "?" if about.get("modifier") == "maybe" else ""
        return maybe + self.enter(about["generic_params"]).path(about["trait"])

    def bounds(self, bounds: Json) -> str:
        return " + ".join(sorted(map(self.bound, bounds)))

    def path(self, path: Json) -> str:
        item = self.crate["index"].get(str(path["id"]))
        if item and (alias := item["inner"].get("type_alias")):
            return self.expand(alias, path["args"])
        summary = self.crate["paths"].get(str(path["id"]))
        if summary and summary["crate_id"]:
            # rustdoc gives the path of the definition, whose modules may be private.
            crate, *_, name = summary["path"]
            name = f"{'std' if crate in ('core', 'alloc') else crate}::{name}"
        else:
            name = self.public_paths.get(path["id"], PRIVATE)
        return name + self.arguments(path["args"])

    def expand(self, alias: Json, arguments: Json) -> str:
        given = (
            list(map(self.argument, arguments["angle_bracketed"]["args"]))
            if arguments
            else []
        )
        names = {}
        for param in alias["generics"]["params"]:
            default = variant(param["kind"])[1].get("default")
            names[param["name"]] = given.pop(0) if given else self.type(default)
        return self.bind(names).type(alias["type"])

    def arguments(self, arguments: Json) -> str:
        if not arguments:
            return ""
        kind, about = variant(arguments)
        if kind == "parenthesized":
            return self.call(about["inputs"], about["output"])
        return angled(
            [
                *map(self.argument, about["args"]),
                *sorted(map(self.constraint, about["constraints"])),
            ]
        )

    def argument(self, argument: Json) -> str:
        kind, about = variant(argument)
        return (
            self.type(about)
            if kind == "type"
            else self.name(about["expr"] if kind == "const" else about)
        )

    def constraint(self, constraint: Json) -> str:
        kind, about = variant(constraint["binding"])
        value = (
            f" = {self.type(about['type'])}"
            if kind == "equality"
            else f": {self.bounds(about)}"
        )
        return f"{constraint['name']}{value}"

    def call(self, inputs: Json, output: Json) -> str:
        return f"({', '.join(map(self.type, inputs))})" + (
            f" -> {self.type(output)}" if output else ""
        )

    def function(self, function: Json, name: str = "") -> str:
        header, inputs = function["header"], function["sig"]["inputs"]
        words = [word for word in ("const", "async", "unsafe") if header[f"is_{word}"]]
        if (abi := variant(header["abi"])[0]) != "Rust":
            words.append(f'extern "{abi}"')
        call = self.call([type for _, type in inputs], function["sig"]["output"])
        if inputs and inputs[0][0] == "self":
            call = f"(self: {call[1:]}"
        return " ".join([*words, f"fn {name}".strip()]) + call

    def type(self, node: Json) -> str:
        kind, about = variant(node)
        match kind:
            case "resolved_path":
                return self.path(about)
            case "generic" | "primitive":
                return self.name(about)
            case "tuple":
                return f"({', '.join(map(self.type, about))}{',' * (len(about) == 1)})"
            case "slice":
                return f"[{self.type(about)}]"
            case "array":
                return f"[{self.type(about['type'])}; {self.name(about['len'])}]"
            case "raw_pointer":
                return f"*{'mut' if about['is_mutable'] else 'const'} {self.type(about['type'])}"
            case "borrowed_ref":
                lifetime = (
                    ""
                    if about["lifetime"] in (None, "'_")
                    else self.name(about["lifetime"]) + " "
                )
                return f"&{lifetime}{'mut ' * about['is_mutable']}{self.type(about['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(about)}"
            case "dyn_trait":
                bounds = [{"trait_bound": bound} for bound in about["traits"]]
                return f"dyn {self.bounds(bounds + [{'outlives': about['lifetime']}] * bool(about['lifetime']))}"
            case "function_pointer":
                return self.enter(about["generic_params"]).function(about)
            case "qualified_path":
                return f"<{self.type(about['self_type'])}>::{about['name']}{self.arguments(about['args'])}"
        raise NotImplementedError(f"no spelling for {node}")
