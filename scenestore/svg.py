"""Draws a scene as SVG, which is how a notebook shows one."""

import base64
import hashlib
import io
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from PIL import Image, ImageOps

from scenestore.scene import LIKELY, Scene

SIDE = 720
LINE = 16
# Steps of the golden angle keep any number of hues apart.
HUE_STEP = 137.5
# Pillow's own conversion of any other mode, such as a 16-bit scan's, gives wrong tones.
PLAIN_MODES = ("RGB", "RGBA", "L", "P", "1")


def to_svg(scene: Scene, min_score: float = LIKELY) -> str:
    """Boxes, names and relations, over the photo if its file is at hand. What has no box is listed below."""
    scale = SIDE / max(scene.width, scene.height)
    size = width, height = max(round(scene.width * scale), 1), max(round(scene.height * scale), 1)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font: 13px sans-serif; background: #444")
    if photo := _photo(scene):
        _add(svg, "image", href=photo, width=width, height=height, preserveAspectRatio="none")
    arrow = _add(svg, "marker", id="scenestore-arrow", markerWidth=6, markerHeight=6, refX=6, refY=3, orient="auto")
    _add(arrow, "path", d="M0 0 L6 3 L0 6 z", fill="white")

    shown = {place: thing for place, thing in enumerate(scene.objects) if thing.score >= min_score}
    names = list(dict.fromkeys(thing.name for thing in shown.values()))
    labels: list[tuple[str, float, float, str, str]] = []
    below, centres = [thing.name for thing in shown.values() if not thing.box], {}
    for place, thing in shown.items():
        if thing.box:
            x1, y1, x2, y2 = (edge * side for edge, side in zip(thing.box, size * 2, strict=True))
            colour = f"hsl({HUE_STEP * names.index(thing.name) % 360}, 100%, 70%)"
            _add(svg, "rect", x=x1, y=y1, width=x2 - x1, height=y2 - y1, fill="none", stroke=colour, stroke_width=2)
            # A name at the right edge would run out of the picture.
            x, align = (x1 + 3, "start") if x1 < 0.8 * width else (x2 - 3, "end")
            labels.append((f"{thing.name} {thing.score:.2f}", x, min(y1 + LINE, height - 3), colour, align))
            centres[place] = (x1 + x2) / 2, (y1 + y2) / 2
    for (subject, target), predicate in _predicates(scene, min_score).items():
        if subject in centres and target in centres:
            (x1, y1), (x2, y2) = centres[subject], centres[target]
            _add(svg, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="white", marker_end="url(#scenestore-arrow)")
            # Nearer the subject, so that the two ways between a pair do not cover each other.
            labels.append((predicate, 0.6 * x1 + 0.4 * x2, 0.6 * y1 + 0.4 * y2, "white", "middle"))
        elif subject in shown and target in shown:
            below.append(f"{shown[subject].name} {predicate} {shown[target].name}")
    labels += [(text, 3, height + LINE * row, "white", "start") for row, text in enumerate(below, 1)]
    for text, x, y, colour, align in labels:
        label = _add(svg, "text", x=x, y=y, fill=colour, text_anchor=align, stroke="black", stroke_width=3)
        label.set("paint-order", "stroke")
        # XML cannot hold control characters, even escaped.
        label.text = "".join(letter if letter.isprintable() else " " for letter in text)
    height += (LINE * len(below) + LINE // 2) if below else 0
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    return tostring(svg, encoding="unicode")


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    texts = {name: value if isinstance(value, str) else f"{value:.4g}" for name, value in attributes.items()}
    return SubElement(parent, tag, {name.replace("_", "-"): text for name, text in texts.items()})


def _predicates(scene: Scene, min_score: float) -> dict[tuple[int, int], str]:
    pairs: dict[tuple[int, int], list[str]] = {}
    for relation in scene.relations:
        if relation.score >= min_score:
            pairs.setdefault((relation.subject, relation.object), []).append(relation.predicate)
    return {pair: ", ".join(predicates) for pair, predicates in pairs.items()}


def _photo(scene: Scene) -> str | None:
    """As a data address. The file must be the one that the scene is of, and of a kind that Pillow reads."""
    try:
        if not Path(scene.path).is_file():
            return None
        with Path(scene.path).open("rb") as file:
            if not hashlib.file_digest(file, "sha256").hexdigest().startswith(scene.id):
                return None
            picture = Image.open(file)
            if picture.mode not in PLAIN_MODES:
                return None
            picture.thumbnail((SIDE, SIDE))
            ImageOps.exif_transpose(picture).convert("RGB").save(data := io.BytesIO(), "JPEG")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
