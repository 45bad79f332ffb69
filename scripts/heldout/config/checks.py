"""Check a config before any job starts, and report all of its mistakes at once."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from heldout.config.combinations import refusals
from heldout.config.models import Json, listed
from heldout.config.schema import load_schema, settle, violations
from heldout.config.spec import MAIN, Analysis
from heldout.errors import UserError, listing, suggestion
from heldout.formula.syntax import parse_rule
from heldout.formula.terms import published_term, terms_of
from heldout.paths import ROOT

_KINDS = ("formula", "pick_best", "coefficients", "file", "predictions", "score")
_WRITTEN = (
    "tables",
    "figures",
    "models",
    "predictions",
    "data",
    "work",
    "report.html",
    "report.docx",
    "provenance.json",
)


def load_analysis(given: Mapping[str, Any], files: Sequence[Path | str] = ()) -> Analysis:
    """`given` is the merged config; `files` are searched for keys that YAML silently overwrote."""
    schema = load_schema()
    config = settle(given, schema)
    check = _Checker(config)
    for file in files:
        check.problems += _repeated_keys(yaml_tree(Path(file)), "")
    check.problems += violations(config, schema)
    check.data()
    check.models()
    check.designs()
    check.timing()
    check.problems += refusals(
        _part(config, "data"), _named(config, "models"), _named(config, "external")
    )
    if check.problems:
        lines = "".join(f"\n  - {problem}" for problem in check.problems)
        raise UserError(f"the config has {len(check.problems)} mistake(s):{lines}")
    return Analysis.from_config(config, check.saved)


def with_shipped_data(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """An example that runs away from its data, as after snakedeploy, gets the shipped files.

    It is known by its own data and models, so a user's missing file is never taken for one.
    """
    path = _part(_part(config, "data"), "path", str)
    if not path.startswith("data/") or Path(path).exists():
        return config
    for file in [ROOT / "config" / "config.yaml", *(ROOT / "config" / "examples").glob("*.yaml")]:
        example = yaml.safe_load(file.read_bytes())
        if all(example.get(key) == config.get(key) for key in ("data", "models", "external")):
            for part in (example["data"], *example.get("external", {}).values()):
                part["path"] = str(ROOT / part["path"])
            return {**config, "data": example["data"], "external": example.get("external", {})}
    return config


def yaml_tree(path: Path) -> yaml.Node | None:
    """Snakemake reads a config first, and gives neither the line of a fault nor its cause."""
    try:
        return yaml.compose(path.read_text(encoding="utf-8"), yaml.SafeLoader)
    except UnicodeDecodeError:
        raise UserError(f"'{path}' must be saved as UTF-8.") from None
    except yaml.YAMLError as error:
        raise UserError(
            f"'{path}' is not valid YAML. Indent with spaces, and put quotes round a value that "
            f"starts with a backtick or a !.\n{error}"
        ) from None


def read_model_file(path: Path) -> Json:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not JSON"
        raise UserError(f"'{path}' can't be read as a model file: {why}.") from None
    if not isinstance(content, dict) or content.get("format") != "heldout-model":
        raise UserError(f"'{path}' is not a heldout model file.")
    return content


def _repeated_keys(node: yaml.Node | None, path: str) -> Iterator[str]:
    if isinstance(node, yaml.MappingNode) and path.count(".") < 6:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                yield f"{path}{key}: this key is given {count} times."
        for key, value in node.value:
            yield from _repeated_keys(value, f"{path}{key.value}.")


def _part(parent: Any, key: str, kind: type = dict) -> Any:
    """A part of the config if it has the right type, which the schema has reported otherwise."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, kind) else kind()


def _named(config: Json, section: str) -> dict[str, Json]:
    return {name: own for name, own in _part(config, section).items() if isinstance(own, dict)}


