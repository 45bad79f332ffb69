"""The keys in paths: digests of a job's settings, the data files, the code and the libraries.

Snakemake's own triggers miss an older data file, an edited library and swapped parameters, and all
of them once its folder is deleted. A path that changes misses nothing.
"""

import hashlib
import os
import time
from functools import cache
from pathlib import Path
from typing import Any

from heldout import __version__
from heldout.files import write_if_changed
from heldout.paths import ENVIRONMENT, LIBRARY, SCRIPTS

_LIBRARIES = ["numpy", "scipy", "numba", "statsmodels", "pandas", "pyarrow", "pyreadstat"]
_LIBRARIES += ["python-calamine", "rdata", "beautifulsoup4", "matplotlib", "seaborn", "snakemake"]
_LIBRARIES += ["lightgbm", "python-docx"]
_SOURCES = (".py", ".html", ".css", ".js", ".yaml")
_REMEMBER_FROM_BYTES = 50_000_000


def digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def file_sha256(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_sha256(path: Path, memory: Path) -> str:
    """A large file is read again only once it has changed.

    The inode's change time tells: unlike the modification time, no copy or touch can set it back.
    """
    status = path.stat()
    if status.st_size < _REMEMBER_FROM_BYTES or time.time() - status.st_ctime < 2:
        return file_sha256(path)
    state = [str(path.resolve()), status.st_ino, status.st_size]
    note = memory / digest([*state, status.st_mtime_ns, status.st_ctime_ns])
    if not note.exists():
        write_if_changed(note, file_sha256(path).encode())
    return note.read_text()


@cache
def code_digest(with_report: bool) -> str:
    """The report's code counts for the report alone, so that rewording it reruns nothing else."""
    skipped = {"bundle"} if with_report else {"bundle", "report"}
    files = [str(path) for path in sorted(SCRIPTS.glob("*.py")) if path.stem not in skipped]
    for folder, inner, names in os.walk(LIBRARY):
        inner[:] = sorted(set(inner) - skipped - {"__pycache__"})
        files += [f"{folder}/{name}" for name in sorted(names) if name.endswith(_SOURCES)]
    return digest([hashlib.sha256(Path(file).read_bytes()).digest() for file in files])


@cache
def versions() -> dict[str, str]:
    import platform
    from importlib import metadata

    found = {"heldout": __version__, "python": platform.python_version()}
    return found | {name: metadata.version(name) for name in _LIBRARIES}


def software_digest(in_conda: bool) -> str:
    """With `--sdm conda`, jobs have the libraries of that environment, and Snakemake needs none."""
    return digest([code_digest(False), file_sha256(ENVIRONMENT) if in_conda else versions()])
