import jax
import pytest

import aits_jax as aits
from aits_jax.compute import cache

CURVE = aits.example("agn")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", None)
    monkeypatch.setattr(cache, "_loaded", {})
    return tmp_path / "aits-jax"


def as_a_new_process(model, curve=CURVE):
    cache._loaded.clear()
    aits.keep_compilations()
    return model.log_likelihood(curve)


def test_a_kept_kernel_is_not_compiled_again_unless_damaged(folder, monkeypatch):
    expected = [aits.IAR(tau).log_likelihood(CURVE) for tau in (3, 4)]
    assert as_a_new_process(aits.IAR(3)) == expected[0]
    (path,) = folder.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert as_a_new_process(aits.IAR(3)) == expected[0]
    monkeypatch.setattr(jax.stages.Lowered, "compile", None)
    assert as_a_new_process(aits.IAR(4)) == expected[1]


def test_the_cache_is_bounded(folder, monkeypatch):
    as_a_new_process(aits.IAR(3))
    (first,) = folder.iterdir()
    monkeypatch.setattr(cache, "LARGEST_BYTES", 1.5 * first.stat().st_size)
    as_a_new_process(aits.IAR(3), aits.example("clcep"))
    assert len(set(folder.iterdir()) - {first}) == len(list(folder.iterdir())) == 1


def test_a_users_own_model_is_not_kept(folder):
    class Own(aits.IAR):
        pass

    assert as_a_new_process(Own(3)) == aits.IAR(3).log_likelihood(CURVE)
    assert len(list(folder.iterdir())) == 1


def test_a_shared_or_unusable_folder_is_done_without(folder):
    expected = aits.IAR(3).log_likelihood(CURVE)
    folder.write_text("a file")
    assert as_a_new_process(aits.IAR(3)) == expected
    folder.unlink()
    folder.mkdir()
    folder.chmod(0o777)
    assert as_a_new_process(aits.IAR(3)) == expected
    assert not list(folder.iterdir())
