"""Write a scene as SVG. It has no ids or style sheet, so that many can share a page."""

from xml.etree.ElementTree import Element, SubElement, tostring

from jaxbn.pictures import scene as look
from jaxbn.pictures.layout import Points
from jaxbn.pictures.scene import Box, Scene, Stroke


def scene_svg(scene: Scene) -> str:
    width, height = round(scene.width), round(scene.height)
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    _set(root, width=width, height=height, viewBox=f"0 0 {width} {height}")
    # Verdana is the common font that is nearest in width to the one that sized the boxes.
    _set(root, font_family=f"{look.FONT}, Verdana, sans-serif", font_size=look.FONT_SIZE)
    _set(root, fill=look.INK, aria_label=f"{len(scene.boxes)} variables, {len(scene.strokes)} arcs")
    _add(root, "rect", width=width, height=height, fill="white")
    for stroke in scene.strokes:
        _add_stroke(_group(root, "arc", stroke.title), stroke)
    for box in scene.boxes:
        _add_box(_group(root, "node", box.title), box)
    for key in scene.legend:
        group = _group(root, "key", key.sample.title)
        _add_stroke(group, key.sample)
        _add(group, "text", x=key.x, y=key.y).text = key.sample.title
    return tostring(root, encoding="unicode") + "\n"


def _group(root: Element, kind: str, title: str) -> Element:
    group = SubElement(root, "g", {"class": kind})
    group.tail = "\n"
    SubElement(group, "title").text = title
    return group


def _add_stroke(group: Element, stroke: Stroke) -> None:
    pen, curve = stroke.pen, f"M{_points(stroke.curve[:1])}C{_points(stroke.curve[1:])}"
    path = _add(group, "path", d=curve, fill="none", stroke=pen.colour, stroke_width=pen.width)
    if pen.dashes:
        _set(path, stroke_dasharray=" ".join(map(str, pen.dashes)))
    if stroke.head is not None:
        _add(group, "polygon", points=_points(stroke.head), fill=pen.colour)


def _add_box(group: Element, box: Box) -> None:
    outline = _add(group, "rect", x=box.x - box.width / 2, y=box.y - box.height / 2)
    _set(outline, width=box.width, height=box.height, rx=look.CORNER_RADIUS)
    _set(outline, fill=look.BOX_FILL, stroke=look.BOX_BORDER)
    for line, y in box.baselines():
        _add(group, "text", x=box.x, y=y, text_anchor="middle").text = line


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    element = SubElement(parent, tag)
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: str | float) -> None:
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else _number(value))


def _points(points: Points) -> str:
    return " ".join(f"{_number(x)},{_number(y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")
