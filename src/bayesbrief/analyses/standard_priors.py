"""A sceptic and an enthusiast derived from the thresholds, and how far either must go to change the conclusion."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from bayesbrief.analyses.case import Case
from bayesbrief.analyses.many_priors import p_beyond
from bayesbrief.analyses.summary import finite, judge, summarise
from bayesbrief.analyses.tipping import claimed, convincing, tipping_points
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import Array, floats
from bayesbrief.stats.families import Normal
from bayesbrief.stats.mixture import Mixture

DOUBT = 0.05
"""The probability that each gives to the other's median, or to anything beyond it."""
_DETECTABLE = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
"""In standard errors, the effect that a two-sided test at 5% finds with a power of 80%."""
_STEPS = 61


def standard_priors(case: Case) -> Tree:
    endpoint, trial = case.study.endpoint, case.evidence.current
    basis, doubted, hoped = _anchors(case)
    low, high = endpoint.measure.to_model(floats([doubted, hoped])).tolist()
    sd = abs(high - low) / NormalDist().inv_cdf(1 - DOUBT)
    found: Tree = {"basis": basis, "doubt": DOUBT}
    for name, median, centre in (("sceptic", doubted, low), ("enthusiast", hoped, high)):
        prior = Mixture.single(Normal, centre, sd)
        effect = trial.update({"effect": prior}).effect
        found[name] = {
            "median": median,
            **_firmness(case, centre, sd, hoped),
            "posterior": summarise(effect, endpoint),
            **judge(effect, case.study),
            "convinced": all(each.holds(effect, endpoint) for each in convincing(case.study)),
        }
    scepticism = _scepticism(case, low, sd, hoped)
    optimism = _optimism(case, low, high, sd) if scepticism["holds"] == "nowhere" else None
    return found | {"scepticism": scepticism, "optimism": optimism}


def _anchors(case: Case) -> tuple[str, float, float]:
    """The sceptic's median and the enthusiast's, on the natural scale, and the name of the rule that gave them."""
    endpoint, measure = case.study.endpoint, case.study.endpoint.measure
    benefit, harm = endpoint.thresholds.benefit, endpoint.thresholds.harm
    claim = claimed(case.study)
    if endpoint.is_better(measure.null, claim):
        return "margin", claim, measure.null
    if endpoint.is_better(benefit, measure.null):
        return "benefit", measure.null, benefit
    if claim != measure.null:
        return "criterion", measure.null, claim
    if harm != measure.null:
        return "harm", measure.null, float(measure.to_natural(-measure.to_model(harm)))
    detectable = min(_DETECTABLE * data_se(case), measure.link.limit / 2)
    return "precision", measure.null, float(measure.to_natural(endpoint.sign * detectable))


def data_se(case: Case) -> float:
    """The current trial's standard error or, where it has no estimate, the like from its own posterior."""
    trial = case.evidence.current
    return trial.estimate.se if trial.estimate else trial.update(trial.vague()).effect.guess()[1]


def _firmness(case: Case, centre: float, sd: float, hoped: float) -> Tree:
    """A normal prior's strength in terms that a clinician can judge."""
    endpoint, trial, prior = case.study.endpoint, case.evidence.current, Mixture.single(Normal, centre, sd)
    share = (trial.estimate.se / sd) ** 2 if trial.estimate else None
    return {
        "sd": sd,
        "prior": summarise(prior, endpoint),
        "p_hoped": float(endpoint.p_beyond(prior, hoped)),
        "of_trial": share,
        "patients": share * trial.patients if share and trial.patients else None,
    }


def _tipped(case: Case, normal: Callable[[Array], Mixture[Normal]], values: Array) -> Tree:
    criteria, trial, endpoint = convincing(case.study), case.evidence.current, case.study.endpoint

    def probabilities(at: Array) -> Array:
        return floats([p_beyond({"effect": normal(at)}, trial, endpoint, each.beyond) for each in criteria])

    return tipping_points(probabilities, criteria, values)


def _scepticism(case: Case, centre: float, standard_sd: float, hoped: float) -> Tree:
    """The sceptic's standard deviation, from one that no data could move to one that is as good as flat."""
    se, trial = data_se(case), case.evidence.current
    distance = abs(trial.estimate.value - centre) if trial.estimate else 0.0
    ends = min(standard_sd, se, se**2 / (distance + se)) / 100, max(standard_sd, se + distance) * 100
    found = _tipped(case, lambda sds: Mixture.single(Normal, centre, sds), np.geomspace(*ends, _STEPS))
    limit = _firmness(case, centre, found["points"][0], hoped) if found["holds"] == "above" else None
    for each in found["criteria"]:
        each["widest"] = each["curve"][-1]
    return found | {"limit": limit}


def _optimism(case: Case, doubted: float, hoped: float, sd: float) -> Tree:
    """Where the data convince no sceptic: the median at which a prior of the standard width ends up convinced."""
    endpoint, measure, estimate = case.study.endpoint, case.study.endpoint.measure, case.evidence.current.estimate
    claims = np.abs(measure.to_model(floats([each.beyond for each in convincing(case.study)])) - doubted)
    # Twice as far as the normal approximation needs, to outweigh data that point the other way.
    against = (abs(estimate.value - doubted) + claims.max()) * (sd / estimate.se) ** 2 if estimate else 0.0
    reach = min(2 * (claims.max() + against + 4 * sd * np.hypot(1, sd / data_se(case))), 1e3 * abs(hoped - doubted))
    bound = 0.99 * min(measure.link.limit, 20 if measure.is_ratio else np.inf)
    end = float(np.clip(doubted + endpoint.sign * reach, -bound, bound))
    centres = np.linspace(min(doubted, end), max(doubted, end), _STEPS)
    found = _tipped(case, lambda at: Mixture.single(Normal, at, sd), centres)
    nearest = min(found["points"], key=lambda point: abs(point - doubted), default=None)
    return {"median": None if nearest is None else finite(measure.to_natural(nearest))}