class _Checker:
    """The checks that a schema can't express."""

    def __init__(self, config: Json) -> None:
        self.config = config
        self.problems: list[str] = []
        self.saved: dict[str, Json] = {}

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.problems.append(f"{key}: {error}")

    def refuse(self, condition: object, key: str, message: str) -> None:
        if condition:
            self.problems.append(f"{key}: {message}")

    def input_file(self, key: str, name: str) -> bool:
        if not name:
            return False
        path, results = Path(name), Path("results", _part(self.config, "name", str))
        try:
            found = path.is_file()
        except OSError:
            found = False
        if not found:
            self.problems.append(f"{key}: there is no file '{name}' (looked from {Path.cwd()}).")
        elif any(path.resolve().is_relative_to((results / part).resolve()) for part in _WRITTEN):
            self.problems.append(f"{key}: this run would replace '{name}'. Copy it elsewhere.")
        return found

    def data(self) -> None:
        data = _part(self.config, "data")
        self.input_file("data.path", _part(data, "path", str))
        rules = {f"data.derive.{name}": rule for name, rule in _part(data, "derive").items()}
        rules |= {f"data.exclude.{i}": rule for i, rule in enumerate(_part(data, "exclude", list))}
        for key, rule in rules.items():
            if isinstance(rule, str):
                with self.at(key):
                    parse_rule(rule)
        for name, column in _part(data, "columns").items():
            self.refuse(
                _part(column, "type", str) == "numeric" and {"labels", "reference"} & set(column),
                f"data.columns.{name}",
                "a numeric column has no labels or reference.",
            )

    def models(self) -> None:
        models = _part(self.config, "models")
        for name, model in models.items():
            if isinstance(model, dict):
                self.definition(name, model)
                self.penalty(f"models.{name}", model)
        for section in ("models", "external"):
            names = Counter(name.casefold() for name in _part(self.config, section))
            clashes = [name for name, count in names.items() if count > 1]
            self.refuse(clashes, section, f"names must differ by more than case: {clashes}.")

    def definition(self, name: str, model: Json) -> None:
        key, models = f"models.{name}", self.config["models"]
        kinds = [kind for kind in _KINDS if kind in model]
        self.refuse(len(kinds) != 1, key, f"give exactly one of {listing(_KINDS)}.")
        if formula := _part(model, "formula", str):
            with self.at(f"{key}.formula"):
                terms_of(formula, ["."])
        for term in _part(model, "coefficients"):
            with self.at(f"{key}.coefficients.{term}"):
                published_term(term)
        if self.input_file(f"{key}.file", _part(model, "file", str)):
            with self.at(f"{key}.file"):
                self.saved[name] = read_model_file(Path(model["file"]))
        for other in map(str, _part(model, "pick_best", list)):
            absent = f"there is no model '{other}'.{suggestion(other, models)}"
            self.refuse(other not in models, f"{key}.pick_best", absent)
            nested = "pick_best" in _part(models, other)
            self.refuse(nested, f"{key}.pick_best", f"'{other}' is itself a pick_best.")

    def penalty(self, key: str, model: Json) -> None:
        penalty = model.get("penalty", "none")
        self.refuse(penalty != "none" and "formula" not in model, key, "a penalty needs a formula.")
        self.refuse(
            "alpha" in model and penalty != "elastic_net",
            f"{key}.alpha",
            "only `penalty: elastic_net` takes an alpha.",
        )
        for setting in ("lambda", "rule"):
            self.refuse(
                setting in model and penalty in ("none", "firth"),
                f"{key}.{setting}",
                "this needs `penalty: ridge`, `lasso` or `elastic_net`.",
            )
        self.refuse(
            "lambda" in model and ("rule" in model or len(_part(model, "alpha", list)) > 1),
            f"{key}.lambda",
            "a fixed lambda is not tuned, so it takes no `rule` and no list for `alpha`.",
        )

    def timing(self) -> None:
        data, given = _part(self.config, "data"), self.config.get("horizon")
        models = {f"models.{name}": own for name, own in _named(self.config, "models").items()}
        if "time" in data:
            self.refuse(
                given is None, "horizon", "with data.time, give the time to predict risks by."
            )
            self.refuse(data["time"] == data.get("outcome"), "data.time", "it is the outcome too.")
            horizons = [own for own in listed(given) if isinstance(own, int | float)]
            for key, model in models.items():
                self.over_time(key, model, horizons)
            return
        needing = {"horizon": given} | {
            f"data.{k}": data.get(k) for k in ("competing", "censor_at", "censoring")
        }
        for name, cohort in _named(self.config, "external").items():
            needing[f"external.{name}.time_factor"] = cohort.get("time_factor")
        for key, model in models.items():
            needing[f"{key}.baseline_survival"] = model.get("baseline_survival")
            lacking = "coefficients" in model and "Intercept" not in _part(model, "coefficients")
            self.refuse(lacking, f"{key}.coefficients.Intercept", "this key is required.")
        for key, value in needing.items():
            self.refuse(value is not None, key, "this needs data.time, the column of follow-up.")

    def over_time(self, key: str, model: Json, horizons: list[float]) -> None:
        survival = _part(model, "baseline_survival")
        if "coefficients" in model:
            times = [float(time) for time in survival if time.replace(".", "", 1).isdecimal()]
            lacking = listing([f"{horizon:g}" for horizon in horizons if horizon not in times])
            wanted = (
                f"give the survival by {lacking} at a linear predictor of 0, as in {{5: 0.92}}."
            )
            self.refuse(set(horizons) - set(times), f"{key}.baseline_survival", wanted)
        else:
            self.refuse(survival, f"{key}.baseline_survival", "this needs `coefficients`.")
        self.refuse(
            "predictions" in model and len(horizons) > 1,
            f"{key}.predictions",
            "a column holds the risks by one horizon, so `horizon` can't be a list.",
        )
        self.refuse(
            model.get("penalty") == "firth",
            f"{key}.penalty",
            "firth is not for a time-to-event outcome. Use ridge.",
        )

    def designs(self) -> None:
        for name, cohort in _part(self.config, "external").items():
            self.refuse(name.lower() == MAIN, f"external.{name}", "this name is kept for `data`.")
            self.input_file(f"external.{name}.path", _part(cohort, "path", str))
        self.refuse(
            _part(self.config, "folds", str) and _part(self.config, "repeats", int) > 1,
            "repeats",
            "folds from a column are the same every time, so they can't be repeated.",
        )
