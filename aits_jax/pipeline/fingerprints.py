"""Digests that tell whether files, or the code that computes from them, are what they were."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import islice
from pathlib import Path

BLOCK_BYTES = 2**23
THREADS = 8
PACKAGE = Path(__file__).parents[1]
# They show results and compute none. Whatever else is added to the package counts by itself.
PRESENTATION = ("cli", "compat", "plots", "reports")


def digest_of(*parts: bytes | str) -> str:
    digests = (sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return sha256(b"".join(digests)).hexdigest()[:32]


def file_digests(files: list[Path]) -> list[str]:
    """Of every byte. Blocks are read side by side, so that one large file uses several cores."""
    starts = [range(0, file.stat().st_size, BLOCK_BYTES) for file in files]
    blocks = [(file, start) for file, own in zip(files, starts, strict=True) for start in own]
    with ThreadPoolExecutor(THREADS) as pool:
        digests = pool.map(_block_digest, blocks)
        try:
            return [digest_of(*islice(digests, len(own))) for own in starts]
        finally:
            pool.shutdown(cancel_futures=True)


def _block_digest(block: tuple[Path, int]) -> str:
    path, start = block
    with suppress(PermissionError), path.open("rb") as file:
        file.seek(start)
        return digest_of(file.read(BLOCK_BYTES))
    return "unreadable"  # the reader then gives this file a status


def write_stamps(files: list[Path]) -> list[tuple[int, int, int]]:
    """Cheap, and changed by any write, even one that puts the modification time back."""
    return [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, files)]


@cache
def methods_digest() -> str:
    """Of the source and the shipped models, so that no new default or method can go unnoticed."""
    files = [
        path
        for pattern in ("*/**/*.py", "*/**/*.npz")
        for path in sorted(PACKAGE.glob(pattern))
        if path.relative_to(PACKAGE).parts[0] not in PRESENTATION
    ]
    return digest_of(*(path.read_bytes() for path in files))
