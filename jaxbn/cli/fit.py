"""`jaxbn fit`: estimate the probability tables of a given graph."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbn.cli.answering import RowsFile
from jaxbn.cli.reading import with_reading_options
from jaxbn.data.options import ReadOptions


@with_reading_options
def command(
    file: RowsFile,
    graph: Annotated[str, typer.Argument(help="A graph or network file, or a model string.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The network: .json, .bif, .xmlbif, .net or .xdsl."),
    ],
    reading: ReadOptions,
    ess: Annotated[
        float, typer.Option(help="Imaginary rows that smooth each table; 0 for maximum likelihood.")
    ] = 1.0,
    discriminative: Annotated[
        bool, typer.Option("--discriminative", help="Tune the tables to predict --target.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Draws the gaps, where they are imputed.")] = 0,
) -> None:
    """Estimate the probability tables of a graph from a table, and save the network."""
    from jaxbn.data.reading import read_table
    from jaxbn.files import check_writable
    from jaxbn.formats.registry import needs_tables, save
    from jaxbn.workflows.fitting import fit

    needs_tables(output)
    check_writable(output)
    table = read_table(file, **reading)
    network = fit(table, graph, ess=ess, discriminative=discriminative, seed=seed, **reading)
    for note in (*table.notes, *save(network, output)):
        typer.echo(f"note: {note}", err=True)
