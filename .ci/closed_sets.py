"""Prints, from rustdoc's JSON, each set to which an addition would break a caller, as one line."""

import json
import sys
from pathlib import Path

crate = json.loads(Path(sys.argv[1]).read_text())
index = crate["index"]


def items(ids):
    return [index[str(id)] for id in ids]


def names(ids):
    return ", ".join(sorted(item["name"] for item in items(ids)))


def is_exhaustive(item):
    return "non_exhaustive" not in item["attrs"]


def fields(shape):
    """The fields of a struct or a variant, or None if a caller cannot name them all."""
    if isinstance(shape, str):
        return ""
    if "tuple" in shape:
        return None if None in shape["tuple"] else names(shape["tuple"])
    named = shape.get("plain") or shape["struct"]
    return None if named["has_stripped_fields"] else names(named["fields"])


def is_required(member):
    ((kind, inner),) = member["inner"].items()
    default = {"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[
        kind
    ]
    return not inner[default]


def print_fields(name, item, shape):
    if is_exhaustive(item) and (listed := fields(shape)) is not None:
        print(f"all fields of {name}: [{listed}]")


def exported(id):
    """The index also has types that no caller can name, which promise nothing."""
    item = index[str(id)]
    inner = item["inner"]
    if "use" in inner:
        yield from exported(inner["use"]["id"])
    elif "module" in inner:
        for member in inner["module"]["items"]:
            yield from exported(member)
    else:
        yield item


for item in exported(crate["root"]):
    name, ((kind, inner),) = item["name"], item["inner"].items()
    if kind == "struct":
        print_fields(name, item, inner["kind"])
    elif kind == "enum":
        if is_exhaustive(item) and not inner["has_stripped_variants"]:
            print(f"all variants of {name}: [{names(inner['variants'])}]")
        for variant in items(inner["variants"]):
            print_fields(
                f"{name}::{variant['name']}",
                variant,
                variant["inner"]["variant"]["kind"],
            )
    elif kind == "trait":
        required = [
            member["id"] for member in items(inner["items"]) if is_required(member)
        ]
        print(f"all that {name} requires: [{names(required)}]")
