"""From a predictor's name to its class: built in, an entry point, or `file.py:Class`, with optional settings."""

import ast
import importlib
import importlib.util
import inspect
import re
import sys
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from predictors.harness.time_limit import limited
from scenarios.errors import InputError, suggestion
lazy from predictors.contract import Predictor

ENTRY_POINTS = "queuecast.predictors"

BUILT_IN = {
    "habit": "habit:Habit",
    "markov": "markov:Markov",
    "hmm": "hmm:Hmm",
    "aco": "aco:Aco",
    "rf": "forest:Forest",
    "blstm": "blstm:Blstm",
    "rf_blstm": "ensemble:ForestBlstm",
    "poi_hmm": "poi_hmm:PoiHmm",
    "route_hmm": "route_hmm:RouteHmm",
    "froehlich_krumm": "route_hmm:FroehlichKrumm",
    "coordinate_bilstm": "coordinate_bilstm:CoordinateBilstm",
    "ngram": "ngram:Ngram",
    "goal_hmm": "goal_hmm:GoalHmm",
    "similar_trips": "similar_trips:SimilarTrips",
    "next_edge_rnn": "next_edge_rnn:NextEdgeRnn",
    "main_road": "main_road:MainRoad",
    "true_destination": "true_destination:TrueDestination",
}
NEED_NO_FORECAST = {
    "radius": "Any reported queue within a straight-line distance.\nsettings: radius_m=None",
    "upstream": "Any reported queue within a distance by road that the car is heading for.\nsettings: radius_m=None",
    "oracle": "The true route and position.\nsettings: none",
}
"""Yardsticks that the testbed works out itself."""
SEE_THE_TRUTH = ("true_destination", "oracle")
YARDSTICKS = ("radius", "upstream", "main_road", *SEE_THE_TRUTH)
"""They put the scores in proportion, and do not compete."""
DEFAULT = (
    "habit",
    "ngram",
    "goal_hmm",
    "markov",
    "hmm",
    "aco",
    "rf_blstm",
    "upstream",
    "radius",
    "main_road",
    "oracle",
)

_WORDS = {"true": True, "false": False, "none": None}


class SpecError(InputError):
    """A predictor that cannot be found or made."""


@dataclass(frozen=True)
class Spec:
    """A predictor as a user names it, such as `aco` or `my_model.py:MyModel(depth=3)`."""

    label: str
    target: str
    settings: tuple[tuple[str, Any], ...] = ()
    version: str = ""
    """Once pinned, the hash of all else that its forecasts depend on."""

    @property
    def is_built_in(self) -> bool:
        return self.target in BUILT_IN

    @property
    def sees_the_truth(self) -> bool:
        return self.target in SEE_THE_TRUTH

    @classmethod
    def parse(cls, text: str) -> Self:
        """`LABEL=` may come first, to name the predictor in the tables."""
        parts = re.fullmatch(r"(?:([\w+-]+)=)?(.+?\.py:\w+|[^(]+?)\s*(?:\((.*)\))?", text.strip(), re.DOTALL)
        if parts is None:
            raise SpecError(f"'{text}' is not a predictor. Write NAME, FILE.py:Class, or either with (key=value, ...).")
        label, target, settings = parts.groups()
        file, _, name = target.rpartition(":")
        if file.endswith(".py"):
            target = f"{Path(file).resolve()}:{name}"
        return cls(label or name + (f"({settings})" if settings else ""), target, _parse_settings(settings or "", text))

    def make(self) -> Predictor[Any, Any]:
        return self.construct(self.load())  # type: ignore[no-any-return]

    def construct(self, kind: type) -> Any:
        """An instance of the class with this spec's settings."""
        parameters = inspect.signature(kind).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        for key, _ in self.settings:
            if key not in parameters and not takes_any:
                raise SpecError(
                    f"{self.label} has no setting '{key}'.{suggestion(key, parameters)} "
                    f"Its settings: {', '.join(parameters) or 'none'}."
                )
        try:
            with limited("__init__()"):
                return kind(**dict(self.settings))
        except (TypeError, ValueError) as error:
            raise SpecError(f"{self.label} cannot be made with these settings: {error}") from error

    def load(self) -> type:
        with limited("importing it"):
            kind = self._find()
        if not (isinstance(kind, type) and issubclass(kind, Predictor)):
            raise SpecError(f"{self.target} is not a subclass of predictors.contract.Predictor. Derive it from that.")
        return kind

    def _find(self) -> object:
        if self.is_built_in:
            module, _, name = BUILT_IN[self.target].partition(":")
            return getattr(importlib.import_module(f"predictors.methods.{module}"), name)
        file, _, name = self.target.rpartition(":")
        if file.endswith(".py"):
            found = vars(_import_file(Path(file)))
            if name not in found:
                raise SpecError(f"{file} has no class '{name}'.{suggestion(name, found)}")
            return found[name]
        for entry in entry_points(group=ENTRY_POINTS, name=self.target):
            return entry.load()
        if self.target.endswith(".py"):
            raise SpecError(f"Name the class too: {self.target}:Class")
        raise SpecError(
            f"There is no predictor '{self.target}'.{suggestion(self.target, known_names())} "
            "See python -m predictors list, or give FILE.py:Class."
        )


def known_names() -> list[str]:
    return [*BUILT_IN, *NEED_NO_FORECAST, *sorted(entry_points(group=ENTRY_POINTS).names)]


def _parse_settings(settings: str, text: str) -> tuple[tuple[str, Any], ...]:
    def value(node: ast.expr) -> Any:
        # A bare word is text, which spares users two layers of quotes.
        return _WORDS.get(node.id.lower(), node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)

    try:
        call = ast.parse(f"_({settings})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(keyword.arg for keyword in call.keywords):
            return tuple((str(keyword.arg), value(keyword.value)) for keyword in call.keywords)
    except SyntaxError, ValueError:
        pass
    raise SpecError(f"The settings in '{text}' must be key=value with plain values, such as aco(fleet=true).")


def _import_file(path: Path) -> object:
    if not path.is_file():
        raise SpecError(f"There is no predictor file {path}. Check its path.")
    name = "plugin_" + re.sub(r"\W", "_", str(path))
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None:
            raise SpecError(f"{path} is not a Python file.")
        sys.path.append(str(path.parent))  # for the modules beside it
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # From the source, since Python's compiled copy misses an edit of equal length within one second.
            exec(compile(path.read_bytes(), path, "exec"), vars(sys.modules[name]))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
