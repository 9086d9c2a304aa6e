"""The priors stage: resolve each prior to mixtures, and say what it implies before the data."""

from collections.abc import Iterator

from bayesbrief.analyses.case import Artifacts, Case, finding
from bayesbrief.analyses.elicitation import MISS_LIMIT, ODDS_LIMIT, elicitation
from bayesbrief.analyses.influence import influence, total_influence
from bayesbrief.analyses.meta_analysis import meta_analyses
from bayesbrief.analyses.own_density import own_moments, stand_in_error
from bayesbrief.analyses.summary import arm_curve, effect_curve, judge, summarise, summarise_arm
from bayesbrief.endpoints.measure import Predictive
from bayesbrief.endpoints.trial import ARMS, Belief, Posterior, implied_effect
from bayesbrief.priors.kind import Resolved, Target
from bayesbrief.spec.faults import Fault, Faults, Refusal
from bayesbrief.spec.model import Tree
from bayesbrief.stats.families import Beta, Gamma
from bayesbrief.stats.mixture import Mixture

STANCE_LIMIT = 0.6
CONFLICT_LIMIT = 0.05
STAND_IN_LIMIT = 0.002
STAND_IN_REFUSED = 0.02
_ROUNDING = 1e-9
"""A sum of shares, or a fitted shape, may pass the limit that it equals by this much."""


def belief_of(resolved: dict[str, Resolved]) -> Belief:
    return {target: each.mixture for target, each in resolved.items()}


def resolve_all(case: Case) -> dict[str, dict[str, Resolved]]:
    """Every prior by target. Refuses those that do not fit the evidence, or that would leave no proper posterior."""
    resolved, faults = {}, Faults()
    for name, prior in case.study.priors.items():
        with faults.gathering("priors", name):
            resolved[name] = prior.resolve(case.evidence)
            _require_faithful(case, resolved[name], case.evidence.current.update(belief_of(resolved[name])))
    faults.refuse()
    return resolved


def _require_faithful(case: Case, targets: dict[str, Resolved], posterior: Posterior) -> None:
    trial = case.evidence.current
    for name, resolved in targets.items():
        error = stand_in_error(resolved, Target(name, trial.measure), trial, posterior)
        if error is not None and error > STAND_IN_REFUSED:
            message = (
                f"no short mixture can stand in for this `map`: a probability would be off by {error:.2g}. "
                "Narrow `mean.sd` and `tau.scale` to plausible values, such as 2 and 0.5 on a logit or log scale."
            )
            raise Refusal(Fault(message, (name,)))


def run(case: Case) -> Artifacts:
    resolved = resolve_all(case)
    described, curves, findings, models = {}, {}, [], meta_analyses(case)
    for name, targets in resolved.items():
        described[name], curves[name] = _describe(case, targets)
        described[name]["meta_analyses"] = models[name]
        described[name]["elicitation"] = elicitation(case.study.priors[name], case.evidence)
        findings += [{"subject": name} | each for target in targets.values() for each in target.findings]
        findings += _objections(case, name, described[name])
        findings += _poor_fits(name, described[name])
    used = {case.evidence.current.name, *described[case.study.primary]["borrowed"]}
    findings += [
        finding(
            "unused-evidence", trial, borrowed_by=[name for name in described if trial in described[name]["borrowed"]]
        )
        for trial in case.evidence.trials
        if trial not in used
    ]
    mixtures = {
        name: {key: each.mixture.to_dict() for key, each in targets.items()} for name, targets in resolved.items()
    }
    return {
        "priors.json": {"results": {"priors": described, "findings": findings}, "mixtures": mixtures, "curves": curves}
    }


def _describe(case: Case, targets: dict[str, Resolved]) -> tuple[Tree, Tree]:
    endpoint, trial, belief = case.study.endpoint, case.evidence.current, belief_of(targets)
    effect = implied_effect(belief, endpoint.measure)
    posterior = trial.update(belief)
    meetings = {name: (each, Target(name, endpoint.measure), trial, posterior) for name, each in targets.items()}
    influences = {name: influence(*meeting) for name, meeting in meetings.items()}
    predictives = {name: trial.predictive(name, mixture) for name, mixture in belief.items()}
    conflict = {name: each and each.conflict for name, each in predictives.items()}
    arms = {name: belief[name] for name in ARMS if name in belief}
    described = {
        "form": {name: each.form for name, each in targets.items()},
        "borrowed": list(dict.fromkeys(source for each in targets.values() for source in each.borrowed)),
        "prior": effect and summarise(effect, endpoint) | own_moments(targets, endpoint.measure),
        "before_data": effect and judge(effect, case.study),
        "arms": {name: {"prior": summarise_arm(arm)} for name, arm in arms.items()},
        "ess": {name: each["ess"] for name, each in influences.items()},
        "influence": influences | {"total": total_influence(influences)},
        "stand_in_error": {name: stand_in_error(*meeting) for name, meeting in meetings.items()},
        "conflict": conflict,
        "conflict_exempt": [name for name in _surprised(conflict) if _says_nothing(belief[name])],
    }
    curves = {
        "effect": effect and effect_curve(effect, endpoint),
        "arms": {name: arm_curve(arm) for name, arm in arms.items()},
        "predictive": {name: each and _predictive_curve(each) for name, each in predictives.items()},
    }
    return described, curves


def _predictive_curve(predictive: Predictive) -> Tree:
    """For an effect, `observed` and `values` are on the model's scale."""
    return {
        "observed": predictive.observed,
        "values": predictive.values.tolist(),
        "density": predictive.density.tolist(),
    }


def _surprised(conflict: Tree) -> list[str]:
    return [target for target, value in conflict.items() if value is not None and value < CONFLICT_LIMIT]


def _objections(case: Case, name: str, described: Tree) -> Iterator[Tree]:
    stance = case.study.priors[name].stance
    if stance and described["prior"]:
        chance = described["prior"]["p_any_benefit"]
        if chance < STANCE_LIMIT if stance == "enthusiastic" else chance > STANCE_LIMIT:
            yield finding("stance-mismatch", name, stance=stance, limit=STANCE_LIMIT)
    conflicting = [target for target in _surprised(described["conflict"]) if target not in described["conflict_exempt"]]
    if conflicting:
        yield finding("prior-data-conflict", name, targets=conflicting, limit=CONFLICT_LIMIT)
    if described["before_data"] and described["before_data"]["verdict"] == "success":
        yield finding("prior-meets-criterion", name)
    if (described["influence"]["total"]["of_trial"] or 0) > 1 + _ROUNDING:
        yield finding("prior-outweighs-data", name)


def _poor_fits(name: str, described: Tree) -> Iterator[Tree]:
    for index, row in enumerate(described["elicitation"]):
        if row["misses_badly"]:
            yield finding("elicitation-misfit", name, row=index, limit=MISS_LIMIT, odds_limit=ODDS_LIMIT)
    for target, error in described["stand_in_error"].items():
        if error is not None and error > STAND_IN_LIMIT:
            yield finding("mixture-misfit", name, target=target, limit=STAND_IN_LIMIT)


def _says_nothing(mixture: Mixture[Beta | Gamma]) -> bool:
    """A single vague distribution finds any rare event surprising, which is no conflict."""
    present, parts = mixture.weights > 0, mixture.parts
    if present.sum() > 1:
        return False
    if isinstance(parts, Beta):
        return bool(parts.size[present][0] <= 2 + _ROUNDING)
    return isinstance(parts, Gamma) and bool(parts.shape[present][0] <= 1 + _ROUNDING)
