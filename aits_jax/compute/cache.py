"""Compiled kernels kept between runs. Importing changes no setting.

JAX's own cache must trace and lower a kernel to find it, which takes most of a short run. This one
finds it by the package's source and the arguments' shapes.
"""

import hashlib
import io
import os
import pickle
import platform
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

LARGEST_BYTES = 500 * 2**20
# Code that the key accounts for. A kernel around anyone else's model or prior is not kept.
KNOWN = ("aits_jax", "jax", "jaxlib", "numpy", "numpyro")

_folder: Path | None = None
_loaded: dict[Any, Any] = {}
_locks: dict[Any, threading.Lock] = {}


def keep_compilations() -> None:
    """From now on keep compiled kernels on disk, as the command does, so later runs start sooner.

    The folder is `aits-jax` in `$XDG_CACHE_HOME` or `~/.cache`. Whoever can write to it could run
    code as you, so it is not used unless it is yours alone.
    """
    global _folder
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aits-jax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        about = folder.stat()
        if os.name != "posix" or (about.st_uid == os.getuid() and not about.st_mode & 0o022):
            _folder = folder


def call_kept(jitted: Any, arrays: tuple[Any, ...], static: Any = ()) -> Any:
    """`jitted(*arrays)` for concrete arrays. `static` is whatever else `jitted` was made from."""
    if _folder is None:
        return jitted(*arrays)
    import jax

    leaves, tree = jax.tree.flatten(arrays)
    device = jax.default_device.value or jax.devices()[0]
    shapes = tuple((x.shape, x.dtype) if hasattr(x, "dtype") else type(x) for x in leaves)
    key = jitted, tree, shapes, device
    if key not in _loaded:
        with _locks.setdefault(key, threading.Lock()):
            if key not in _loaded:
                _loaded[key] = _executable(_folder, jitted, arrays, (static, tree, shapes), device)
    return _loaded[key](*arrays)


def _executable(folder: Path, jitted: Any, arrays: Any, identity: Any, device: Any) -> Any:

    from aits_jax.compute import experimental
    from aits_jax.data.writing import whole_or_absent

    # An executable that came from JAX's own cache cannot be saved again.
    if experimental.uses_jax_cache() or not _is_known(jitted.__module__, identity):
        return jitted
    about = [jitted.__module__, jitted.__name__, identity, *experimental.compiler_settings(device)]
    path = folder / hashlib.sha256(_build() + repr(about).encode()).hexdigest()
    with suppress(Exception):  # absent or damaged
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            loaded = experimental.executable_from_bytes(stored[32:], device)
            with suppress(OSError):
                path.touch()
            return loaded
    compiled = jitted.lower(*arrays).compile()
    with suppress(OSError, ValueError, NotImplementedError):
        stored = experimental.executable_as_bytes(compiled)
        with whole_or_absent(path) as partial:
            partial.write_bytes(hashlib.sha256(stored).digest() + stored)
        _trim(folder)
    return compiled


class _Inspector(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        module = thing.__module__ if isinstance(thing, type) or callable(thing) else "builtins"
        if str(module).partition(".")[0] not in (*KNOWN, "builtins", "copyreg"):
            raise pickle.PicklingError
        return NotImplemented


def _is_known(module: str, identity: Any) -> bool:
    try:
        _Inspector(io.BytesIO()).dump(identity)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return str(module).startswith("aits_jax.")


@cache
def _build() -> bytes:
    """A digest of what decides the machine code: our source, the libraries and the processor."""
    digest = hashlib.sha256(f"{platform.machine()} {os.environ.get('XLA_FLAGS')}".encode())
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    specs = filter(None, map(find_spec, KNOWN[1:]))
    for path in [*files, *(Path(str(spec.origin)).with_name("version.py") for spec in specs)]:
        with suppress(OSError):
            digest.update(path.read_bytes())
    with suppress(OSError), open("/proc/cpuinfo", "rb") as cpus:
        digest.update(next((line for line in cpus if line.startswith((b"flags", b"Feat"))), b""))
    return digest.digest()


def _trim(folder: Path) -> None:
    """Delete the files that have been unused the longest."""
    total, files = 0, [(path.stat(), path) for path in folder.iterdir() if path.is_file()]
    for about, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += about.st_size
        if total > LARGEST_BYTES:
            path.unlink(missing_ok=True)
