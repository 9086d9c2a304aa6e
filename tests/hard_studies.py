"""Invented studies that strain the wording and the layout. Traits are combined, because each PDF costs seconds."""

from studies import FLAT, betas, counts, endpoint, study

_LONG_TRIAL = "The International Multicentre Randomised Evaluation of Prolonged Combination Therapy (IMPROVE-COMB 2)"
_OPINION = "The considered opinion of the independent scientific advisory committee, as recorded at meeting"


def _normal(median, sd, **more):
    return {"effect": {"kind": "normal", "median": median, "sd": sd}, **more}


def _earlier(number):
    events = 20 + number * 7 % 23
    return counts(f"Trial {number}", events + number * 5 % 9 - 4, 300, events, 300, date=1960 + number)


HARMFUL = study(
    title="A Bayesian re-analysis of prolonged-release hydroxychlorobenzothiazepine with intensive background therapy "
    "in older adults admitted to hospital with acute decompensated heart failure and impaired renal function",
    sponsor="The International Consortium for Cardiovascular and Renal Outcomes Research in Older Adults",
    treatment="Prolonged-release hydroxychlorobenzothiazepine 250 mg twice daily with intensive background therapy",
    control="Matching placebo twice daily with guideline-directed background therapy at the investigator's discretion",
    endpoint=endpoint(also=[0.8])
    | {"name": "death from any cause, or unplanned readmission for worsening heart or kidney failure, within 180 days"},
    evidence=[
        counts("A pilot study of dose and tolerability in twelve centres", 9, 60, 14, 60, date=2018),
        counts(_LONG_TRIAL, 190, 800, 128, 800, date=2023, status="ongoing", cut="2023-06-30"),
        {"trial": "The national registry of admissions", "design": "observational", "date": 2020}
        | {"treatment_percent": 9.8, "treatment_n": 8200, "control_percent": 13.1, "control_n": 8200},
    ],
    current=_LONG_TRIAL,
    interims={_LONG_TRIAL: ["2023-06-30"]},
    success=[{"beyond": 1, "probability": 0.975}, {"beyond": 0.9, "probability": 0.5}],
    futility=[{"beyond": 0.9, "probability": 0.1}],
    priors={
        "board": betas(12, 88, 18, 82, label=f"{_OPINION} 1"),
        "certain": _normal(0.7, 0.03, label=f"{_OPINION} 2", stance="sceptical"),
        **{f"view{n}": _normal(0.6 + n / 20, 0.3, label=f"{_OPINION} {n}") for n in range(3, 12)},
        "flat": FLAT,
    },
)
"""A harmful drug at an interim look, twelve priors, many findings, and very long names."""

NULL = study(
    title="Vitamin Q after stroke",
    treatment="Vitamin Q",
    control="usual care",
    endpoint=endpoint("odds_ratio"),
    evidence=[*map(_earlier, range(1, 60)), counts("Latest", 400, 4000, 400, 4000, date=2024)],
    current="Latest",
    priors={
        "earlier": {
            "label": "Earlier trials",
            "effect": {"kind": "power", "from": "earlier", "weight": 0.5, "initial": {"kind": "flat"}},
        }
    },
)
"""Exactly no effect, sixty trials, one prior and no criterion."""

_WALKED = {"treatment_n": 90, "treatment_mean": 41.5, "treatment_sd": 52, "control_n": 88}
HIGHER = study(
    title="Ambulin in pulmonary hypertension",
    treatment="Ambulin",
    endpoint=endpoint("mean_difference", "higher", 15, -15, also=[30]) | {"name": "six-minute walk", "unit": "metres"},
    evidence=[
        {"trial": "Adults", "estimate": 35, "se": 8, "date": 2019},
        {"trial": "Children", **_WALKED, "control_mean": 3.2, "control_sd": 55, "date": 2024},
    ],
    current="Children",
    success=[{"beyond": 0, "probability": 0.975}],
    priors={
        "adults": {
            "label": "Adults, robust",
            "effect": {
                "kind": "robust",
                "informative": {"kind": "power", "from": ["Adults"], "weight": 1, "initial": {"kind": "flat"}},
                "vague": {"kind": "normal", "median": 0, "sd": 100},
                "vague_weight": 0.3,
            },
        },
        "sceptic": _normal(0, 10, label="Sceptic", stance="sceptical"),
    },
)
"""A continuous endpoint on which higher is better, and a clear success."""

NON_INFERIOR = study(
    title="A short course of antibiotics",
    treatment="Five days",
    control="Ten days",
    endpoint=endpoint("risk_difference", "higher", 0.05, -0.1) | {"name": "clinical cure"},
    evidence=[counts("SHORT", 340, 400, 348, 400)],
    current="SHORT",
    success=[{"beyond": -0.1, "probability": 0.975}],
    priors={"vague": betas(1, 1, 1, 1, label="Vague"), "sceptic": _normal(-0.1, 0.03, label="At the margin")},
)
"""Non-inferiority is shown, although benefit is all but ruled out."""

STUDIES = {"harmful": HARMFUL, "null": NULL, "higher": HIGHER, "non-inferior": NON_INFERIOR}
