import os

import matplotlib
import matplotlib.pyplot as plt
import pytest

import aits_jax as aits

matplotlib.use("agg")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Compiling is most of the suite's time, so its processes share kernels, but not the user's."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        aits.keep_compilations()
        yield


@pytest.fixture(autouse=True)
def _no_figures_left():
    yield
    plt.close("all")
