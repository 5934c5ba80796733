"""Reads a product feed in XML, such as Google Merchant's RSS or Atom, into a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa

from querykin.core.errors import QuerykinError
from querykin.logs.sources import Source

_RECORDS = ("item", "entry", "product")
_RECORDS_PER_BATCH = 50_000


def feed_as_table(source: Source, encoding: str | None) -> Source:
    """Return an XML file as a table with a row for each product, and any other source as it is."""
    if not (isinstance(source.content, Path) and _is_xml(source.content)):
        return source
    records, batches = _records(source.content, encoding), []
    try:
        while batch := list(islice(records, _RECORDS_PER_BATCH)):
            batches.append(pa.Table.from_struct_array(pa.array(batch)))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise QuerykinError(f"{source.name} cannot be read as XML: {error}. Export it again.") from None
    if not batches:
        raise QuerykinError(f"{source.name} is XML without an <item>, <entry> or <product> that has fields.")
    return replace(source, content=pa.concat_tables(batches, promote_options="default"))


def _is_xml(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024).replace(b"\0", b"")  # UTF-16 pads each of these characters with a zero
    return bool(re.match(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<([?!]|[\w:]+[^<>]*>\s*<)", head))


def _records(path: Path, encoding: str | None) -> Iterator[dict[str, str]]:
    """Yield each product's fields without their namespace. A repeated field lists its values."""
    for _, element in ElementTree.iterparse(path, ["end"], ElementTree.XMLParser(encoding=encoding)):
        if len(element) and _local_name(element.tag) in _RECORDS:
            fields = defaultdict(list, {_local_name(name): [value] for name, value in element.items()})
            for child in element:
                text = " ".join(child.itertext()) if len(child) else child.text or child.get("href", "")
                if (text := text.strip()) not in (values := fields[_local_name(child.tag)]):
                    values.append(text)
            yield {name: ", ".join(values) for name, values in fields.items()}
            element.clear()


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()
