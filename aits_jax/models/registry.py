"""The models that have a name, which the command's options and saved posteriors need."""

from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from aits_jax.compute.precision import float64
from aits_jax.errors import InputError, choose
from aits_jax.models.base import Model
from aits_jax.models.bivariate import BIAR
from aits_jax.models.gamma import IARGamma
from aits_jax.models.gaussian import CIAR, IAR, GaussianModel
from aits_jax.models.kalman import Transition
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
    if issubclass(model, GaussianModel) and not model.is_built_in():
        _check_mathematics(model)
    return model


@cache
def _check_mathematics(model: type[GaussianModel]) -> None:
    """Slips in a user's model are named here, and not from deep inside a kernel."""
    usual = {name: own.usual for name, own in model.declared.items()}
    example = model.unchecked(**{k: np.float64(1 if v is None else v) for k, v in usual.items()})
    with float64():
        covariance, loading = example.covariance, example.loading
        if not isinstance(covariance(), list | tuple):
            raise InputError(f"{model.__name__}.covariance must give a list of rows, such as [[1]]")
        size, moved = len(covariance()), example.transition(jnp.ones(()))
        if not isinstance(moved, Transition):
            raise InputError(f"{model.__name__}.transition must give an aits.Transition")
        sizes = {len(moved.matrix), *map(len, moved.matrix), len(moved.noise), len(loading(0))}
        if sizes != {size}:
            raise InputError(
                f"{model.__name__}'s covariance is of a state of {size}, and its transition and "
                "loading must be of that size too"
            )
        is_negative = any(moved.noise[k][k] < -1e-9 * covariance()[k][k] for k in range(size))
    if is_negative and None not in usual.values():
        raise InputError(f"{model.__name__}'s noise has a negative variance: does its state grow?")


def name_of(model: type[Model]) -> str:
    """Its registered name; failing that, the name of the class."""
    return next((name for name, known in MODELS.items() if known is model), model.__name__)
