"""The sensitivity stage: how far the conclusion moves with the prior."""

from bayesbrief.analyses.case import Artifacts, Case, finding
from bayesbrief.analyses.centre_and_strength import centre_and_strength
from bayesbrief.analyses.grids import grid
from bayesbrief.analyses.outcomes import other_outcomes
from bayesbrief.analyses.standard_priors import standard_priors
from bayesbrief.analyses.sweep import Sweep, require_usable_ranges
from bayesbrief.analyses.timeline import timeline
from bayesbrief.analyses.tipping import borrowing_weights, requested
from bayesbrief.spec.model import Tree


def run(case: Case) -> Artifacts:
    priors = case.results_of("posterior.json")["priors"]
    by_verdict: dict[str, list[str]] = {}
    for name, prior in priors.items():
        if prior["verdict"]:
            by_verdict.setdefault(prior["verdict"], []).append(name)
    findings = [finding("conclusion-depends-on-prior")] if len(by_verdict) > 1 else []
    alone = case.results_of("posterior.json")["trials"][case.evidence.current.name]
    if alone["verdict"] != priors[case.study.primary]["verdict"]:
        findings.append(finding("verdict-differs-from-data"))
    require_usable_ranges(case.study, case.evidence)
    sweeps = {name: Sweep(prior, case.evidence) for name, prior in case.study.priors.items()}
    tipping = requested(case, sweeps)
    results = {
        "tipping": tipping,
        "grids": {name: grid(case, sweeps[asked.prior], asked) for name, asked in case.study.grids.items()},
        "sensitivity": {
            "priors": len(priors),
            "range": {key: _range(priors, key) for key in ("median", "p_benefit", "p_equivalent", "p_harm")},
            "by_verdict": by_verdict,
            "centre_and_strength": centre_and_strength(case),
            "weights": borrowing_weights(case, sweeps, tipping),
            "standard": standard_priors(case),
            "outcomes": other_outcomes(case),
        },
        "timeline": timeline(case),
        "findings": findings,
    }
    return {"sensitivity.json": {"results": results}}


def _range(priors: Tree, key: str) -> Tree:
    values = {name: prior["posterior"][key] for name, prior in priors.items() if prior["posterior"][key] is not None}
    ranked = sorted(values, key=lambda name: values[name]) or [""]
    return {
        end: {"prior": name, "value": values.get(name)} for end, name in (("least", ranked[0]), ("most", ranked[-1]))
    }
