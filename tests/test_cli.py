import re
import subprocess
import sys

import matplotlib.image
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import aits_jax as aits


def run(folder, *arguments):
    command = [sys.executable, "-m", "aits_jax.cli", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    stars = [aits.example(name) for name in ("clcep", "dmcep")]
    frames = [
        pd.DataFrame({"id": c.id, "time": c.time, "mag": c.mag, "magerr": c.magerr}) for c in stars
    ]
    frames.append(pd.DataFrame({"id": ["short"], "time": 1.0, "mag": 2.0, "magerr": 0.1}))
    pd.concat(frames).to_csv(tmp_path / "stars.csv", index=False)
    return tmp_path


def test_demo(tmp_path):
    done = run(tmp_path, "demo")
    assert done.returncode == 0, done.stderr
    periods = [float(p) for p in re.findall(r"period of ([\d.]+) d", done.stdout)]
    assert periods == pytest.approx([1 / 0.7410152, 1 / 0.5433353], rel=0.01)
    assert matplotlib.image.imread(tmp_path / "aits-demo.png").std() > 0.05


def test_fit_writes_what_python_returns(folder):
    done = run(folder, "fit", "stars.csv", "-o", "fits.parquet", "--redshift", "1")
    assert done.returncode == 0, done.stderr
    assert "dmcep" in done.stdout
    assert "2 ok; 1 fewer than 5" in done.stderr
    stored = aits.read_results(folder / "fits.parquet")
    pd.testing.assert_frame_equal(
        stored, aits.fit(aits.read_survey(folder / "stars.csv"), redshift=1), check_dtype=False
    )
    assert stored.attrs["options"]["redshift"] == 1


@pytest.mark.parametrize("flag", [None, "--jitter", "--no-jitter"])
def test_the_jitter_flags_give_what_python_gives(flag, tmp_path):
    """Half of these errors are honest, and half understated."""
    rng = np.random.default_rng(1)
    time = np.sort(rng.uniform(0, 500, 200))
    noise = rng.normal(size=(8, 200)) * np.repeat([0.05, 0.15], 4)[:, None]
    mag = np.ravel(aits.IAR(30, 0.3).simulate(time, seed=1).mag + noise)
    stars = {"id": np.repeat(range(8), 200), "time": np.tile(time, 8), "mag": mag, "magerr": 0.05}
    pd.DataFrame(stars).to_parquet(tmp_path / "in.parquet")
    done = run(tmp_path, "fit", "in.parquet", "-o", "out.csv", *filter(None, [flag]))
    jitter = flag and flag == "--jitter"
    stored = aits.read_results(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(stored, aits.fit(aits.Survey.from_frame(stars), jitter=jitter))
    assert stored.attrs["options"].get("jitter") == jitter
    if jitter is not False:
        assert "jitter" in done.stdout
        np.testing.assert_allclose(stored.jitter[4:], 0.14, rtol=0.25)


def test_kept_columns_and_the_time_system_are_printed_saved_and_reported(folder):
    stars = pd.read_csv(folder / "stars.csv").rename(columns={"time": "hjd"})
    stars = stars.assign(
        ra=stars.id.map({"clcep": 80.1234567, "dmcep": 81.5}), dec=-69, period=3.25
    )
    stars.to_csv(folder / "stars.csv", index=False)
    keep = "--keep", "ra,dec", "--keep", "period"
    done = run(folder, "analyze", "stars.csv", "--draws", "0", *keep, "-o", "out.ecsv")
    assert done.stdout.split()[:4] == ["id", "ra", "dec", "period_input"]
    assert re.search(r"clcep +80.1234567 +-69 +3.25 .* 16.65", done.stdout)
    assert "Time system: heliocentric" in done.stderr
    stored = aits.read_results(folder / "out.ecsv")
    np.testing.assert_array_equal(stored.ra, [80.1234567, 81.5, np.nan])
    assert stored.attrs["time_system"] == "heliocentric"
    for chosen in ([], ["--id", "clcep"]):
        done = run(folder, "report", "stars.csv", "out.ecsv", "--overwrite", *chosen)
        assert done.returncode == 0, done.stderr
        page = (folder / "report.html").read_text()
        assert ">80.1234567<" in page
        assert "Time system: heliocentric" in page
    assert "no column 'glon'" in run(folder, "fit", "stars.csv", "--keep", "glon").stderr


def test_a_time_axis_names_the_time_system_where_it_is_known():
    curve = aits.example("dmcep")
    dated = aits.LightCurve.from_frame({"hjd": curve.time, "mag": curve.mag})
    ax = aits.fit(dated).forecast(curve.time.max() + np.arange(9)).plot(dated.plot())
    assert ax.get_xlabel() == "time \N{MINUS SIGN} 2450000 (d, heliocentric)"
    assert aits.LightCurve([1, 2, 3], [4, 5, 6]).plot().get_xlabel() == "time (d)"
    plt.close("all")


def test_period(folder):
    done = run(
        folder, "period", "stars.csv", "--method", "gls", "--min-period", "1.1", "-o", "p.csv"
    )
    assert done.returncode == 0, done.stderr
    periods = pd.read_csv(folder / "p.csv").period
    np.testing.assert_allclose(periods, [16.657, 1.3495, np.nan], rtol=1e-3)
    assert run(folder, "period", "stars.csv", "--second", "-o", "q.csv").returncode == 0
    stored = aits.read_results(folder / "q.csv")
    assert stored.periodic.tolist() == [True, True, False]
    assert stored.multiperiodic.tolist() == [False, True, False]
    assert stored.spurious.tolist() == [""] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv"], "found no file"),
        (["fit", "stars.csv", "-o", "stars.csv", "--overwrite"], "one of the inputs"),
        (["fit", "stars.csv", "-o", "out.xlsx"], "must end in"),
        (["fit", "stars.csv", "--device", "tpu"], "no device"),
        (["period", "stars.csv", "--min-period", "1e-9"], "span too long"),
        (["demo", "-o", "stars.csv"], "must end in"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(folder, arguments, message):
    before = (folder / "stars.csv").read_bytes()
    done = run(folder, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert [file.read_bytes() for file in folder.iterdir()] == [before]


def test_plots_draw_the_data_the_right_way_up():
    star, galaxy = aits.example("clcep"), aits.example("agn")
    found = aits.find_period(star, min_period=1)
    for result in (star, found, aits.harmonic_fit(star, found.frequency), aits.fit(star)):
        ax = result.plot()
        assert ax.yaxis_inverted()
        assert len(ax.lines[0].get_ydata()) == len(star)
    assert not aits.fit(galaxy, "gamma").plot().yaxis_inverted()
    drawn = found.periodogram.plot().lines[0].get_ydata()
    assert drawn.max() == found.periodogram.power.max()
    aits.LightCurve(star.time, star.mag, id=r"$\broken{$").plot().figure.canvas.draw()
    plt.close("all")
