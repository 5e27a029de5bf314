"""The properties of an XMP packet."""

import io
from collections import defaultdict
from contextlib import suppress
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

# Editors' histories can swell a packet to many megabytes. What people type comes before them.
MOST_BYTES = 2**20
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_PREFIXES = {
    "{http://purl.org/dc/elements/1.1/": "dc",
    "{http://ns.adobe.com/xap/1.0/": "xmp",
    "{http://ns.adobe.com/exif/1.0/": "exif",
    "{http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "{http://ns.adobe.com/lightroom/1.0/": "lr",
    "{http://www.digikam.org/ns/1.0/": "digiKam",
    "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/": "Iptc4xmpCore",
    "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/": "Iptc4xmpExt",
}


def properties(packet: bytes) -> dict[str, list[str]]:
    """The values of each property, by a name such as ``dc:subject``. A damaged packet is read up to its fault."""
    found = defaultdict(list)
    for description in _descriptions(packet):
        for tag, value in description.attrib.items():
            found[_name(tag)].append(value)
        for element in description:
            found[_name(element.tag)] += [item.text or "" for item in element.findall(f"*/{_RDF}li") or [element]]
    return dict(found)


def _descriptions(packet: bytes) -> list[Element]:
    """The outermost ones. Those nested in them describe other things, such as the pictures pasted into this one."""
    root = None
    # Faults of syntax, of encoding, and the entities that defusedxml refuses.
    with suppress(SyntaxError, ValueError, LookupError):
        for _, element in iterparse(io.BytesIO(packet[:MOST_BYTES].lstrip()), ["start"]):
            if root is None and element.tag == f"{_RDF}RDF":
                root = element
    return [] if root is None else root.findall(f"{_RDF}Description")


def _name(tag: str) -> str:
    namespace, _, name = tag.rpartition("}")
    return f"{_PREFIXES.get(namespace, namespace)}:{name}"
