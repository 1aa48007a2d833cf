"""Draw with matplotlib, leaving pyplot and the user's own settings alone."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from jaxbn.errors import JaxbnWarning
from jaxbn.pictures import scene as look
from jaxbn.pictures.scene import Box, Scene, Stroke

_POINTS_PER_INCH = 72
_PIXELS_PER_POINT = 2.0
_MOST_PIXELS = 30e6
_LONGEST_SIDE = 30_000
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "jaxbn", "pdf.fonttype": 42}
# Without dates, the same picture is the same bytes.
_NO_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "PingFang SC",
    "Hiragino Sans",
    "Arial Unicode MS",
)


def render(paint: Callable[[Figure], None], kind: str) -> bytes:
    """Let `paint` fill a figure, and encode it as "svg", "png" or "pdf"."""
    with matplotlib.style.context(["default", _SETTINGS]):
        figure = Figure()
        paint(figure)
        width, height = figure.get_size_inches()
        dpi = min(
            _PIXELS_PER_POINT * _POINTS_PER_INCH,
            (_MOST_PIXELS / (width * height)) ** 0.5,
            _LONGEST_SIDE / max(width, height),
        )
        stream = io.BytesIO()
        figure.savefig(stream, format=kind, dpi=dpi, metadata=_NO_METADATA.get(kind))
    return stream.getvalue()


def render_scene(scene: Scene, kind: str) -> bytes:
    families = _families(scene)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        return render(lambda figure: _paint(figure, scene, families), kind)


def _families(scene: Scene) -> list[str]:
    """The fonts that the labels need, with one warning if some letters are in none."""
    missing = {ord(letter) for box in scene.boxes for line in box.lines for letter in line}
    installed = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    families = []
    for family in (look.FONT, *filter(installed.__contains__, _FALLBACK_FONTS)):
        families.append(family)
        file = font_manager.findfont(font_manager.FontProperties(family=[family]))
        missing -= font_manager.get_font(file).get_charmap().keys()
        if not missing:
            return families
    letters = "".join(map(chr, sorted(missing)[:10]))
    message = f"no font was found for the letters {letters}. Draw to .svg, which keeps them."
    warnings.warn(message, JaxbnWarning, stacklevel=2)
    return families


def _paint(figure: Figure, scene: Scene, families: list[str]) -> None:
    figure.set_size_inches(scene.width / _POINTS_PER_INCH, scene.height / _POINTS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, scene.width), ylim=(scene.height, 0))
    axes.set_axis_off()

    def write(x: float, y: float, text: str, align: str) -> None:
        size, ink = look.FONT_SIZE, look.INK
        axes.text(x, y, text, ha=align, size=size, color=ink, family=families, parse_math=False)

    for stroke in scene.strokes:
        _paint_stroke(axes, stroke)
    for box in scene.boxes:
        _paint_outline(axes, box)
        for line, y in box.baselines():
            write(box.x, y, line, "center")
    for key in scene.legend:
        _paint_stroke(axes, key.sample)
        write(key.x, key.y, key.sample.title, "left")


def _paint_stroke(axes: Axes, stroke: Stroke) -> None:
    pen = stroke.pen
    path = Path(stroke.curve, [Path.MOVETO] + [Path.CURVE4] * (len(stroke.curve) - 1))
    line = PathPatch(path, fill=False, edgecolor=pen.colour, linewidth=pen.width, snap=False)
    if pen.dashes:
        line.set_linestyle((0, [length / pen.width for length in pen.dashes]))
    # `add_patch` would work out the limits of every curve, which takes longer than drawing it.
    axes.add_artist(line)
    if stroke.head is not None:
        axes.add_artist(Polygon(stroke.head, facecolor=pen.colour, linewidth=0))


def _paint_outline(axes: Axes, box: Box) -> None:
    corner = box.x - box.width / 2, box.y - box.height / 2
    shape = f"round,pad=0,rounding_size={look.CORNER_RADIUS}"
    axes.add_artist(
        FancyBboxPatch(corner, box.width, box.height, shape, fc=look.BOX_FILL, ec=look.BOX_BORDER)
    )
