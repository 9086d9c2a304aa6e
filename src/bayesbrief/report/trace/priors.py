"""The rules for what is stored under each prior."""

from dataclasses import replace

from bayesbrief.analyses.summary import QUANTILES
from bayesbrief.report.trace import evidence
from bayesbrief.report.trace.basis import Basis, Steps, key_path, stated, step, together
from bayesbrief.report.trace.inference import (
    BENEFIT,
    BETTER,
    arm_method,
    current_data,
    error_of,
    implied,
    judged,
    own_density,
    posterior,
    prior_of,
    summary,
    target_data,
    target_words,
)
from bayesbrief.spec.model import Tree


def rule(results: Tree, steps: Steps) -> Basis | None:
    if steps[0] != "priors" or len(steps) < 3:
        return None
    name, rest = steps[1], steps[2:]
    return next(filter(None, (part(results, name, rest) for part in (_before, _fitted, _weighed, _after))), None)


def _before(results: Tree, name: str, rest: Steps) -> Basis | None:
    under = f"under the prior `{name}`, before the data"
    match rest:
        case ("form", target, *path):
            if _is_as_stated(results, name, rest[1:]):
                return stated("priors", name, target, *key_path(path))
            return prior_of(results, name, target).named(f"A figure of the prior `{name}` on {target_words(target)}.")
        case ("prior", *_):
            return summary(rest[1:], implied(results, name), under)
        case ("before_data", *_):
            return judged(rest[1:], implied(results, name), under)
        case ("arms", arm, "prior", *_):
            return prior_of(results, name, arm).named(f"A quantile of the {arm} arm’s parameter {under}.")
    return None


def _is_as_stated(results: Tree, name: str, path: Steps) -> bool:
    try:
        resolved = evidence.at(results, ("priors", name, "form", *path))
        return isinstance(resolved, float) and resolved == evidence.at(results, ("plan", "priors", name, *path))
    except LookupError:
        return False


def _fitted(results: Tree, name: str, rest: Steps) -> Basis | None:
    described = results["priors"][name]
    match rest:
        case ("elicitation", index, _, *_):
            target = described["elicitation"][int(index)]["target"]
            return own_density(results, name, target).named("A stated quantile, or what the fitted prior makes of it.")
        case ("stand_in_error", target):
            basis = prior_of(results, name, target) + current_data(results, target)
            return basis.named("The measured error of the mixture that stands in for the prior.")
        case ("meta_analyses", index, "trials", trial, "alone", _):
            target = described["meta_analyses"][int(index)]["target"]
            return target_data(results, trial, target).named(f"A figure of {trial} by itself.")
        case ("meta_analyses", index, *path) if path and path[-1] in (*QUANTILES, "p_benefit", "quadrature_error"):
            without = f" without {path[1]}" if path[2:3] == ["left_out"] else ""
            text = f"A random-effects model of the sources{without} is integrated numerically over their heterogeneity."
            basis = step(("priors", name, "meta_analyses"), "meta-analysis", text)
            if path[-1] == "p_benefit":
                basis += posterior(results, name) + BETTER + BENEFIT
            else:
                basis += own_density(results, name, described["meta_analyses"][int(index)]["target"])
            cells = tuple(cell for cell in basis.cells if not without or cell.row[-1] != path[1])
            return replace(basis, cells=cells).named(
                f"A figure of the meta-analysis behind the prior `{name}`{without}."
            )
    return None


def _weighed(results: Tree, name: str, rest: Steps) -> Basis | None:
    match rest:
        case ("influence", target, "after" | "after_of_trial" | "after_is_negative"):
            targets = results["priors"][name]["form"] if target == "total" else [target]
            sizes = (_size(results, name, each, False) + current_data(results, each) for each in targets)
            basis = together(sizes) + evidence.size(results, ("trials", results["current"]))
            return basis.named(f"The effective sample size of the prior `{name}`, averaged over the posterior.")
        case ("influence", "total", key):
            targets = results["priors"][name]["form"]
            total = together(_size(results, name, target, key == "of_trial") for target in targets)
            return total.named(f"The whole effective sample size of the prior `{name}`{_share(key)}.")
        case ("ess" as key, target) | ("influence", target, key):
            what = f"The effective sample size of the prior `{name}` on {target_words(target)}{_share(key)}."
            return _size(results, name, target, key == "of_trial").named(what)
        case ("conflict", target):
            text = "Twice the smaller tail of the prior predictive at the observed value, that value included."
            basis = step(("priors", name, "conflict"), "Box’s check", text) + prior_of(results, name, target)
            what = f"Box’s check for conflict between the data and the prior `{name}` on {target_words(target)}."
            return (basis + current_data(results, target)).named(what)
    return None


def _share(key: str) -> str:
    return ", as a share of the current trial" if key == "of_trial" else ""


def _size(results: Tree, name: str, target: str, as_share: bool) -> Basis:
    row = ("trials", results["current"])
    by_moments = results["priors"][name]["influence"][target]["by_moments"] is not None
    text = "The size is found by moments." if by_moments else "The size is the expected local information ratio."
    basis = step(("priors", name, "ess"), "effective sample size", text) + own_density(results, name, target)
    if target == "effect":
        basis += current_data(results)
        return basis if as_share else basis + evidence.patients(results, row)
    # Only the information in one patient's mean depends on the data.
    unit = evidence.read(results, row, [f"{target}_sd"] if "sd" in evidence.arm_keys(results, row) else [])
    data = unit + evidence.size(results, row) if as_share else unit
    return basis + data + evidence.current(results) if data.cells else basis


def _after(results: Tree, name: str, rest: Steps) -> Basis | None:
    place, under = ("priors", name), f"under the prior `{name}`, after the data"
    match rest:
        case ("posterior", *_):
            return summary(rest[1:], posterior(results, name), under)
        case ("criteria" | "verdict", *_):
            return judged(rest, posterior(results, name), under)
        case ("arms", arm, "posterior", *_):
            text = f"The prior `{name}` on the {arm} arm is updated by that arm’s data in {results['current']}."
            basis = step((*place, "arms", arm, "posterior"), arm_method(results), text)
            basis += prior_of(results, name, arm) + current_data(results, arm)
            return basis.named(f"A quantile of the {arm} arm’s parameter {under}.")
        case ("weights_after", target, *_):
            text = "Each part’s weight is multiplied by the chance that it gave the data, and the weights are rescaled."
            basis = step((*place, "weights_after"), "mixture weights", text) + prior_of(results, name, target)
            return (basis + current_data(results, target)).named(f"The weight of a part of a mixture {under}.")
        case ("absolute", "control_risk"):
            what = "The observed risk in the current trial’s control arm."
            return current_data(results, "control").named(what)
        case ("absolute", key, *_) if key != "format":
            return _absolute(results, name, key == "needed")
        case ("quadrature_error",):
            return error_of(place, posterior(results, name))
    return None


def _absolute(results: Tree, name: str, needed: bool) -> Basis:
    applied = results["priors"][name]["absolute"]["control_risk"] is not None
    text = (
        "The ratio’s posterior quantiles are applied to the observed control risk."
        if applied
        else "The quantiles are those of the posterior difference between the arms’ risks."
    )
    basis = step(("priors", name, "absolute"), "absolute terms", text) + posterior(results, name)
    if needed:
        return (basis + BETTER).named(
            f"The number needed to treat under the prior `{name}`: one over the difference in risk."
        )
    return basis.named(f"The difference in risk under the prior `{name}`, after the data.")
