"""Everything that is reported about one design."""

from dataclasses import replace

import numpy as np

from bayesbrief.analyses.design import characteristics, solving
from bayesbrief.analyses.design.estimation import estimation
from bayesbrief.analyses.design.proposal import DRIFT_LEVEL, Proposal, control_posterior
from bayesbrief.analyses.design.protocol import Protocol
from bayesbrief.analyses.design.simulation import REANALYSED, TRIALS, drawn_truths, simulated
from bayesbrief.analyses.design.truths import Outlook
from bayesbrief.analyses.monte_carlo import generator_for, require_agreement, seed_for
from bayesbrief.endpoints.future import vague_belief
from bayesbrief.spec.model import Tree
from bayesbrief.stats.arrays import floats

ALPHA_TOLERANCE = 1.05


def describe(name: str, proposal: Proposal) -> tuple[Tree, Tree]:
    """The design's results, and its curves."""
    protocol, outlook, others = proposal.protocol, proposal.outlook(), comparisons(proposal)
    # The widest range of totals comes first, so that each boundary is found in one batch.
    belief = characteristics.assurance(protocol, outlook)
    error, worst = characteristics.worst_error(proposal, protocol)
    exceeds = error > ALPHA_TOLERANCE * proposal.design.alpha
    results: Tree = {
        "unit": protocol.future.unit,
        "size": protocol.future.sizes[-1],
        "control": _natural(proposal, proposal.control),
        "type_one_error": error,
        "errors": _errors(proposal, worst)
        | {"exceeds_alpha": exceeds, "within_alpha": error <= proposal.design.alpha + 1e-7},
        "assurance": belief["p_success"],
        "beliefs": _beliefs(proposal, outlook, belief),
        "boundaries": characteristics.boundaries(proposal),
        "scenarios": _scenarios(proposal),
        "hoped": _hoped(proposal),
        "comparisons": {key: _headline(proposal, other, outlook) for key, other in others.items()},
        "solved": _solved(proposal, outlook, exceeds),
    }
    results["simulation"] = _simulation(name, proposal, outlook, results, worst)
    effects = characteristics.effect_range(proposal)
    hoped = proposal.truth(proposal.scenarios[results["hoped"]])[0] if results["hoped"] else None
    curves = {
        key: {
            "effect": characteristics.effect_curve(proposal, each, effects),
            "drift": characteristics.drift_curve(proposal, each, hoped),
        }
        for key, each in ({"proposed": protocol} | others).items()
    }
    return results, curves


def _natural(proposal: Proposal, control: float) -> float | None:
    """None where the design does not depend on the control arm's parameter."""
    return float(proposal.control_arm.to_natural(control)) if proposal.protocol.future.control else None


def _errors(proposal: Proposal, worst: float) -> Tree:
    protocol, control = proposal.protocol, floats([proposal.control])
    controls = characteristics.drifting_controls(proposal, protocol)
    estimated = not proposal.design.drift and control_posterior(proposal.case)
    return {
        "margin": proposal.natural_margin,
        "has_futility": any(protocol.futility[:-1]),
        "ignoring_futility": float(
            characteristics.success_over(protocol.without_futility(), control, proposal.margin)[0]
        ),
        "obeying_futility": float(characteristics.success_over(protocol, control, proposal.margin)[0]),
        "worst_control": _natural(proposal, worst),
        "drift": [_natural(proposal, end) for end in controls[[0, -1]]] if controls.size > 1 else None,
        "drift_level": DRIFT_LEVEL if estimated else None,
    }


def _scenarios(proposal: Proposal) -> Tree:
    results = characteristics.scenarios(proposal, proposal.protocol)
    # A mixture can change its mind within a standard error or two, which takes more nodes to follow.
    nodes = 13 if any(each.count > 1 for each in proposal.prior.values()) else 7
    for name, scenario in proposal.scenarios.items():
        effect, control = proposal.truth(scenario)
        results[name] |= {
            "effect": scenario.effect,
            "control": scenario.control if scenario.control is not None else _natural(proposal, control),
            "on_curve": control == proposal.control or not proposal.protocol.future.control,
            "estimation": estimation(proposal.protocol, effect, control, nodes),
        }
    return results


def _hoped(proposal: Proposal) -> str | None:
    """The scenario whose chance of success is called the power: one solved for, or else the first beyond the margin."""
    better = [
        name
        for name, at in proposal.scenarios.items()
        if proposal.endpoint.is_better(at.effect, proposal.natural_margin)
    ]
    return next((name for name in (*proposal.design.solve.power, *better) if name in better), None)


