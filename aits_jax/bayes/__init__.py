"""Posteriors by NumPyro's NUTS, through the likelihoods that maximum likelihood uses."""

from importlib.util import find_spec

from aits_jax.errors import MissingExtra

if not all(map(find_spec, ("numpyro", "arviz"))):
    raise MissingExtra("posteriors need the extra 'bayes': pip install '.[bayes]' in the clone")
