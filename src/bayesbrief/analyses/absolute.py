"""A posterior in absolute terms: the difference in risk, and the number needed to treat."""

import math

import numpy as np

from bayesbrief.analyses.summary import QUANTILES
from bayesbrief.endpoints.endpoint import Endpoint
from bayesbrief.endpoints.trial import Posterior, Trial
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import expit, logit
from bayesbrief.stats.contrast import Contrast


def absolute_terms(posterior: Posterior, trial: Trial, endpoint: Endpoint) -> Tree | None:
    """None where the endpoint is no risk, or no control risk is known.

    A prior on a ratio gives no posterior for the arms, so the ratio is applied to the observed `control_risk`.
    """
    measure, levels, control_risk = endpoint.measure, list(QUANTILES.values()), None
    if measure.absolute is None:
        return None
    if not measure.is_ratio:
        differences = posterior.effect.quantile(levels)
    elif posterior.arms:
        differences = Contrast(posterior.arms["treatment"], posterior.arms["control"], measure.absolute).quantile(
            levels
        )
    elif trial.has_arms and 0 < trial.arms["control"].observed < 1:
        control_risk = trial.arms["control"].observed
        differences = expit(measure.link.shift(logit(control_risk), posterior.effect.quantile(levels))) - control_risk
    else:
        return None
    difference = dict(zip(QUANTILES, differences.tolist(), strict=True))

    places = min(max(2 - math.floor(math.log10(100 * max(np.ptp(differences), 1e-12))), 1), 6)

    def needed(change: float) -> Tree:
        # A difference that prints as zero has neither a sign nor a reciprocal worth stating.
        if abs(100 * change) < 0.5 * 10**-places:
            return {"patients": None, "to": None}
        return {"patients": 1 / abs(change), "to": "benefit" if endpoint.is_better(change, 0) else "harm"}

    worst, best = sorted((difference["lower"], difference["upper"]), key=lambda change: endpoint.sign * change)
    return {
        "control_risk": control_risk,
        "difference": difference,
        "format": f"points:{places}",
        "needed": {"median": needed(difference["median"]), "best": needed(best), "worst": needed(worst)},
    }
