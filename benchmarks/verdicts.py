"""How often the verdict is right, in simulated studies whose truth is known from a large fresh sample.

A candidate's true loss is that of its final model, the one that would ship, on the fresh sample.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import sem, t

from outfold.core.arrays import FloatArray
from outfold.core.metrics import Truth
from outfold.core.plan import FINAL
from outfold.models.dataset import Inputs
from outfold.schemas.result import StudyResult
from outfold.schemas.study import Study
from outfold.study.conclusion import conclude
from outfold.study.fits import queued_fits
from outfold.study.prepare import PythonObjects, prepare
from outfold.study.steps import on_threads, walk
from outfold.study.work import Work

FRESH_ROWS = 10_000
COLUMNS = list("abcdef")
ENSEMBLES = ["best_single", "average", "greedy", "stack"]
LIBRARY = {"models": ["linear", "additive", "forest"], "model": {"forest": {"params": {"n_estimators": 30}}}}
BOOSTED = LIBRARY | {"models": ["linear", "forest", "boosting"]}
# Three ridge regressions, each blind to one of six equally useful columns.
EQUALS = {
    "models": ["without_a", "without_b", "without_c"],
    "model": {
        f"without_{name}": {"base": "linear", "columns": [c for c in COLUMNS if c != name]} for name in "abc"
    },
    "ensembles": ["best_single"],
}


def straight(x: FloatArray) -> FloatArray:
    return x.sum(axis=1) / 2


def bent(x: FloatArray) -> FloatArray:
    return straight(x) + 0.5 * np.sin(2 * x[:, 0]) + 0.4 * x[:, 1] * x[:, 2]


def curved(x: FloatArray) -> FloatArray:
    return x[:, 0] + 1.5 * np.sin(2 * x[:, 1]) + np.abs(x[:, 2]) + x[:, 3] * (x[:, 4] > 0)


class Scenario(NamedTuple):
    rows: int
    signal: Callable[[FloatArray], FloatArray]
    settings: dict[str, Any]
    classes: bool = False


SCENARIOS = {
    "150 rows, linear truth": Scenario(150, straight, LIBRARY),
    "150 rows, real gain": Scenario(150, curved, LIBRARY),
    "500 rows, small gain": Scenario(500, bent, LIBRARY),
    "300 rows, equal models": Scenario(300, straight, EQUALS),
    "300 rows, pure noise": Scenario(300, lambda x: np.zeros(len(x)), LIBRARY),
    "200 rows, two classes": Scenario(200, curved, LIBRARY, classes=True),
    "3,000 rows, two classes": Scenario(3000, bent, BOOSTED, classes=True),
    "3,000 rows, small gain": Scenario(3000, bent, BOOSTED),
    "600 rows in 60 groups": Scenario(600, bent, LIBRARY | {"group": "g"}),
    "800 rows in time": Scenario(800, bent, LIBRARY | {"time": "t", "drop": ["t"]}),
}


def draw(scenario: Scenario, n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Groups of ten share part of their features and noise. In time, each row keeps 70% of the last one's."""
    values = random.normal(size=(n_rows, len(COLUMNS) + 1))
    roles = {}
    if "group" in scenario.settings:
        roles["g"] = np.arange(n_rows) // 10
        values = (values + random.normal(size=values.shape)[roles["g"]]) / np.sqrt(2)
    if "time" in scenario.settings:
        roles["t"] = np.arange(n_rows)
        for row in range(1, n_rows):
            values[row] = 0.7 * values[row - 1] + np.sqrt(1 - 0.7**2) * values[row]
    signal = scenario.signal(values[:, 1:])
    y = random.random(n_rows) < expit(signal - 0.5) if scenario.classes else signal + values[:, 0]
    return pd.DataFrame(values[:, 1:], columns=COLUMNS).assign(y=y, **roles)


class Run(NamedTuple):
    result: StudyResult
    true_loss: dict[str, float]


