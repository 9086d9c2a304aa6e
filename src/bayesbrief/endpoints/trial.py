"""A trial's data for one endpoint, and how it updates a belief."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesbrief.endpoints.continuous import normal_predictive
from bayesbrief.endpoints.measure import Arm, Estimate, Measure, Predictive, two_sided
from bayesbrief.spec.faults import Refusal
from bayesbrief.stats.arrays import Array, floats
from bayesbrief.stats.contrast import Contrast
from bayesbrief.stats.distribution import Distribution
from bayesbrief.stats.families import Normal
from bayesbrief.stats.likelihoods import Likelihood
from bayesbrief.stats.mixture import Mixture, flat
from bayesbrief.stats.product import Product, batch_cdf

ARMS = ("treatment", "control")

Belief = dict[str, Mixture[Any]]
"""A mixture for each target: either `effect`, or both `treatment` and `control`."""


def implied_effect(belief: Belief, measure: Measure) -> Distribution | None:
    """The distribution of the effect under a belief; None where that is improper."""
    if not all(mixture.proper for mixture in belief.values()):
        return None
    return belief["effect"] if "effect" in belief else Contrast(belief["treatment"], belief["control"], measure.link)


@dataclass(frozen=True)
class Posterior:
    effect: Distribution
    arms: Belief
    """Empty under a prior on the effect."""
    shares: dict[str, Array]
    """By target, the weight of each of the prior's components after the data."""


@dataclass(frozen=True)
class Trial:
    name: str
    measure: Measure
    arms: dict[str, Arm]
    """Both arms, a historical arm alone, or none."""
    reported: Estimate | None = None
    patients: int | None = None
    date: str | None = None
    """A year or a day, in ISO form."""
    randomised: bool = True

    @property
    def has_arms(self) -> bool:
        return len(self.arms) == 2

    @property
    def comparative(self) -> bool:
        return self.has_arms or self.reported is not None

    @property
    def size(self) -> float | None:
        """Patients, or exposure where the arms count that; None where the evidence gives neither."""
        return sum(arm.size for arm in self.arms.values()) if self.has_arms else self.patients

    @property
    def estimate(self) -> Estimate | None:
        """The values by which the trial is borrowed on the effect."""
        return self.measure.estimate(*(self.arms[arm] for arm in ARMS)) if self.has_arms else self.reported

    @property
    def p_value(self) -> float | None:
        if self.has_arms:
            return self.measure.p_value(*(self.arms[arm] for arm in ARMS))
        return two_sided(self.reported.value / self.reported.se) if self.reported else None

    @property
    def freedom(self) -> float:
        return self.measure.freedom(*(self.arms[arm] for arm in ARMS)) if self.has_arms else float("inf")

    @property
    def likelihood(self) -> Likelihood | None:
        """Of the effect, from both arms' data."""
        return self.measure.likelihood(*(self.arms[arm] for arm in ARMS))

    def vague(self) -> Belief:
        """The prior of the trial's own analysis."""
        belief = {name: arm.vague() for name, arm in self.arms.items()}
        return belief if self.has_arms and not isinstance(belief["control"].parts, Normal) else {"effect": flat()}

    def update(self, belief: Belief) -> Posterior:
        """The posterior, by the trial's exact likelihood. Refuses one that is improper."""
        if "effect" in belief:
            effect, shares = self._update_effect(belief["effect"])
            return Posterior(effect, {}, {"effect": shares})
        if not self.has_arms:
            raise Refusal(f"priors on the arms need arm data, and {self.name} has none. Put the prior on the `effect`.")
        arms = {name: self.arms[name].update(belief[name]) for name in ARMS}
        if (contrast := implied_effect(arms, self.measure)) is None:
            raise self._improper()
        shares_by_arm = {
            name: arm.weights.reshape(*arm.weights.shape[:-1], belief[name].count, -1).sum(axis=-1)
            for name, arm in arms.items()
        }
        return Posterior(contrast, arms, shares_by_arm)

    def posterior_cdf(self, beliefs: Belief, x: float) -> Array:
        """The posterior probability that the effect is below `x`, for each of a batch of proper beliefs."""
        if "effect" not in beliefs or not self.has_arms:
            return self.update(beliefs).effect.cdf(x)
        return (
            batch_cdf(beliefs["effect"], likelihood, x) if (likelihood := self.likelihood) else beliefs["effect"].cdf(x)
        )

    def without_effect(self) -> "Trial":
        """The trial as it would be had the treatment arm done exactly as the control arm."""
        if self.has_arms:
            return replace(self, arms=self.arms | {"treatment": self.arms["treatment"].doing_as(self.arms["control"])})
        return replace(self, reported=self.reported and replace(self.reported, value=0.0))

    def _update_effect(self, prior: Mixture[Normal]) -> tuple[Distribution, Array]:
        if not self.has_arms and self.reported:
            posterior = prior.reweighted(*prior.parts.observe(self.reported.value, self.reported.se))
            return posterior, posterior.weights
        likelihood = self.likelihood
        if not prior.proper and not (likelihood and all(tail.integrable for tail in likelihood.tails)):
            raise self._improper()
        if likelihood is None:
            return prior, prior.weights
        product = Product(prior, likelihood)
        return product, product.shares if prior.count > 1 else floats([1])

    def _improper(self) -> Refusal:
        return Refusal(
            f"the posterior is improper: the prior is, and the table of {self.name} has a zero cell. "
            "Use a proper prior, such as a wide `normal` on the effect or shapes above 0 on the arms."
        )

    def predictive(self, target: str, prior: Mixture[Any]) -> Predictive | None:
        """None where the prior is improper and predicts nothing, or the trial has no estimate to hold against it."""
        if not prior.proper:
            return None
        if target in ARMS:
            return self.arms[target].predictive(prior)
        if (estimate := self.estimate) is None:
            return None
        widened = Normal(prior.parts.centre, np.hypot(prior.parts.sd, estimate.se))
        return normal_predictive(Mixture(prior.log_weights, widened), estimate.value)
