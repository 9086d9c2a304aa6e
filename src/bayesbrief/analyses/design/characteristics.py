"""Type I error, power and assurance, and the curves that show them."""

import numpy as np

from bayesbrief.analyses.design.proposal import Proposal, at_point, is_beyond
from bayesbrief.analyses.design.protocol import FUTILITY, SUCCESS, Protocol
from bayesbrief.analyses.design.truths import Outlook
from bayesbrief.analyses.summary import finite
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import Array, floats

_CURVE_POINTS = 61


def stopping(protocol: Protocol, outcomes: Array) -> Tree:
    """From the chances of stopping, by look and reason."""
    outcomes = np.clip(outcomes, 0, 1)
    return {
        "p_success": min(float(outcomes[:, SUCCESS].sum()), 1.0),
        "p_early_success": min(float(outcomes[:-1, SUCCESS].sum()), 1.0),
        "p_early_futility": min(float(outcomes[:-1, FUTILITY].sum()), 1.0),
        "expected_size": float(protocol.expected_size(outcomes)),
        "looks": [{"p_success": success, "p_futility": futility} for success, futility in outcomes.tolist()],
    }


def scenarios(proposal: Proposal, protocol: Protocol) -> Tree:
    return {
        name: stopping(protocol, at_point(protocol, *proposal.truth(each))) for name, each in proposal.scenarios.items()
    }


def assurance(protocol: Protocol, outlook: Outlook, benefit: float | None = None) -> Tree:
    """`benefit` takes the place of the endpoint's threshold."""
    endpoint = protocol.endpoint
    threshold = float(endpoint.measure.to_model(endpoint.thresholds.benefit if benefit is None else benefit))
    truths = outlook.truths(protocol, threshold)
    outcomes = protocol.outcomes(truths.control, truths.effect)
    result = stopping(protocol, truths.average(outcomes))
    real = is_beyond(truths, endpoint, threshold)
    both = float(np.clip(truths.average(outcomes[:, SUCCESS].sum(axis=0) * real), 0, 1))
    # Below this the quadrature's own error would decide the ratio.
    share = min(both / result["p_success"], 1.0) if result["p_success"] > 1e-5 else None
    return result | {"p_success_and_benefit": both, "p_benefit_given_success": share}


def drifting_controls(proposal: Proposal, protocol: Protocol) -> Array:
    """Parameters of the control arm, at most half a standard error apart, at which the margin is a possible truth."""
    future = protocol.future
    if not future.control:
        return floats([proposal.control])
    low, high = future.control.level(proposal.drift)
    inner = future.control.at_level(np.linspace(low, high, int(np.clip(2 * (high - low), 31, 199)))[1:-1])
    controls = np.unique([*proposal.drift, *proposal.stated_controls, proposal.control, *(inner if high > low else ())])
    return floats(controls[np.isfinite(future.treated(proposal.margin, controls))])


def success_over(protocol: Protocol, controls: Array, effect: float) -> Array:
    return floats(protocol.outcomes(controls, np.full((controls.size, 1), effect))[:, SUCCESS, :, 0].sum(axis=0))


def worst_error(proposal: Proposal, protocol: Protocol) -> tuple[float, float]:
    """The type I error with futility stops ignored, and the control arm's parameter at which it is worst."""
    unstopped, controls = protocol.without_futility(), drifting_controls(proposal, protocol)
    errors = success_over(unstopped, controls, proposal.margin)
    if np.ptp(errors) < 1e-7:
        # The control arm makes no difference, and rounding errors must not pick a worst case.
        return min(float(errors.max()), 1.0), proposal.control
    if 0 < (peak := int(errors.argmax())) < controls.size - 1:
        controls = np.unique([*np.linspace(controls[peak - 1], controls[peak + 1], 21), controls[peak]])
        errors = success_over(unstopped, controls, proposal.margin)
    return min(float(errors.max()), 1.0), float(controls[errors.argmax()])