def simulate(name: str, seed: int, inner_folds: int | None) -> Run:
    scenario = SCENARIOS[name]
    random = np.random.default_rng([list(SCENARIOS).index(name), seed])
    frame, fresh = draw(scenario, scenario.rows, random), draw(scenario, FRESH_ROWS, random)
    settings = {"target": "y", "ensembles": ENSEMBLES, "seed": seed, "jobs": 1, "inner_folds": inner_folds}
    prepared = prepare(Study(**settings | scenario.settings), PythonObjects(frame))
    design, encoding = prepared.design, prepared.table.encoding
    with queued_fits(design) as fits:
        work = Work(design, fits)
        walk(work, on_threads(1))
        result = conclude(prepared, work).result
        inputs = Inputs(encoding.encode(fresh), encoding.features)
        predictions = {model: work.fit(model, FINAL).model.predict(inputs) for model in work.models}
    truth = Truth(fresh.y.to_numpy(int if scenario.classes else float), None, len(result.classes))
    true_loss = {
        candidate: design.metric.score(truth, combiner.predict(predictions, inputs))
        for candidate, combiner in work.folds[FINAL].combiners.items()
    }
    return Run(result, true_loss)


def figures(run: Run) -> dict[str, float]:
    """A claim is that the choice beats the best cheaper candidate. It is wrong if it truly does not."""
    result, true_loss = run
    cost = {name: (c.pipelines, c.size_bytes) for name, c in result.candidates.items()}

    def rival_of(name: str) -> str | None:
        cheaper = [other for other in cost if cost[other] < cost[name]]
        return min(cheaper, key=lambda other: result.candidates[other].score, default=None)

    def wrong(name: str) -> bool:
        return (rival := rival_of(name)) is not None and true_loss[name] >= true_loss[rival]

    def plain_reach(better: str, worse: str) -> float:
        per_fold = result.gain(better, over=worse).per_fold
        return float(t.ppf(0.975, len(per_fold) - 1) * sem(per_fold))

    def plain_test_says_better(better: str, worse: str) -> bool:
        return better != worse and result.gain(better, over=worse).mean > plain_reach(better, worse)

    def regret(name: str) -> float:
        return true_loss[name] / min(true_loss.values()) - 1

    leader, chosen = result.leader, result.chosen
    by_test = min(
        (name for name in cost if not plain_test_says_better(leader, name)),
        key=lambda name: (cost[name], result.candidates[name].score),
    )
    pairs = [(a, b) for a, b in combinations(cost, 2) if not result.gain(a, over=b).identical]
    errors = [result.gain(a, over=b).mean - (true_loss[b] - true_loss[a]) for a, b in pairs]
    reaches = [result.gain(a, over=b).high - result.gain(a, over=b).mean for a, b in pairs]
    test_rival = rival_of(by_test)
    return {
        "Clear": result.evidence == "clear",
        "Wrongly clear": result.evidence == "clear" and wrong(chosen),
        "Regret": regret(chosen),
        "Coverage": np.mean(np.abs(errors) <= reaches),
        "Best mean: wrong": wrong(leader),
        "Best mean: regret": regret(leader),
        "t-test: wrong": wrong(by_test) and plain_test_says_better(by_test, str(test_rival)),
        "t-test: regret": regret(by_test),
        "t-test: coverage": np.mean(np.abs(errors) <= [plain_reach(a, b) for a, b in pairs]),
    }


def optimism(run: Run) -> float:
    """How far the outer scores of the ensembles that are fitted on OOF rows lie below their true losses."""
    fitted = [name for name in run.true_loss if name in ("best_single", "greedy", "stack")]
    return float(np.mean([1 - run.result.candidates[name].score / run.true_loss[name] for name in fitted]))


def print_table(rows: dict[str, dict[str, float]]) -> None:
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    print(f"| Scenario | {' | '.join(table)} |\n{'|---' * (1 + table.shape[1])}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.1%}' for value in row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "--independent-runs", type=int, default=25, help="those repeated with --inner-folds 4"
    )
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    verdicts, schemes = {}, {}
    with ProcessPoolExecutor() as pool:
        for name in SCENARIOS:
            shared = [pool.submit(simulate, name, seed, None) for seed in seeds]
            independent = [pool.submit(simulate, name, seed, 4) for seed in seeds[: options.independent_runs]]
            verdicts[name] = pd.DataFrame([figures(run.result()) for run in shared]).mean().to_dict()
            ours = np.array([optimism(run.result()) for run in shared])
            gaps = ours[: len(independent)] - [optimism(run.result()) for run in independent]
            schemes[name] = {
                "Optimism, shared": ours.mean(),
                "Its standard error": sem(ours),
                "Shared minus independent": gaps.mean(),
                "Standard error of that": sem(gaps),
            }
    print_table(verdicts)
    print_table(schemes)


if __name__ == "__main__":
    main()
