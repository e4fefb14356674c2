"""The models that have a name, which the command's options and saved posteriors need."""

from typing import Any

from aits_jax.errors import InputError, choose
from aits_jax.models.base import Model
from aits_jax.models.bivariate import BIAR
from aits_jax.models.gamma import IARGamma
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.models.student import IART

MODELS: dict[str, type[Model]] = {
    "iar": IAR,
    "ciar": CIAR,
    "gamma": IARGamma,
    "t": IART,
    "biar": BIAR,
}


def register_model(name: str, model: type[Model]) -> None:
    """Let `name` stand for a model class of your own, in this process."""
    if name.lower() in MODELS and MODELS[name.lower()].is_built_in():
        raise InputError(f"{name!r} is the name of one of the package's own models")
    MODELS[name.lower()] = model_class(model)


def model_class(model: Any) -> type[Model]:
    """The class itself, or the one with this name."""
    if isinstance(model, Model):
        raise InputError(f"model takes a name or a class, such as {type(model).__name__} itself")
    if not (isinstance(model, type) and issubclass(model, Model)):
        return choose("model", model, MODELS)
    if missing := sorted(model.__abstractmethods__):
        raise InputError(f"{model.__name__} must define {' and '.join(missing)}")
    return model


def name_of(model: type[Model]) -> str:
    """Its registered name; failing that, the name of the class."""
    return next((name for name, known in MODELS.items() if known is model), model.__name__)
