"""What one job hands to the next: arrays and JSON values in one .npz file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from heldout.files import replacing

Bundle = dict[str, Any]


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: item.tolist())


def save(path: Path, bundle: Bundle) -> None:
    arrays: Bundle = {k: v for k, v in bundle.items() if isinstance(v, np.ndarray)}
    rest = to_json({k: v for k, v in bundle.items() if k not in arrays})
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, _json=np.frombuffer(rest.encode(), np.uint8), **arrays)


def load(path: Path | str) -> Bundle:
    with np.load(path) as stored:
        bundle = dict(stored)
    return json.loads(bundle.pop("_json").tobytes()) | bundle


def array(path: Path | str, name: str) -> Any:
    with np.load(path) as stored:
        return stored[name]


def values(path: Path | str) -> Bundle:
    """All but the arrays."""
    return json.loads(array(path, "_json").tobytes())
