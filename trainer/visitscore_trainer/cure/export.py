"""A fitted cure model as a package's graph, data file and probes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from visitscore_contracts.fields import Field
from visitscore_contracts.kinds.cure import GRAPH, SPEC, CureSpec
from visitscore_contracts.result import DECIMALS
from visitscore_contracts.values import Value
from visitscore_contracts.visit import Visit
from visitscore_trainer.cure.estimator import MAX_LOG_ODDS, Estimator
from visitscore_trainer.cure.settings import CureSettings
from visitscore_trainer.evaluation.binary import Z95
from visitscore_trainer.onnx_graph import GraphBuilder

_SHARES_PRESENT = (1, 1, 1, 1, 0.9, 0.8, 0.6, 0.3, 0)


def package_files(estimator: Estimator, settings: CureSettings) -> dict[str, bytes]:
    grids = estimator.layout.grids
    order = np.argsort(-estimator.information, kind="stable")
    spec = CureSpec(
        outcome=settings.outcome_name or settings.outcome,
        horizon=settings.horizon,
        base_rate=estimator.base_rate,
        min_present=settings.min_present,
        edges=tuple(tuple(grid.edges.tolist()) for grid in grids),
        worth_asking=tuple(grids[i].field.name for i in order if estimator.weights[i] > 0),
    )
    graph = _graph(estimator, min(settings.max_drivers, len(grids)))
    return {GRAPH: graph, SPEC: spec.model_dump_json().encode()}


def made_up_visits(fields: Sequence[Field]) -> list[Visit]:
    """Values drawn evenly from each field's range, in visits from complete to empty."""
    random = np.random.default_rng(0)

    def draw(field: Field) -> Value:
        if field.range:
            return float(f"{random.uniform(*field.range):.4g}")
        return (
            field.categories[random.integers(len(field.categories))] if field.categories else None
        )

    return [
        Visit(observations={f.name: draw(f) for f in fields if random.random() < share})
        for share in _SHARES_PRESENT
    ]


def _graph(estimator: Estimator, drivers: int) -> bytes:
    """Gives probability, interval, share present, other log-odds and drivers; and their places."""
    layout = estimator.layout
    attributes = len(layout.grids)
    weight = estimator.weights[layout.owner]
    missing = weight * ~layout.known
    # All that adds up over attributes shares one table, since each node costs a microsecond.
    sums = [
        estimator.log_odds,
        missing * estimator.log_slope,
        missing * estimator.shift,
        weight * layout.known,
    ]
    graph = GraphBuilder()
    op, constant = graph.op, graph.constant
    across = constant([1], np.int64)
    cells = graph.input("cells", np.int64, ["visits", attributes])
    index = op("Add", cells, constant(layout.starts[:-1], np.int64))
    table = constant(np.column_stack([*sums, estimator.spread]))
    totals = op("ReduceSum", op("Gather", table, index), across, keepdims=0)
    sizes = constant([1] * len(sums) + [estimator.spread.shape[1]], np.int64)
    evidence, log_slope, shift, present, spread = graph.ops("Split", 5, totals, sizes, axis=1)

    slope = op("Exp", log_slope)
    moved = op("Add", op("Mul", evidence, slope), shift)
    error = op("Mul", op("ReduceL2", spread, across), slope)
    prior = constant([logit(estimator.base_rate)] * 3)
    band = op(
        "Gemm", op("Concat", moved, error, axis=1), constant([[1, 1, 1], [0, -Z95, Z95]]), prior
    )
    band = op("Sigmoid", op("Clip", band, constant(-MAX_LOG_ODDS), constant(MAX_LOG_ODDS)))

    terms = op("Gather", constant(estimator.log_odds), index)
    _, strongest = graph.ops("TopK", 2, op("Abs", terms), constant([drivers], np.int64))
    shown = op("Mul", op("GatherElements", terms, strongest, axis=1), slope)
    other = op("Sub", moved, op("ReduceSum", shown, across))

    scale = constant(10.0**DECIMALS)
    numbers = op("Mul", op("Concat", band, present, other, shown, axis=1), scale)
    return graph.build(numbers=op("Div", op("Round", numbers), scale), strongest=strongest)
