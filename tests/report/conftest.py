from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import outfold
from outfold.paper.curves import grow_pools, measure, order_pools, summarise
from outfold.paper.datasets import waveform
from outfold.paper.reproduce import assemble, run_dataset
from outfold.report.monitor import monitor_page
from outfold.report.paper import prune_page, reproduce_page
from outfold.report.study import study_page
from outfold.schemas.notice import Notice
from outfold.schemas.paper import OrderingTime, OrderingTimes
from outfold.schemas.result import MonitorResult, WatchedScore

COMBINERS = ["best_single", "average", "greedy", "stack"]


def table(n_rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(n_rows, 5)), columns=list("abcde"))
    return frame.assign(y=3 * frame.a + np.sin(2 * frame.b) + random.normal(0, 0.3, n_rows))


def compare(frame, target, models, ensembles=COMBINERS, **settings):
    settings = {"repeats": 1, "outer_folds": 3, **settings}
    return outfold.compare(frame, target, models=models, ensembles=ensembles, track=False, jobs=1, **settings)


def three_models():
    return [Ridge(), KNeighborsRegressor(), DecisionTreeRegressor(max_depth=4, random_state=0)]


@pytest.fixture(scope="session")
def hostile_names():
    return [
        "</script><script>hacked=1</script>",
        "<img src=//a.test onerror=hacked=1>",
        '<a href="#">%{x}</a><br>',
        "<b>$x$</b> &amp; 模型, ü",
        "{{ 7*7 }} <!--",
    ]


@pytest.fixture(scope="session")
def studies(hostile_names):
    frame = table()
    ridges = {f"ridge {k}": Ridge(alpha) for k, alpha in enumerate(np.geomspace(0.01, 1000, 50))}
    near = {f"near {k}": Ridge(alpha) for k, alpha in enumerate((0.1, 1, 2, 3))}
    labels = frame.assign(y=np.where(frame.y > 0, "<i>yes</i>", "nein, 否"))
    hostile = frame.set_axis([*hostile_names, "<u>y</u>"], axis=1)
    hostile_models = dict(zip(hostile_names, [*three_models(), Ridge(3), Ridge(9)], strict=True))
    classifiers = [LogisticRegression(), DecisionTreeClassifier(max_depth=2, random_state=0)]
    results = {
        "three": compare(frame, "y", three_models(), [*COMBINERS, "pruned_bagging"], pool={"trees": 12}),
        "fifty": compare(frame, "y", ridges),
        "one": compare(frame, "y", [Ridge()], [], holdout=0.2),
        "twins": compare(frame, "y", [Ridge(), Ridge()]),
        "straggler": compare(frame, "y", {**near, "blurred": KNeighborsRegressor(50)}, []),
        "far rival": compare(frame, "y", {**near, "constant": DummyRegressor()}, []),
        "auc": compare(labels, "y", classifiers, metric="roc_auc", ship="DecisionTreeClassifier"),
        "hostile": compare(hostile, "<u>y</u>", hostile_models, name=hostile_names[0], ship=hostile_names[1]),
    }
    results["hostile"].notices += [Notice(code="a", text=name, warning=True) for name in hostile_names[:2]]
    given = results["combine"] = compare(frame, "y", three_models())
    given.kind = "combine"
    for candidate in given.candidates.values():
        candidate.size_bytes, candidate.latency_ms = 0, None
    return results


@pytest.fixture(scope="session")
def monitored(hostile_names):
    steady = WatchedScore(
        score=1, low=0.8, high=1.2, study_score=1, drifted=False, gain=5.5, gain_low=5, gain_high=6
    )
    steady.beats_ensemble = True
    drifting = WatchedScore(
        score=29, low=26, high=32, study_score=5, drifted=True, gain=-22.5, gain_low=-25, gain_high=-20
    )
    return MonitorResult(
        name="may.csv",
        model="models:/churn/1",
        chosen="stack",
        metric="mse",
        rows=400,
        frozen=WatchedScore(score=6.5, low=5.8, high=7.2, study_score=0.5, drifted=True),
        members={"steady": steady, hostile_names[0]: drifting},
        alert=True,
        verdict="The stack has drifted.",
        notices=[],
    )


def pruning_of(problem):
    splits = []
    for split in problem.structure.splits(2, seed=0):
        train, test = problem.take(split.train), problem.take(split.test)
        pools = grow_pools(train, seed=0, n_trees=20)
        splits.append(measure(pools, order_pools(pools, train, cut=5), train, test))
    return summarise(splits)


@pytest.fixture(scope="session")
def prunings():
    classes = waveform(200, np.random.default_rng(0))
    numbers = replace(classes, target=classes.matrix[:, 6] * classes.matrix[:, 10], n_classes=0)
    return {"classes": pruning_of(classes), "numbers": pruning_of(numbers)}


@pytest.fixture(scope="session")
def reproduction():
    sizes = [
        OrderingTime(
            n_trees=n_trees,
            orientation=1e-5 * n_trees,
            reduce_error=1e-6 * n_trees**2,
            voting=0.004,
            published_orientation=orientation,
            published_reduce_error=reduce_error,
        )
        for n_trees, orientation, reduce_error in ((50, 0.012, 0.268), (100, 0.025, 1.053))
    ]
    return assemble(
        run_dataset("wine", None, range(2)), 0, OrderingTimes(dataset="wine", repeats=1, sizes=sizes)
    )


@pytest.fixture(scope="session")
def pages(studies, monitored, prunings, reproduction):
    undefined = monitored.frozen.model_copy(update={"low": np.nan, "high": np.nan, "drifted": False})
    alone = monitored.model_copy(update={"frozen": undefined, "members": {}, "alert": False})
    return {
        **{name: study_page(result) for name, result in studies.items()},
        **{f"prune {name}": prune_page(result) for name, result in prunings.items()},
        "monitor": monitor_page(monitored),
        "monitor alone": monitor_page(alone),
        "reproduce": reproduce_page(reproduction),
    }
