"""Digests of what results depend on besides the config: data files, source code and libraries."""

import hashlib
import json
import platform
import time
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from heldout import __version__
from heldout.files import write_if_changed
from heldout.paths import LIBRARY, SCRIPTS

_LIBRARIES = ["numpy", "scipy", "numba", "statsmodels", "pandas", "pyarrow", "pyreadstat"]
_LIBRARIES += ["python-calamine", "rdata", "beautifulsoup4", "matplotlib", "seaborn", "snakemake"]
_REMEMBER_FROM_BYTES = 50_000_000
_REPORTING = ("tables", "export", "report")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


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
        write_if_changed(note, file_sha256(path))
    return note.read_text()


@cache
def source_digest(stage: str) -> str:
    """The stage's script and the library. The report's code counts for the last stages alone."""
    return digest([file_sha256(SCRIPTS / f"{stage}.py"), _library_digest(stage in _REPORTING)])


@cache
def _library_digest(with_report: bool) -> str:
    files = sorted(
        p for p in LIBRARY.rglob("*") if p.suffix in (".py", ".html", ".css", ".js", ".yaml")
    )
    skipped = {"bundle"} if with_report else {"bundle", "report"}
    return digest([file_sha256(p) for p in files if p.relative_to(LIBRARY).parts[0] not in skipped])


@cache
def versions() -> dict[str, str]:
    found = {"heldout": __version__, "python": platform.python_version()}
    return found | {name: metadata.version(name) for name in _LIBRARIES}
