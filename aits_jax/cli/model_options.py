"""Commands with an option for each parameter that a model declares.

Models import JAX, so their options are made only once such a command is chosen.
"""

import inspect
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

UNITS = {"d": ", in days", "1/d": ", per day"}


class Fitting(TyperCommand):
    """It hands the parameters' values to its function as the context's `obj`."""

    added: tuple[str, ...] = ()

    def takes(self, model: Any) -> bool:
        return True

    def ending(self, parameter: Any) -> str:
        return "Held fixed if given."

    def get_params(self, ctx: Any) -> list[Any]:
        if not self.added:
            self._add_options()
        return super().get_params(ctx)

    def invoke(self, ctx: Any) -> Any:
        ctx.obj = {name: ctx.params.pop(name) for name in self.added}
        return super().invoke(ctx)

    def _add_options(self) -> None:
        from aits_jax.models.parameters import PHI
        from aits_jax.models.registry import MODELS

        models = {name: model for name, model in MODELS.items() if self.takes(model)}
        existing: dict[Any, Any] = {option.name: option for option in self.params}
        existing["model"].help = f"One of {', '.join(models)}."
        helps = {"tau": "", "phi": f"{PHI.help}."}
        for name in dict.fromkeys(name for model in models.values() for name in model.declared):
            users = [key for key, model in models.items() if name in model.declared]
            own = models[users[0]].declared[name]
            which = "" if len(users) == len(models) else f", for {', '.join(users)}"
            helps[name] = f"{own.help}{UNITS.get(own.unit or '', '')}{which}. {self.ending(own)}"
        self.added = tuple(name for name in helps if name not in existing)
        self.params += _number_options({name: helps[name] for name in self.added})


class Simulating(Fitting):
    def takes(self, model: Any) -> bool:
        return model.n_bands == 1

    def ending(self, parameter: Any) -> str:
        usual = parameter.usual
        return f"[default: {usual:g}]" if isinstance(usual, int | float) else ""


def _number_options(helps: dict[str, str]) -> list[Any]:
    """Typer's public way to make options is from a function's signature."""

    def function(**_: Any) -> None:
        pass

    types = {name: Annotated[float | None, typer.Option(help=text)] for name, text in helps.items()}
    function.__annotations__ = types
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in types.items()
        ]
    )
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return typer.main.get_command(app).params
