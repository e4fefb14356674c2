"""Train the period ranker and write its weights into the package. About 20 minutes on two cores.

python -m validation.train_ranker ../shared/data
"""

import argparse
from itertools import islice
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.example_libraries.optimizers import adam

from aits_jax.compute.devices import find_machine
from aits_jax.search.candidates import RANKED, fitted_candidates
from aits_jax.search.features import MULTIPLES, features
from aits_jax.search.pooling import Pooled
from aits_jax.search.ranker import WEIGHTS, scores
from aits_jax.search.scope import Search
from aits_jax.spectra.grid import OVERSAMPLE, PeriodRange
from validation.examples import training_examples

NETWORKS, WIDTH, EPOCHS, BATCH = 6, 112, 18, 128
RATE, DECAY, INPUT_NOISE = 3e-3, 0.5, 0.35
# Spotted stars are far rarer than the catalogue's cap on each class makes them.
IMPORTANCE = dict.fromkeys(["EA", "EW_EB", "RRab", "RRc", "copy"], 2) | {"ROT": 0.5}
WRONG_LABELS = 0.05  # so that no one catalogue error can pull far


def fitted(examples):
    """Each example, its search and its candidates."""
    while batch := list(islice(examples, 256)):
        searches = []
        for example in batch:
            curve = Pooled.of(example.bands)
            grid = PeriodRange(example.min_period, None, OVERSAMPLE).grid(curve.span)
            searches.append(Search.on(curve, grid, example.min_period))
        for example, search, folds in zip(
            batch, searches, fitted_candidates(searches, find_machine()), strict=True
        ):
            yield example, search, folds


def as_arrays(rows):
    """Kinds and stars, features, and which answers are allowed and which are right."""
    about, seen, allowed, right = [], [], [], []
    for example, (curve, lowest, *_), folds in rows:
        index = np.minimum(np.arange(RANKED), len(folds.frequency) - 1)
        frequency = folds.frequency[index, None] / MULTIPLES
        about.append((example.kind, example.star))
        seen.append(features(folds, curve)[index].astype(np.float32))
        allowed.append((frequency >= lowest) & (index == np.arange(RANKED))[:, None])
        mismatch = abs(frequency[..., None] - 1 / np.array(example.periods)) * curve.span
        right.append(allowed[-1] & (mismatch < 1).any(-1))
    return pd.DataFrame(about, columns=["kind", "star"]), *map(np.array, (seen, allowed, right))


def train(seen, allowed, right, importance, seed):
    rng, size = np.random.default_rng(seed), seen.shape[-1]
    scaling = {"mean": seen[:, :4].mean((0, 1)), "std": seen[:, :4].std((0, 1)) + 1e-3}
    shapes = {"first": (size, WIDTH), "last": (WIDTH, len(MULTIPLES))}
    shapes |= dict.fromkeys(["second", "leader", "third"], (WIDTH, WIDTH))
    weights = {name: rng.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights |= {
        f"{name}_bias": np.zeros(shape[1]) for name, shape in shapes.items() if name != "leader"
    }
    steps = EPOCHS * len(seen) // BATCH

    def rate(step):
        return RATE * jnp.minimum(step / 100, 1 - step / steps)

    def loss(weights, seen, allowed, right, importance):
        odds = jnp.where(allowed, scores(weights | scaling, seen, jnp), -1e9)
        chance = (jax.nn.softmax(odds, (1, 2)) * right).sum((1, 2))
        return -(importance * jnp.log(chance + WRONG_LABELS)).mean()

    start, update, current = adam(rate)
    noise = (
        INPUT_NOISE * scaling["std"] * rng.standard_normal((8 * BATCH, RANKED, size), np.float32)
    )

    @jax.jit
    def step(index, state, *batch):
        state = update(index, jax.grad(loss)(current(state), *batch), state)
        return jax.tree.map(lambda x: x * (1 - DECAY * rate(index)), state)

    state = start(jax.tree.map(jnp.float32, weights))
    for index in range(steps):
        rows = rng.integers(len(seen), size=BATCH)
        blurred = seen[rows] + noise[rng.integers(len(noise), size=BATCH)]
        state = step(index, state, blurred, allowed[rows], right[rows], importance[rows])
    return jax.device_get(current(state)) | scaling


def ensemble(about, seen, allowed, right):
    """Weights with a leading axis of networks, shaped to broadcast over candidates."""
    usable = right.any((1, 2))
    # A clean signal must be found whatever stars would suggest, so it counts for more.
    clean = (about.star < 0) & ~about.kind.str.contains("rough|contact")
    importance = about.kind.map(IMPORTANCE).fillna(1 + clean)
    arrays = [each[usable] for each in (seen, allowed, right, importance.to_numpy("f4"))]
    networks = [train(*arrays, seed) for seed in range(NETWORKS)]
    return {
        name: np.stack([np.atleast_2d(each[name]) for each in networks]) for name in networks[0]
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    arrays = as_arrays(fitted(training_examples(parser.parse_args().data)))
    weights = ensemble(*arrays)
    np.savez_compressed(
        WEIGHTS, **{name: each.astype(np.float16) for name, each in weights.items()}
    )
    print(f"Trained on {len(arrays[0])} examples; wrote {WEIGHTS.name}")


if __name__ == "__main__":
    main()
