"""The design stage: each proposed trial, and the error rates of the study's own rule."""

from bayesbrief.analyses.case import Artifacts, Case, finding
from bayesbrief.analyses.design.description import ALPHA_TOLERANCE, describe
from bayesbrief.analyses.design.proposal import Proposal
from bayesbrief.analyses.design.rule import own_rule
from bayesbrief.spec.faults import Faults


def proposals(case: Case) -> dict[str, Proposal]:
    """Every design. Refuses those that do not fit the evidence or the priors, before any is worked out."""
    found, faults = {}, Faults()
    for name in case.study.designs:
        with faults.gathering():
            found[name] = Proposal.named(case, name)
    faults.refuse()
    return found


def run(case: Case) -> Artifacts:
    designs, curves = {}, {}
    for name, proposal in proposals(case).items():
        designs[name], curves[name] = describe(name, proposal)
    findings = [
        finding("type-one-error", name, tolerance=ALPHA_TOLERANCE)
        for name, design in designs.items()
        if design["errors"]["exceeds_alpha"]
    ]
    if (rule := own_rule(case)) and rule["inflated"]:
        findings.append(finding("rule-false-positives"))
    results = {"designs": designs, "rule": rule, "findings": findings}
    return {"design.json": {"results": results, "curves": curves}}
