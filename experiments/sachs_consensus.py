"""Bootstrap the interventional Sachs data, count the arcs directed correctly, and draw them."""

import pandas as pd

import jaxbn
from experiments.support import output_folder, publish
from experiments.tables import sachs

SEEDS = 3


def main() -> None:
    (data, truth), rows = sachs(), []
    for seed in range(SEEDS):
        found = jaxbn.bootstrap(data, interventions="int", seed=seed)
        directed = set(jaxbn.cpdag(found).directed)
        rows.append(
            {
                "seed": seed,
                "threshold": found.threshold,
                "arcs": len(found.arcs),
                "correct": len(directed & truth),
                "reversed": len({arc[::-1] for arc in directed} & truth),
                "true_arcs": len(truth),
            }
        )
        if seed == 0:
            jaxbn.draw(found, output_folder() / "sachs.svg")
    publish("sachs_consensus", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
