"""Lists what a crate promises to programs, one promise a line, from rustdoc's JSON.

A line is `CLAIM` or `CLAIM where DEMAND; DEMAND`. Where an addition would break a program (a variant of an
exhaustive enum, a field of a struct that programs build, a required item of a trait), one line names all.
"""

from collections.abc import Iterable, Iterator

from spelling import PRIVATE, Json, Scope, variant

# Programs on stable Rust cannot name these, or in the case of `Drop` have no use for the bound.
IGNORED_TRAITS = {"std::Drop", "std::Freeze", "std::TrivialClone", "std::UnsafeUnpin"}


def line(claim: str, demands: Iterable[str] = ()) -> str:
    text = "; ".join(sorted(demands))
    return f"{claim} where {text}" if text else claim


def parse(promise: str) -> tuple[str, set[str]]:
    claim, _, demands = promise.partition(" where ")
    return claim, set(demands.split("; ")) - {""}


def is_hidden(item: Json) -> bool:
    return "doc(hidden)" in str(item["attrs"])


def is_exhaustive(item: Json) -> bool:
    return "non_exhaustive" not in item["attrs"]


class Promises:
    def __init__(self, crate: Json, released: set[str]) -> None:
        self.crate = crate
        self.exports = list(self.walk(crate["root"], ""))
        # An item goes by its released path, so that a new re-export renames nothing.
        known = {
            promise.partition(": ")[0]
            for promise in released
            if ": same as " not in promise
        }
        ranked = sorted(
            self.exports, key=lambda e: (e[0] not in known, e[0].count("::"), e[0])
        )
        self.scope = Scope(crate, {id: path for path, id in reversed(ranked)}, {})

    def item(self, id: int) -> Json:
        return self.crate["index"].get(str(id))

    def visible(self, ids: Iterable[int | None]) -> list[Json]:
        items = (self.item(id) for id in ids if id is not None)
        return [item for item in items if item and not is_hidden(item)]

    def walk(self, module: int, prefix: str) -> Iterator[tuple[str, int]]:
        about = variant(self.item(module)["inner"])[1]
        for item in self.visible(about.get("items") or about.get("variants", [])):
            use = item["inner"].get("use")
            name, id = (use["name"], use["id"]) if use else (item["name"], item["id"])
            if use and use["is_glob"]:
                yield from self.walk(id, prefix)
            elif name and name != "_":
                yield prefix + name, id
                if (target := self.item(id)) and "module" in target["inner"]:
                    yield from self.walk(id, f"{prefix}{name}::")

    def __iter__(self) -> Iterator[str]:
        for path, id in self.exports:
            item = self.item(id)
            if not item or item["crate_id"]:
                summary = self.crate["paths"][str(id)]
                yield f"{path}: {summary['kind']} {summary['path'][-1]} of {summary['path'][0]}"
            elif path != self.scope.public_paths[id]:
                yield f"{path}: same as {self.scope.public_paths[id]}"
            else:
                yield from self.of_item(self.scope, f"{path}:", item, set())
        for item in self.visible(map(int, self.crate["index"])):
            if (block := item["inner"].get("impl")) and not item["crate_id"]:
                yield from self.of_impl(block)

    def of_item(
        self, outer: Scope, subject: str, item: Json, outer_demands: set[str]
    ) -> Iterator[str]:
        kind, about = variant(item["inner"])
        generics: Json = {"params": [], "where_predicates": []}
        generics = (
            about.get("generics", generics) if isinstance(about, dict) else generics
        )
        scope = outer.enter(generics["params"])
        params, demands = scope.generics(generics)
        claim = kind + params
        match kind:
            case "function":
                claim = scope.function(about, params)
            case "constant" | "assoc_const" | "static" | "type_alias":
                claim += f" {scope.type(about['type'])}"
            case "assoc_type":
                claim += f" {scope.type(about['type']) if about['type'] else scope.bounds(about['bounds'])}"
            case "struct" | "union":
                yield from self.of_fields(
                    scope, subject, item, about.get("kind", {"plain": about})
                )
            case "enum":
                yield from self.of_variants(scope, subject, item, about)
            case "trait":
                # Programs both meet a trait's demands and rely on them, so these may not change either way.
                bounds = "; ".join(
                    sorted([scope.bounds(about["bounds"]), *demands])
                ).strip()
                claim, demands = (
                    f"{'unsafe ' * about['is_unsafe']}{claim} {bounds}",
                    set(),
                )
                yield from self.of_trait(scope, subject, about)
        yield line(f"{subject} {claim}".strip(), demands | outer_demands)
        for attribute, value in map(variant, item["attrs"]):
            if attribute == "repr" and value["kind"] == "c":
                yield f"{subject} repr(C)"

    def of_fields(
        self, scope: Scope, subject: str, item: Json, shape: Json
    ) -> Iterator[str]:
        form, about = variant(shape)
        ids = about["fields"] if isinstance(about, dict) else about or []
        fields = self.visible(ids)
        for field in fields:
            yield f"{subject} field {field['name']}: {scope.type(field['inner']['struct_field'])}"
        has_more = len(fields) < len(ids) or (
            isinstance(about, dict) and about["has_stripped_fields"]
        )
        if is_exhaustive(item) and not has_more:
            names = ", ".join(sorted(field["name"] for field in fields))
            yield f"{subject} built from " + (
                "its name"
                if about is None
                else f"({names})"
                if form == "tuple"
                else f"{{{names}}}"
            )

    def of_variants(
        self, scope: Scope, subject: str, item: Json, enum: Json
    ) -> Iterator[str]:
        variants = self.visible(enum["variants"])
        for each in variants:
            name = f"{subject[:-1]}::{each['name']}:"
            yield from self.of_fields(
                scope, name, each, each["inner"]["variant"]["kind"]
            )
            if not is_exhaustive(each):
                yield f"{name} variant"
        if is_exhaustive(item):
            names = sorted(self.item(id)["name"] for id in enum["variants"])
            yield f"{subject} matched by {{{', '.join(names)}}}"

    def is_sealed(self, trait: Json) -> bool:
        for bound in trait["bounds"]:
            if above := bound.get("trait_bound", {}).get("trait"):
                item = self.item(above["id"])
                if self.scope.path(above).startswith(PRIVATE) or (
                    item and self.is_sealed(item["inner"]["trait"])
                ):
                    return True
        return False

    def of_trait(self, scope: Scope, subject: str, trait: Json) -> Iterator[str]:
        for member in self.visible(trait["items"]):
            yield from self.of_item(
                scope, f"{subject[:-1]}::{member['name']}:", member, set()
            )
        if trait["is_dyn_compatible"]:
            yield f"{subject} dyn compatible"
        if not self.is_sealed(trait):
            default = {
                "function": "has_body",
                "assoc_const": "value",
                "assoc_type": "type",
            }
            members = [
                (member["name"], *variant(member["inner"]))
                for member in map(self.item, trait["items"])
            ]
            required = sorted(
                name for name, kind, about in members if not about[default[kind]]
            )
            yield f"{subject} implemented by {{{', '.join(required)}}}"

    def of_impl(self, block: Json) -> Iterator[str]:
        if block["blanket_impl"] or block["is_negative"]:
            return
        scope = self.scope.enter(block["generics"]["params"])
        target = scope.type(block["for"])
        scope = scope.bind({"Self": target})
        params, demands = scope.generics(block["generics"])
        subject, members = f"{target}: impl{params}", self.visible(block["items"])
        if block["trait"]:
            if (trait := scope.path(block["trait"])) in IGNORED_TRAITS:
                return
            subject += f" {trait}"
            # The trait fixes all else.
            types = ((member, member["inner"].get("assoc_type")) for member in members)
            members = [
                member
                for member, about in types
                if about and PRIVATE not in scope.type(about["type"])
            ]
        if PRIVATE in subject:
            return
        if block["trait"]:
            yield line(subject, demands)
        for member in members:
            yield from self.of_item(
                scope, f"{subject} ::{member['name']}:", member, demands
            )
