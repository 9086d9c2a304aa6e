"""Tipping analyses: the user's, and one for every borrowing weight."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from bayesbrief.analyses.case import Case
from bayesbrief.analyses.crossings import crossings
from bayesbrief.analyses.many_priors import p_beyond
from bayesbrief.analyses.sweep import Sweep
from bayesbrief.priors.prior import Prior
from bayesbrief.spec.faults import Refusal
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import Array, floats
from bayesbrief.study.criteria import Criterion
from bayesbrief.study.numbers import Place, numbers_in, path_of
from bayesbrief.study.plan import Study

CONVENTIONAL = 0.975
TIE = 1e-12
"""A probability that equals its level but for rounding does not exceed it."""
_STEPS = 41
_NEAR_AN_END = np.geomspace(1e-6, 0.02, 12)
"""As shares of the range. A thousandth of a large source can outweigh a trial, so the scan crowds towards the ends."""
_LOWEST_WEIGHTS = (0.0, 0.001, 0.01, 0.1)


def convincing(study: Study) -> list[Criterion]:
    """What has to hold: the study's success criteria, or else any benefit (non-inferiority, if that is its benefit)."""
    endpoint = study.endpoint
    beyond = min(endpoint.measure.null, endpoint.thresholds.benefit, key=lambda effect: endpoint.sign * effect)
    return study.success or [Criterion(beyond=beyond, probability=CONVENTIONAL)]


def claimed(study: Study) -> float:
    """The most demanding threshold among those criteria."""
    return max((each.beyond for each in convincing(study)), key=lambda effect: study.endpoint.sign * effect)


def tipping_points(probabilities: Callable[[Array], Array], criteria: Sequence[Criterion], values: Array) -> Tree:
    """`probabilities` gives a row for each criterion. `met` lists the stretches over which all of them hold."""
    levels = floats([each.probability + TIE for each in criteria])[:, None]
    curves = probabilities(values)
    margins = np.min(curves - levels, axis=0)
    points = crossings(lambda value: float(np.min(probabilities(floats([value])) - levels)), values, margins)
    stretches = list(pairwise([float(values[0]), *points, float(values[-1])]))
    met = stretches[0 if margins[0] > 0 else 1 :: 2]
    one_sided = "below" if margins[0] > 0 else "above"
    return {
        "points": points,
        "range": values[[0, -1]].tolist(),
        "holds": "in_part" if len(points) > 1 else one_sided if points else "everywhere" if met else "nowhere",
        "met": [{"from": start, "to": end} for start, end in met],
        "values": values.tolist(),
        "criteria": [
            each.model_dump() | {"curve": curve.tolist(), "least": float(curve.min()), "most": float(curve.max())}
            for each, curve in zip(criteria, curves, strict=True)
        ],
    }


def _scan(low: float, high: float, stated: float | None) -> Array:
    shares = np.concatenate([np.linspace(0, 1, _STEPS)[1:-1], _NEAR_AN_END, 1 - _NEAR_AN_END])
    # A range over several orders of magnitude needs points in each.
    spread = np.geomspace(low, high, _STEPS)[1:-1] if 0 < 20 * low < high else floats([])
    marks = [low, high, *([stated] if stated is not None and low < stated < high else [])]
    return np.unique(np.concatenate([low + (high - low) * shares, spread, marks]))


def _analysis(case: Case, sweep: Sweep, places: list[Place], ends: Sequence[float], criteria: list[Criterion]) -> Tree:
    def probabilities(values: Array) -> Array:
        beliefs = sweep.beliefs(dict.fromkeys(places, values))
        return floats([p_beyond(beliefs, case.evidence.current, case.study.endpoint, each.beyond) for each in criteria])

    described = sweep.describe(places)
    values = _scan(ends[0], ends[1], described["stated"])
    if all(place[-1] == "weight" for place in places):
        # A power of a likelihood does nothing sudden near 1, or once the sources are slight beside the trial.
        telling = (values >= _slight_weight(case)) & (values <= ends[1] - (ends[1] - ends[0]) * _NEAR_AN_END[-1])
        values = values[telling | np.isin(values, [*ends, described["stated"] or 0])]
    return described | tipping_points(probabilities, criteria, values)


def _slight_weight(case: Case) -> float:
    """The power at which all the other trials together have a hundredth of the current one's information."""
    current = case.evidence.current
    others = [trial for trial in case.evidence.trials.values() if trial is not current]
    estimates = [trial.estimate for trial in others if trial.estimate]
    if not (current.estimate and estimates) or len(estimates) < len(others):
        return 0.0
    return min(0.01 / sum((current.estimate.se / each.se) ** 2 for each in estimates), float(_NEAR_AN_END[-1]))


def requested(case: Case, sweeps: dict[str, Sweep]) -> Tree:
    found = {}
    for name, asked in case.study.tipping.items():
        sweep, criteria = sweeps[asked.prior], [asked.criterion] if asked.criterion else convincing(case.study)
        found[name] = {"prior": asked.prior} | _analysis(case, sweep, asked.places(sweep.prior), asked.range, criteria)
    return found


def borrowing_weights(case: Case, sweeps: dict[str, Sweep], asked: Tree) -> list[Tree]:
    """The primary prior's first. A weight that the user has tipped in just this way is not repeated."""
    criteria, found = convincing(case.study), []
    done = [
        (each["prior"], each["vary"])
        for name, each in asked.items()
        if each["range"] == [0, 1] and case.study.tipping[name].criterion in (None, *criteria[: len(criteria) == 1])
    ]
    for name in sorted(sweeps, key=lambda name: name != case.study.primary):
        sweep = sweeps[name]
        for places in _weights(sweep.prior):
            if (name, list(map(path_of, places))) not in done and (ends := _usable_range(sweep, places)):
                found.append({"prior": name} | _analysis(case, sweep, places, ends, criteria))
    return found


def _weights(prior: Prior) -> Iterator[list[Place]]:
    """Each power, each vague weight, and the share of each part that borrows; first those that both arms have."""
    sources = [path for path, kind in prior.walk() if hasattr(kind, "sources")]
    places = [
        place
        for place, _ in numbers_in(prior)
        if place[-1] in ("weight", "vague_weight")
        or (place[-1] == "share" and any(path[: len(place) - 1] == place[:-1] for path in sources))
    ]
    for place in places:
        if place[0] == "treatment" and (twin := ("control", *place[1:])) in places:
            yield [place, twin]
    yield from ([place] for place in places)


def _usable_range(sweep: Sweep, places: list[Place]) -> tuple[float, float] | None:
    """From 0 to 1, unless borrowing nothing leaves no proper posterior. None for a share that has to stay whole."""
    stated = min(value for place, value in numbers_in(sweep.prior) if place in places)
    for low in sorted({*_LOWEST_WEIGHTS, stated} - {1.0}):
        try:
            sweep.require_usable(dict.fromkeys(places, low))
        except Refusal:
            continue
        return low, 1.0
    return None
