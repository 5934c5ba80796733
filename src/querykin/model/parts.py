"""Nested records of arrays as flat, named leaves, which is how a model holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_type_hints

T = TypeVar("T")

_STORED_AS = {"reformulations": "retypes", "catalog_titles": "shelf"}
"""A field is stored under its own name, unless a released format has fixed another."""


def leaves_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the arrays and plain values in a dataclass or named tuple, under dotted names."""
    if is_dataclass(value) or hasattr(value, "_fields"):
        for field in get_type_hints(type(value)):
            yield from leaves_of(_leaf_name(name, field), getattr(value, field))
    elif value is not None:
        yield name, value


def assemble(name: str, kind: type[T], leaves: Mapping[str, Any]) -> T | None:
    """Rebuild the record that `leaves_of` took apart, or return None if no leaf has that name."""
    if name in leaves:
        leaf: T = leaves[name]
        return leaf
    if not any(key.startswith(f"{name}.") for key in leaves):
        return None
    hints = get_type_hints(kind)
    return kind(
        **{field: assemble(_leaf_name(name, field), _required(hint), leaves) for field, hint in hints.items()}
    )


def _leaf_name(record: str, field: str) -> str:
    return f"{record}.{_STORED_AS.get(field, field)}"


def _required(hint: Any) -> Any:
    return get_args(hint)[0] if isinstance(hint, UnionType) else hint
