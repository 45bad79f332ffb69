"""Write files and folders by rename, so that a killed job leaves nothing that looks finished."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def short_name(name: str) -> str:
    """A file's name may have 255 bytes. A longer one is cut, and told apart by a digest."""
    content = name.encode()
    if len(content) <= 220:
        return name
    return f"{content[:200].decode(errors='ignore')}~{hashlib.sha256(content).hexdigest()[:8]}"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def finished_path(draft: Path) -> Path:
    """The path that a temporary one will take the place of."""
    return draft.with_name(draft.name[1:].rsplit(".", 2)[0])


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    for abandoned in path.parent.glob(f".{path.name}.*.part"):
        remove(abandoned)
    with replacing(path) as draft:
        draft.mkdir()
        yield draft


def write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as draft:
            draft.write_bytes(content)
