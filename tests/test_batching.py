"""The batcher, and the choice of peaks on the device, against plain loops."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aits_jax as aits
from aits_jax.compute import batching
from aits_jax.compute.batching import Layout, PerPoint, curve_kernel, map_curves, over_blocks
from aits_jax.compute.devices import Machine, find_machine
from aits_jax.compute.peaks import top_peaks
from aits_jax.data.points import Points


@curve_kernel
def moment(curve, level, *, power):
    def add(total, block):
        return total + jnp.where(block.mask, (block.value - level) ** power, 0).sum()

    return over_blocks(add, 0.0, curve), curve.error.sum(), PerPoint(curve.time + curve.band)


@pytest.mark.parametrize(("is_cpu", "cpu_lanes"), [(True, 1), (True, 4), (False, 1)])
def test_each_curve_gets_its_own_arguments_and_results(is_cpu, cpu_lanes, monkeypatch):
    monkeypatch.setattr(batching, "GPU_LANES", 8)
    rng = np.random.default_rng(0)
    counts = [1, 127, 128, 129, 512, 600, *rng.integers(2, 400, 18)]
    curves = [(*rng.uniform(size=(3, n)), rng.integers(0, 3, n)) for n in counts]
    points, levels, powers = Points.of(curves), rng.normal(size=24), 1 + np.arange(24) % 2
    machine, told = Machine(find_machine("cpu").device, is_cpu, 2**29, 2), []
    totals, errors, flat = map_curves(
        moment,
        points,
        machine,
        levels,
        which=np.arange(23),
        static={"power": powers},
        layout=Layout(cpu_lanes=cpu_lanes),
        progress=told.append,
    )
    expected = [((c[1] - x) ** k).sum() for c, x, k in zip(curves, levels, powers, strict=True)]
    np.testing.assert_allclose(totals, [*expected[:23], np.nan])
    np.testing.assert_allclose(errors[:23], [curve[2].sum() for curve in curves[:23]])
    done = points.per_point(np.arange(24) < 23)
    np.testing.assert_allclose(flat, np.where(done, points.time + points.band, np.nan))
    assert told == sorted(told)
    assert told[-1] == 1


def test_no_curves_give_the_blank():
    points, none = Points.of([np.ones((3, 5))] * 2), np.arange(0)
    found = map_curves(moment, points, find_machine(), which=none, blank=(-1, PerPoint(np.nan)))
    assert found[0].tolist() == [-1, -1]
    assert np.isnan(found[1]).sum() == 10


def peaks_by_loop(power, count, separation, first, last):
    found = []
    for index in range(max(first, 1), min(last, len(power) - 2) + 1):
        around = power[index - 1 : index + 2]
        if around[0] < around[1] >= around[2]:
            parabola = np.polyfit([-1, 0, 1], around, 2)
            shift = -parabola[1] / (2 * parabola[0])
            found.append((np.polyval(parabola, shift), index + shift))
    kept = []
    for height, position in sorted(found, reverse=True):
        if all(abs(position - other) > (separation or 0) for other, _ in kept):
            kept.append((position, height))
    return np.array(kept[:count]).T


@pytest.mark.parametrize(
    ("size", "separation"), [(3000, None), (3000, 20.0), (20, None), (20, 3.0)]
)
def test_top_peaks_are_those_of_a_loop(size, separation):
    find = jax.jit(lambda power, first, last: top_peaks(power, 12, separation, first, last))
    for seed in range(5):
        power, first, last = np.random.default_rng(seed).exponential(size=size), seed, size - seed
        position, height = peaks_by_loop(power, 12, separation, first, last)
        with aits.float64():
            found = jax.device_get(find(power, first, last))
        np.testing.assert_allclose(found.position[: len(position)], position)
        np.testing.assert_allclose(found.height[: len(position)], height)
        assert (found.height[len(position) :] == -np.inf).all()
