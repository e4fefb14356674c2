"""What an unfinished run was asked to do, and whether a new request is the same."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from aits_jax import __version__
from aits_jax.data.writing import whole_or_absent
from aits_jax.errors import InputError
from aits_jax.pipeline.fingerprints import digest_of, methods_digest
from aits_jax.pipeline.progress import LOG

FORMAT_VERSION = 2
Record = dict[str, Any]


class Request(NamedTuple):
    verb: str
    options: dict[str, Any]
    inputs: list[str]  # from `describe_inputs`
    names: list[str]  # of the files of curves, which are the ids where there is no id column
    has_id_column: Callable[[int], bool]  # for the file at this place

    def as_record(self) -> Record:
        about = {"format": FORMAT_VERSION, "package": __version__, "methods": methods_digest()}
        asked = {name: getattr(self, name) for name in ("verb", "options", "inputs", "names")}
        return json.loads(json.dumps(about | asked, default=str))


def describe_inputs(files: list[Path], digests: list[str]) -> list[str]:
    """Each file's digest, after any folders such as `band=g`, which are part of its contents."""
    return [
        "/".join([*takewhile(lambda name: "=" in name, reversed(file.parts[:-1])), digest])
        for file, digest in zip(files, digests, strict=True)
    ]


def read_record(path: Path) -> Record | None:
    """None if it is absent or damaged. Every format from 2 on must keep this way of sealing."""
    with suppress(OSError, ValueError):
        text = path.read_bytes()
        if isinstance(record := json.loads(text), dict):
            is_sealed = record.pop("digest", None) is not None
            if text == _sealed(record) or (record.get("format") == 1 and not is_sealed):
                return record
    return None


def write_record(record: Record, path: Path) -> None:
    with whole_or_absent(path) as partial:
        partial.write_bytes(_sealed(record))


def key_of(record: Record) -> str:
    """All that decides the rows. A damaged record can be made again, with the same key."""
    return digest_of(json.dumps(record | {"package": None}, sort_keys=True))


def _sealed(record: Record) -> bytes:
    return json.dumps(record | {"digest": digest_of(json.dumps(record))}).encode()


def record_to_resume(stored: Record | None, request: Request, folder: Path) -> Record:
    """The `stored` record if the request goes on with it, and a new one if it is of no use."""
    record = request.as_record()
    if stored is None:
        LOG.warning("The run's record is damaged. Only work that matches this command is kept.")
    elif stored["format"] > FORMAT_VERSION:
        raise InputError(f"{folder} holds an unfinished run of a later aits-jax")
    elif stored.get("methods") != record["methods"]:
        # None of its rows can be used, so it does not matter how its options were spelled.
        LOG.warning(
            "This run was begun by another version of aits-jax (%s), whose defaults or methods may "
            "differ. Its saved rows are redone, so that the table does not mix the two.",
            stored.get("package"),
        )
    elif changes := _changes(stored, record, request.has_id_column):
        raise InputError(
            f"cannot resume the unfinished run in {folder}: {'; '.join(changes)}. Repeat its "
            "command, or discard it with --restart (in Python, restart=True)"
        )
    else:
        return stored
    return record


def _changes(stored: Record, record: Record, has_id_column: Callable[[int], bool]) -> list[str]:
    old, new = stored["options"], record["options"]
    changes = [
        f"{name} was {old.get(name, 'not given')}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    if stored["verb"] != record["verb"]:
        changes = [f"it was of {stored['verb']}"]
    if stored["inputs"] != record["inputs"] or len(stored["names"]) != len(record["names"]):
        return [*changes, "the input has changed"]
    for place, (was, now) in enumerate(zip(stored["names"], record["names"], strict=True)):
        if was != now and not has_id_column(place):
            return [*changes, f"the input {now} was called {was}, and its name is its id"]
    return changes
