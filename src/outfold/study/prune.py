"""The steps of `outfold prune`: the paper's ordering on a user's table, fold by fold and then on all rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from outfold.core.arrays import derive_seed
from outfold.core.metrics import usual_metrics
from outfold.core.ordering import checked_method
from outfold.core.plan import FINAL
from outfold.models.combiner import equal_weights
from outfold.models.model import FittedModel
from outfold.models.predictor import Expectation, Predictor
from outfold.models.trees import FittedTrees
from outfold.paper import curves
from outfold.paper.problem import Problem
from outfold.schemas.jobs import Pruning
from outfold.schemas.paper import PruneResult, PruneSplit
from outfold.schemas.result import Recipe
from outfold.schemas.study import ContestSettings
from outfold.study.choices import choose_plan
from outfold.study.design import PRUNED_BAGGING
from outfold.study.prepare import dataset, run_name
from outfold.study.records import order_table
from outfold.study.source import find_source
from outfold.study.steps import Runner
from outfold.study.workers import core_count, single_threaded_libraries
from outfold.tables.loading import load_table

_CV_PRUNING_ROWS = 2_000


class PruneWork:
    """Reads and checks the table when made. The steps then fill it in."""

    def __init__(self, settings: Pruning) -> None:
        source, self.settings = find_source(settings, None)
        self.table = load_table(source.content, self.settings)
        self.name = run_name(settings.name, source, self.table)
        self.notices = (*source.notices, *self.table.notices)
        self.jobs = settings.jobs or core_count()
        data = dataset(self.table)
        inputs, truth = data.inputs, data.truth
        checked_method(settings.method, settings.size, truth.n_classes)
        folds = ContestSettings(
            **self.settings.model_dump(include=set(ContestSettings.model_fields)), repeats=1
        )
        self.plan = choose_plan(folds, None, data.structure, truth, usual_metrics(truth.n_classes)[0])[0]
        self.problem = Problem(
            inputs.matrix, inputs.n_levels, truth.target, truth.n_classes, truth.weights, data.structure
        )
        self.pools: dict[str, curves.Pools] = {}
        self.orders: dict[str, curves.Orders] = {}
        self.measured: dict[str, PruneSplit] = {}

    def training(self, fold: str) -> Problem:
        return self.problem.take(self.plan.training[fold])

    def result(self) -> PruneResult:
        return curves.summarise([self.measured[fold.name] for fold in self.plan.outer])

    def tables(self) -> Iterator[tuple[str, pa.Table]]:
        orders = (
            order_table(name, self.orders[name].chosen, self.pools[name].full) for name in sorted(self.orders)
        )
        yield "pool_order", pa.concat_tables(orders)
        yield (
            "curves",
            pa.concat_tables(
                pa.table(
                    {
                        "order": pa.repeat(name, self.settings.trees),
                        "size": np.arange(self.settings.trees) + 1,
                        **dict(curve),
                    }
                )
                for name, curve in self.result().curves.items()
            ),
        )

    def small_model(self) -> Predictor:
        table, n_classes = self.table, self.problem.n_classes
        trees = FittedTrees(
            self.pools[FINAL].full.select(self.orders[FINAL].chosen.kept), None, bool(n_classes)
        )
        model = FittedModel(
            table.encoding.columns, None, trees, False, n_classes, np.arange(n_classes), len(table.target)
        )
        errors = self.result().split_errors["pruned"]
        expectation = Expectation(
            candidate=PRUNED_BAGGING,
            metric="accuracy" if n_classes else "rmse",
            fold_scores=[1 - error for error in errors] if n_classes else errors,
            member_fold_scores={},
            member_thresholds={},
            test_train_ratio=self.plan.test_train_ratio,
            roles={
                "target": table.target_name,
                **self.settings.model_dump(include={"group", "time", "weight"}),
            },
        )
        combiner = equal_weights(Recipe(kind="single", members=(PRUNED_BAGGING,)))[0]
        return Predictor(table.encoding, {PRUNED_BAGGING: model}, combiner, table.classes, 1, expectation)


def walk_pruning(work: PruneWork, run: Runner) -> None:
    folds = [(fold.name,) for fold in work.plan.folds]
    with single_threaded_libraries():
        run(grow_pool, work, folds)
        run(order_pool, work, folds)
        run(score_outer, work, folds[:-1])


def grow_pool(work: PruneWork, fold: str) -> None:
    settings, training = work.settings, work.training(fold)
    work.pools[fold] = curves.grow_pools(
        training,
        seed=derive_seed(settings.seed, fold),
        n_trees=settings.trees,
        pruning=settings.pruning or ("cv" if len(work.table.target) <= _CV_PRUNING_ROWS else "oob"),
        max_samples=min(settings.max_samples, len(training.target)),
    )


def order_pool(work: PruneWork, fold: str) -> None:
    method, size = work.settings.method, work.settings.size
    work.orders[fold] = curves.order_pools(work.pools[fold], work.training(fold), method=method, cut=size)


def score_outer(work: PruneWork, fold: str) -> None:
    held_out = work.problem.take(next(f.held_out for f in work.plan.outer if f.name == fold))
    work.measured[fold] = curves.measure(
        work.pools[fold], work.orders[fold], work.training(fold), held_out, vote=bool(held_out.n_classes)
    )
