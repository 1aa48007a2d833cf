import numpy as np

from jaxbn.graph.dag import Dag


def random_adjacency(random, nodes, density):
    order = random.permutation(nodes)
    return np.triu(random.random((nodes, nodes)) < density, 1)[np.ix_(order, order)]


def nearby_adjacency(random, adjacency):
    """Much the same skeleton, pointed along a jumbled copy of the graph's own order."""
    nodes = len(adjacency)
    depth = np.zeros(nodes)
    for _ in range(nodes):
        depth = ((depth[:, None] + 1) * adjacency).max(axis=0)
    depth += random.normal(0, 0.7, nodes)
    joined = (adjacency | adjacency.T) ^ (random.random((nodes, nodes)) < 0.08)
    return joined & (depth[:, None] < depth)


def labelled(adjacency):
    return Dag.from_adjacency([f"v{node}" for node in range(len(adjacency))], adjacency)
