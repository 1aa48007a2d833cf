"""Choose a reader or a writer for a file."""

import gzip
from pathlib import Path

from jaxbn.files import PathLike
from jaxbn.formats import bif
from jaxbn.graph.dag import Dag
from jaxbn.network.network import Network


def load(path: PathLike) -> Network:
    """Read a network with its tables."""
    raw = Path(path).read_bytes()
    return bif.read((gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw).decode())


def load_graph(path: PathLike) -> Dag:
    network = load(path)
    return Dag(tuple(network.variables), tuple(network.arcs))
