"""The command line's grammar. It imports nothing heavy, so `--help` is quick. Schemas check the values."""

import argparse
from typing import Any, NoReturn

import outfold
from outfold.errors import InputError, near_match

# Flag: (what its value looks like, help). A value shown as a,b is a comma-separated list.
_FLAGS = {
    "target": ("COL", "the column to predict"),
    "task": ("regression|classification", "by default read from the target"),
    "drop": ("a,b", "columns to leave out"),
    "keep": ("a,b", "columns to use even if they look like identifiers"),
    "categories": ("a,b", "columns to read as categories even if they look like numbers"),
    "group": ("COL", "rows that share a value stay on one side of every split"),
    "time": ("COL", "train on strictly earlier rows, at every level"),
    "gap": ("N", "distinct timestamps left out between training and predicted rows"),
    "fold": ("COL", "your own outer folds"),
    "weight": ("COL", "row weights for every fit, selection and score"),
    "metric": (
        "NAME",
        "rmse (default), mse, mae, r2; log_loss (default), brier, accuracy, "
        "balanced_accuracy, roc_auc, average_precision, f1",
    ),
    "positive": ("LABEL", "the positive class; by default the label that sorts last"),
    "models": (
        "a,b",
        "linear, additive, forest, boosting, boosting_random (the defaults), "
        "neighbours, extra_trees, lasso, neural_net, and those of --config",
    ),
    "effort": ("quick|standard|thorough", "how large the default library of models is"),
    "ensembles": ("a,b", "best_single, average, greedy, stack; in compare also bagging and pruned_bagging"),
    "meta": ("NAME", "a stack's meta-model: convex, nonnegative, ridge or logistic"),
    "outer-folds": ("N", "default 5"),
    "inner-folds": ("N", "draw independent inner folds; by default the other outer folds serve"),
    "repeats": ("N", "default 3 on small tables, else 1"),
    "margin": ("SHARE", "the share of a loss that does not matter; default 0.01"),
    "max-latency-ms": ("N", "do not ship a candidate that takes longer for one row"),
    "ship": ("verdict|leader|NAME", "which candidate becomes the model"),
    "test": ("FILE", "compare: labelled rows, scored once; combine: predictions to apply the weights to"),
    "holdout": ("FRACTION", "rows to set aside and score once"),
    "register": ("NAME", "add the model to the MLflow registry"),
    "config": ("FILE", "a TOML study file; flags override it"),
    "dask": ("ADDRESS", "run the fits on this Dask cluster"),
    "name": ("TEXT", "the run's name"),
    "experiment": ("NAME", "the MLflow experiment"),
    "seed": ("N", "default 0"),
    "jobs": ("N", "fits at a time; by default one a core"),
    "dates": ("day-first|month-first", "how to read 01/02/2024"),
    "decimal": ("point|comma", "how to read 1,234"),
    "header-row": ("N", "the line with the column names; 0 if there is none"),
    "sheet": ("NAME", "the sheet of an Excel workbook"),
    "encoding": ("NAME", "the text encoding, if not UTF-8, UTF-16 or Windows-1252"),
    "output": ("FILE", "where the predictions go: CSV, TSV, parquet or xlsx"),
    "carry": ("a,b", "columns to copy to the output, such as identifiers"),
    "trees": ("N", "the size of the full pool; default 200"),
    "pruning": ("cv|oob", "how each tree is pruned; by default cv up to 2,000 rows"),
    "method": ("orientation|reduce_error", "by default orientation for classes"),
    "size": ("N", "trees to keep; by default the paper's cut decides"),
    "max-samples": ("N", "the largest bootstrap sample; default 20000"),
    "data": ("DIR", "the folder of the paper's CSV files; without it, Waveform, Twonorm and Wine"),
    "runs": ("N", "default 100"),
    "only": ("a,b", "the datasets to run"),
    "prefect-port": ("N", "default 4200"),
    "mlflow-port": ("N", "default 5000"),
}
_FILE = "dates decimal header-row sheet encoding"
_TABLE = "target task drop keep categories group time gap fold weight"
_CONTEST = "metric positive ensembles meta outer-folds repeats margin ship test"
_RUN = "register name experiment seed jobs"
_RUN_ID = ("run", "an MLflow run id, or a models:/ URI")
_COMMANDS = {
    "compare": (
        "compare models and ensembles, and fit the one to ship",
        [("data?", "CSV, TSV, parquet or Excel; with none, a built-in example")],
        f"{_TABLE} models effort {_CONTEST} inner-folds holdout max-latency-ms config dask {_RUN} {_FILE}",
    ),
    "predict": (
        "apply a run's model to a file",
        [_RUN_ID, ("data", "the rows to predict")],
        f"output carry {_FILE}",
    ),
    "prune": (
        "order and prune a bagging pool: curves, sizes and the small model",
        [("data?", "the table; with none, a built-in example")],
        f"{_TABLE} trees pruning method size max-samples outer-folds {_RUN} {_FILE}",
    ),
    "reproduce": ("the tables of the paper on ordered bagging", [], "data runs only experiment seed jobs"),
    "combine": (
        "the same verdict from OOF predictions that you already have",
        [("data", "a column a model, or a model and class, and the target")],
        f"{_TABLE} {_CONTEST} output carry {_RUN} {_FILE}",
    ),
    "monitor": (
        "score the frozen model and its members on newly labelled rows",
        [_RUN_ID, ("data", "new rows, with the target")],
        f"margin experiment seed {_FILE}",
    ),
    "audit": (
        "recompute a run from its artifacts; exit 1 on any mismatch",
        [("run", "an MLflow run id")],
        "",
    ),
    "up": ("both UIs and the deployments, without Docker", [], "prefect-port mlflow-port"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def parse(arguments: list[str] | None) -> dict[str, Any]:
    """Return the command and the values that were given, under their keys in the schemas."""
    parser = _Parser(prog="outfold", description=outfold.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"outfold {outfold.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, positionals, flags) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for positional, text in positionals:
            key = positional.rstrip("?")
            command.add_argument(
                key, metavar=key.upper(), nargs=None if key == positional else "?", help=text
            )
        for flag in flags.split():
            shape, text = _FLAGS[flag]
            spellings = ["-o"] * (flag == "output") + [f"--{flag}"]
            as_list: dict[str, Any] = {"type": _names, "action": "extend"} if shape == "a,b" else {}
            command.add_argument(
                *spellings,
                metavar=shape,
                help=text,
                required=(name, flag) == ("predict", "output"),
                **as_list,
            )
        if name != "up":
            command.add_argument("--json", action="store_true", help="print one JSON object")
    values, unknown = parser.parse_known_args(arguments)
    if unknown:
        known = [f"--{flag}" for flag in _COMMANDS[values.command][2].split()] or ["--json"]
        raise InputError(
            f"outfold {values.command} does not take {unknown[0]!r}. {near_match(unknown[0], known)}"
        )
    return {key: value for key, value in vars(values).items() if value is not None}


def _names(text: str) -> list[str]:
    """Split at commas. Double quotes keep a name that holds a comma whole."""
    import csv

    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]
