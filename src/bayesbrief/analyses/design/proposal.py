"""A design in the setting of its study: its protocol, its scenarios, and the beliefs that judge it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesbrief.analyses.case import Case
from bayesbrief.analyses.design.protocol import Protocol, analysis_of
from bayesbrief.analyses.design.truths import Outlook, Truths
from bayesbrief.endpoints.endpoint import Endpoint
from bayesbrief.endpoints.future import Future, counts_patients
from bayesbrief.endpoints.trial import Belief
from bayesbrief.priors.kind import Target
from bayesbrief.spec.faults import Fault, Faults, Refusal
from bayesbrief.stats.arrays import Array, floats
from bayesbrief.stats.mixture import Mixture
from bayesbrief.study.design import LARGEST, Design, Scenario

DRIFT_LEVEL = 0.99


def control_posterior(case: Case) -> Mixture[Any] | None:
    """Under the primary prior where that is on the arms, and else from the current trial's control arm alone."""
    trial, primary = case.evidence.current, case.beliefs[case.study.primary]
    if not trial.has_arms:
        return None
    return trial.arms["control"].update(primary.get("control") or trial.arms["control"].vague())


def enumerable(future: Future, control: float) -> bool:
    """Whether the trial is within the size limit. Exposure counts by the events that it gives at this control rate."""
    if not future.control or not future.control.discrete:
        return True
    arms = future.treatment, future.control
    if counts_patients(future.measure):
        return max(arm.sizes[-1] for arm in arms) <= LARGEST
    return max(float(arm.moments(-1, control)[0]) for arm in arms) <= LARGEST


@dataclass(frozen=True, eq=False)
class Proposal:
    case: Case
    design: Design
    prior: Belief
    """With which the trial will be analysed."""

    @staticmethod
    def named(case: Case, name: str) -> "Proposal":
        """Refuses a design that does not fit the evidence or the priors."""
        design, faults = case.study.designs[name], Faults()
        proposal = Proposal(case, design, case.beliefs[design.prior])
        with faults.gathering("designs", name):
            faults.extend(fault.under("designs", name) for fault in proposal._faults())
        faults.refuse()
        return proposal

    def _faults(self) -> list[Fault]:
        future, faults = self.protocol.future, []
        if future.control and not enumerable(future, float(self.drift.max())):
            message = f"the size limit is {LARGEST:,} expected events an arm. Describe a smaller trial."
            faults.append(Fault(message, ("looks", future.looks[-1], "n")))
        if future.control and not future.control.discrete:
            shares = np.diff([future.treatment.sizes, future.control.sizes], prepend=0)
            close = np.flatnonzero((shares / shares.sum(axis=1, keepdims=True)).min(axis=0) < 0.0099)
            message = "under priors on both means, each look must add at least 1% of each arm. Space the looks out."
            faults += [Fault(message, ("looks", int(look), "n")) for look in close]
        for name, scenario in self.design.scenarios.items():
            if not np.isfinite(future.treated(*self.truth(scenario))):
                message = "this effect would take the treatment arm's risk outside 0 to 1. Change it, or the control's."
                faults.append(Fault(message, ("scenarios", name)))
        if not np.isfinite(future.treated(self.margin, self.control)):
            message = "this margin would take the treatment arm's risk outside 0 to 1. Change it, or the control's."
            faults.append(Fault(message, ("looks", future.looks[-1], "success")))
        for index, belief in enumerate(self.design.beliefs):
            stated = self.case.beliefs[belief.prior] if belief.prior else {}
            if not all(each.proper for each in stated.values()):
                message = "this prior is improper, so it predicts nothing. Name a proper one, or use `posterior`."
                faults.append(Fault(message, ("beliefs", index, "prior")))
        return faults

    @property
    def endpoint(self) -> Endpoint:
        return self.case.study.endpoint

    @cached_property
    def protocol(self) -> Protocol:
        future = self.design.future(self.endpoint.measure, "effect" not in self.prior)
        return self.ruled(Protocol(analysis_of(future, self.prior), self.endpoint), self.design)

    @staticmethod
    def ruled(protocol: Protocol, design: Design) -> Protocol:
        return protocol.with_rules([look.success for look in design.looks], [look.futility for look in design.looks])

    def resized(self, size: float) -> Self:
        whole = bool(self.design.looks[0].events) or counts_patients(self.endpoint.measure)
        return replace(self, design=self.design.scaled(size, whole))

    @property
    def size(self) -> float:
        """At the last look: that of the smaller arm, or the events."""
        return min(self.design.looks[-1].amounts)

    @property
    def margin(self) -> float:
        """The most lenient of the last look, on the model's scale."""
        return float(self.endpoint.measure.to_model(self.natural_margin))

    @property
    def natural_margin(self) -> float:
        return min((each.beyond for each in self.design.looks[-1].success), key=lambda x: self.endpoint.sign * x)

    @property
    def control_arm(self) -> Target:
        return Target("control", self.endpoint.measure)

    @cached_property
    def stated_controls(self) -> Array:
        stated = [each.control for each in self.design.scenarios.values() if each.control is not None]
        return floats(self.control_arm.to_model(floats(stated)))

    @cached_property
    def control(self) -> float:
        """The control arm's parameter, wherever the design does not say."""
        if self.stated_controls.size:
            return float(self.stated_controls[0])
        if estimate := control_posterior(self.case):
            return float(estimate.quantile(0.5))
        if self.protocol.future.control:
            raise Refusal(
                "the current trial has no arm data to suggest the control's rate. Give a scenario a `control`."
            )
        return 0.0

    @cached_property
    def drift(self) -> Array:
        """The ends of the range over which the control arm's parameter may plausibly lie, the scenarios' included."""
        ends = floats([])
        if self.design.drift:
            ends = self.control_arm.to_model(floats(self.design.drift))
        elif estimate := control_posterior(self.case):
            ends = estimate.quantile([(1 - DRIFT_LEVEL) / 2, (1 + DRIFT_LEVEL) / 2])
        values = [*ends, *self.stated_controls, self.control]
        return floats([min(values), max(values)])

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        median = float(self.endpoint.measure.to_natural(self.outlook().effect.quantile(0.5)))
        effects = {"no_effect": self.endpoint.measure.null, "posterior_median": median}
        return self.design.scenarios or {name: Scenario.model_construct(effect=x) for name, x in effects.items()}

    def truth(self, scenario: Scenario) -> tuple[float, float]:
        """The effect and the control arm's parameter, on the model's scales."""
        control = self.control if scenario.control is None else float(self.control_arm.to_model(scenario.control))
        return float(self.endpoint.measure.to_model(scenario.effect)), control

    def outlook(self, prior: str | None = None, updated: bool = True) -> Outlook:
        """By default, the primary posterior."""
        case = self.case
        return Outlook(case.beliefs[prior or case.study.primary], case.evidence.current, updated, self.control)

    @property
    def benefit(self) -> float:
        return float(self.endpoint.measure.to_model(self.endpoint.thresholds.benefit))


def at_point(protocol: Protocol, effect: float, control: float) -> Array:
    """The chances of stopping, by look and reason, under one truth."""
    return protocol.outcomes(floats([control]), floats([[effect]]))[:, :, 0, 0]


def is_beyond(truths: Truths, endpoint: Endpoint, threshold: float) -> Array:
    """`threshold` is on the model's scale."""
    return floats(endpoint.sign * (truths.effect - threshold) > 0)
