"""List predictors, and check one against the contract."""

import inspect
from textwrap import indent
from typing import Annotated

import typer

from predictors.harness.registry import NEED_NO_FORECAST, Spec, SpecError, known_names
from scenarios.errors import InputError
lazy from predictors.harness.checking.properties import check_predictor, require_loading
lazy from predictors.harness.isolation import isolated
lazy from predictors.harness.running import PredictorError

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command("list")
def list_known() -> None:
    """Name the built-in and installed predictors, with their settings."""
    for name in known_names():
        typer.echo(f"{name}\n{indent(_describe(name), '    ')}")


def _describe(name: str) -> str:
    if name in NEED_NO_FORECAST:
        return NEED_NO_FORECAST[name]
    try:
        kind = Spec.parse(name).load()
    except Exception as error:  # noqa: BLE001  (one broken plug-in must not hide the others)
        return f"does not load: {error}"
    settings = ", ".join(f"{key}={value.default!r}" for key, value in inspect.signature(kind).parameters.items())
    return "\n".join([*(kind.__doc__ or "").strip().splitlines()[:1], f"settings: {settings or 'none'}"])


@app.command()
def check(
    predictor: Annotated[str, typer.Argument(metavar="P", help="NAME or FILE.py:Class, with optional (key=value).")],
) -> None:
    """Test a predictor's properties. The status is 1 if one fails."""
    try:
        spec = Spec.parse(predictor)
        if spec.target in NEED_NO_FORECAST:
            raise SpecError(f"{spec.target} is a yardstick that makes no forecasts, so there is nothing to check.")
        if spec.sees_the_truth:
            raise SpecError(f"{spec.target} is a yardstick that is told the truth, which only a run can do.")
        isolated(spec.label, require_loading, spec)
    except (InputError, PredictorError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
    failed = False
    for name, fault in check_predictor(spec.make):
        typer.echo(f"ok      {name}" if fault is None else f"FAILED  {name}\n{indent(fault, ' ' * 8)}")
        failed |= fault is not None
    raise typer.Exit(int(failed))


if __name__ == "__main__":
    app()