def standard_error(protocol: Protocol) -> float:
    """Of the effect at the last look, in the treatment's levels."""
    future = protocol.future
    return float(np.sqrt(1 + future.treatment.sizes[-1] / future.control.sizes[-1])) if future.control else 1.0


def effect_range(proposal: Proposal) -> Array:
    """True effects from where success is negligible to where it is nearly sure, with every scenario's."""
    protocol, control, sign = proposal.protocol, floats([proposal.control]), proposal.endpoint.sign
    future, lattice = protocol.future, protocol.future.treatment
    needed = lattice.level(lattice.estimate(-1, protocol.success_cuts(-1, future.control_mean(-1, control))))[0]
    null = lattice.level(future.treated(proposal.margin, proposal.control))
    marks = [null - sign * standard_error(protocol), needed + 3 * sign * standard_error(protocol), needed]
    least, most = lattice.level(floats([-np.inf, np.inf]))
    ends = future.effect(lattice.at_level(np.clip(marks, least + 0.7, most - 0.7)), proposal.control)
    shown = [*ends, proposal.margin, *(proposal.truth(each)[0] for each in proposal.scenarios.values())]
    effects = np.linspace(min(shown), max(shown), _CURVE_POINTS)
    return floats(effects[np.isfinite(future.treated(effects, proposal.control))])


def effect_curve(proposal: Proposal, protocol: Protocol, effects: Array) -> Tree:
    outcomes = protocol.outcomes(floats([proposal.control]), effects[None])[:, :, 0]
    return {
        "effect": proposal.endpoint.measure.to_natural(effects).tolist(),
        "p_success": outcomes[:, SUCCESS].sum(axis=0).tolist(),
        "expected_size": protocol.expected_size(outcomes).tolist(),
    }


def drift_curve(proposal: Proposal, protocol: Protocol, hoped: float | None) -> Tree | None:
    """The type I error, and the power at a hoped-for effect, as the control arm moves. None where nothing drifts."""
    controls = drifting_controls(proposal, proposal.protocol)
    if controls.size < 2:
        return None
    curve = {
        "control": proposal.control_arm.to_natural(controls).tolist(),
        "type_one_error": success_over(protocol.without_futility(), controls, proposal.margin).tolist(),
        "power": None,
    }
    if hoped is not None:
        possible = np.isfinite(proposal.protocol.future.treated(hoped, controls))
        curve["power"] = list(map(finite, np.where(possible, success_over(protocol, controls, hoped), np.nan)))
    return curve


def boundaries(proposal: Proposal) -> list[Tree]:
    """At each look, the least favourable result that succeeds and the most favourable that is futile.

    With two totals they depend on the control arm, which is taken to do as expected.
    """
    protocol, sign, rows = proposal.protocol, proposal.endpoint.sign, []
    for look, size in enumerate(protocol.future.sizes):
        untreated = protocol.future.control_mean(look, floats([proposal.control]))
        success = _result(protocol, look, protocol.success_cuts(look, untreated), untreated, sign)
        futility = _result(protocol, look, protocol.futility_cuts(look, untreated), untreated, -sign)
        rows.append({"size": size, "success": success, "futility": futility})
    return rows


def _result(protocol: Protocol, look: int, cut: Array, untreated: Array, side: int) -> Tree | None:
    """The result next to a cut on one side. None where no result lies there."""
    future, lattice = protocol.future, protocol.future.treatment
    treated, (least, most) = cut + side / 2 * lattice.discrete, lattice.limits(look)
    if not np.isfinite(cut[0]) or not least <= treated[0] <= most:
        return None
    effect = finite(future.measure.to_natural(future.observed_effect(look, treated, untreated))[0])
    events = [int(arm[0]) for arm in future.events(look, treated, untreated)] if lattice.discrete else [None, None]
    reduces = effect is not None and future.measure.reduces and protocol.endpoint.better == "lower"
    return {
        "treatment_events": events[0],
        "control_events": events[1],
        "effect": effect,
        "reduction": 1 - effect if reduces and effect is not None else None,
    }
