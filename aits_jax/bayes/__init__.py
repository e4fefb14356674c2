"""Posteriors by Markov chains, from NumPyro's distributions and the likelihoods of fits."""

from aits_jax.errors import require_extra

require_extra("bayes", "posteriors", "numpyro")
