"""Posteriors by NumPyro's NUTS, through the likelihoods that maximum likelihood uses."""

from aits_jax.errors import require_extra

require_extra("bayes", "posteriors", "numpyro")
