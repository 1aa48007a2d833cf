"""The layered drawing of a network."""

from typing import Any

from jaxbn.errors import JaxbnError
from jaxbn.files import PathLike
from jaxbn.graph.reading import GraphLike
from jaxbn.pictures.composition import compose
from jaxbn.pictures.marks import mark_differences, mark_graph, weigh
from jaxbn.pictures.picture import Picture, picture_kind
from jaxbn.pictures.svg import scene_svg


def draw(
    graph: GraphLike,
    path: PathLike | None = None,
    *,
    strengths: Any = None,
    reference: GraphLike = None,
    cpdag: bool = True,
) -> Picture:
    """Draw a result, a network, a bootstrap, a list of (parent, child) pairs or a graph file.

    Given a result's `history` instead, it plots each seed's convergence.

    Args:
        path: A .svg, .png or .pdf file to write. The picture is returned either way.
        strengths: A table with the columns from, to and strength, which sets the arcs' widths.
            A bootstrap brings its own.
        reference: A second graph. Colours then show where the two differ.
        cpdag: Leave the arrowhead off each arc whose direction the data cannot tell.
    """
    if path is not None:
        picture_kind(path)
    if "evaluations" in getattr(graph, "columns", ()):
        if strengths is not None or reference is not None:
            raise JaxbnError("a history takes no strengths or reference. Give those with a graph.")
        from jaxbn.pictures.convergence import draw_convergence

        return draw_convergence(graph, path)
    if reference is None:
        marked = mark_graph(graph, cpdag)
    else:
        marked = mark_differences(graph, reference, cpdag)
    if strengths is None and not hasattr(graph, "columns"):
        strengths = getattr(graph, "strengths", None)
    if strengths is not None:
        marked = weigh(marked, getattr(strengths, "strengths", strengths))
    scene = compose(marked)

    def encode(kind: str) -> bytes:
        if kind == "svg":
            return scene_svg(scene).encode()
        from jaxbn.pictures.figures import render_scene

        return render_scene(scene, kind)

    picture = Picture(encode, f"{len(scene.boxes)} variables and {len(scene.strokes)} arcs")
    if path is not None:
        picture.save(path)
    return picture


def svg_text(graph: GraphLike, strengths: Any = None) -> str:
    return draw(graph, strengths=strengths).svg