def _beliefs(proposal: Proposal, primary: Outlook, known: Tree) -> list[Tree]:
    rows = [known | {"prior": proposal.case.study.primary, "updated": True} | _at_margin(proposal, primary)]
    for named in proposal.design.beliefs:
        name, updated = named.prior or named.posterior, named.prior is None
        if not any((row["prior"], row["updated"]) == (name, updated) for row in rows):
            outlook = proposal.outlook(name, updated)
            figures = characteristics.assurance(proposal.protocol, outlook)
            rows.append(figures | {"prior": name, "updated": updated} | _at_margin(proposal, outlook))
    return rows


def _at_margin(proposal: Proposal, outlook: Outlook) -> Tree:
    """The ceiling and, where a success claims non-inferiority but benefit means superiority, the claim's chance."""
    endpoint, margin = proposal.endpoint, proposal.natural_margin
    found: Tree = {"ceiling": solving.ceiling(proposal, outlook)}
    null = endpoint.measure.null
    if endpoint.is_better(null, margin) and not endpoint.is_better(null, endpoint.thresholds.benefit):
        figures = characteristics.assurance(proposal.protocol, outlook, margin)
        found["p_non_inferior_given_success"] = figures["p_benefit_given_success"]
    return found


def comparisons(proposal: Proposal) -> dict[str, Protocol]:
    """The same trial without borrowing, without interim looks, and without either: those that differ from it."""
    vague, looks = vague_belief(proposal.protocol.future), proposal.design.looks
    stated, plain = ({key: each.to_dict() for key, each in belief.items()} for belief in (proposal.prior, vague))
    flat_means = not proposal.protocol.future.treatment.discrete and not any(
        each.proper for each in proposal.prior.values()
    )
    others = {} if stated == plain or flat_means else {"without_borrowing": replace(proposal, prior=vague).protocol}
    if len(looks) > 1:
        for key, protocol in zip(
            ("without_interim", "without_either"), (proposal.protocol, *others.values()), strict=False
        ):
            others[key] = protocol.with_rules([[]] * (len(looks) - 1) + [looks[-1].success], [[]] * len(looks))
    return others


def _headline(proposal: Proposal, protocol: Protocol, outlook: Outlook) -> Tree:
    belief = characteristics.assurance(protocol, outlook)
    return {
        "type_one_error": characteristics.worst_error(proposal, protocol)[0],
        "scenarios": characteristics.scenarios(proposal, protocol),
        "assurance": belief["p_success"],
        "expected_size": belief["expected_size"],
    }


def _solved(proposal: Proposal, outlook: Outlook, exceeds_alpha: bool) -> Tree:
    asked = proposal.design.solve
    return {
        "threshold": solving.threshold(proposal) if asked.threshold or exceeds_alpha else None,
        "power": {name: solving.size_for_power(proposal, name, target) for name, target in asked.power.items()},
        "assurance": solving.size_for_assurance(proposal, outlook, asked.assurance) if asked.assurance else None,
    }


def _simulation(name: str, proposal: Proposal, outlook: Outlook, results: Tree, worst: float) -> Tree:
    protocol, seed = proposal.protocol, seed_for(proposal.case.study.seed, "designs", name)
    generator = generator_for(seed)

    def checked(subject: str, rules: Protocol, exact: Tree, truth: tuple[float, float] | None) -> Tree:
        if truth is None:
            truths = drawn_truths(rules, outlook, generator)
        else:
            truths = np.full(TRIALS, truth[0]), np.full(TRIALS, truth[1]), np.full(TRIALS, 1 / TRIALS)
        checks = simulated(rules, exact, truths, generator)
        require_agreement(f"{subject} of the design {name}", checks)
        return checks

    error = {"p_success": results["type_one_error"]}
    return {
        "seed": seed,
        "trials": TRIALS,
        "reanalysed": REANALYSED,
        "type_one_error": checked("the type I error", protocol.without_futility(), error, (proposal.margin, worst)),
        "scenarios": {
            key: checked(f"the scenario {key}", protocol, results["scenarios"][key], proposal.truth(scenario))
            for key, scenario in proposal.scenarios.items()
        },
        "assurance": checked("the assurance", protocol, results["beliefs"][0], None),
    }
