"""A posterior probability over two numbers in a prior."""

import numpy as np

from bayesbrief.analyses.case import Case
from bayesbrief.analyses.many_priors import p_beyond
from bayesbrief.analyses.sweep import Sweep
from bayesbrief.endpoints.trial import Belief
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import Array, floats
from bayesbrief.stats.crossing import probit
from bayesbrief.study.criteria import Criterion
from bayesbrief.study.sensitivity import Axis, Grid


def deciding_criterion(case: Case, prior: str) -> Criterion | None:
    """The success criterion to show where only one can be: that which this prior meets least, or misses most."""
    assessed = case.results_of("posterior.json")["priors"][prior]["criteria"]["success"]
    margins = [float(probit(each["value"]) - probit(each["probability"])) for each in assessed]
    return case.study.success[int(np.argmin(margins))] if margins else None


def probability_map(case: Case, beliefs: Belief, criterion: Criterion | None) -> Tree:
    """`probability` has a row for each value of y. Without a criterion it is that of benefit."""
    endpoint = case.study.endpoint
    beyond = criterion.beyond if criterion else endpoint.thresholds.benefit
    probabilities = p_beyond(beliefs, case.evidence.current, endpoint, beyond)
    holds = criterion.met_by(probabilities) if criterion else None
    return {
        "beyond": beyond,
        "probability": probabilities.tolist(),
        "least": float(probabilities.min()),
        "most": float(probabilities.max()),
        "criterion": criterion and criterion.probability,
        "criterion_holds": None
        if holds is None
        else ("everywhere" if holds.all() else "in_part" if holds.any() else "nowhere"),
    }


def _values(axis: Axis) -> Array:
    low, high = axis.range
    return floats(np.geomspace(low, high, axis.steps) if axis.spacing == "log" else np.linspace(low, high, axis.steps))


def grid(case: Case, sweep: Sweep, asked: Grid) -> Tree:
    x, y = _values(asked.x), _values(asked.y)
    across, up = asked.x.places(sweep.prior), asked.y.places(sweep.prior)
    beliefs = sweep.beliefs(dict.fromkeys(across, x[None, :]) | dict.fromkeys(up, y[:, None]))
    axes = {"x": sweep.describe(across), "y": sweep.describe(up)}
    stated = {key: axis["stated"] for key, axis in axes.items()}
    on_map = None not in stated.values() and x[0] <= stated["x"] <= x[-1] and y[0] <= stated["y"] <= y[-1]
    return {
        "prior": asked.prior,
        "axes": axes,
        "stated": stated if on_map else None,
        "x": x.tolist(),
        "y": y.tolist(),
        **probability_map(case, beliefs, asked.criterion or deciding_criterion(case, asked.prior)),
    }
