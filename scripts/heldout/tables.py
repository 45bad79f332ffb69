"""Result tables as DataFrames: gathered by name, stored as Parquet and published as CSV."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from heldout.config.spec import Key
from heldout.files import replacing_folder
from heldout.words import exact

# A frame, its columns by name, or its rows as dataclasses or mappings.
Rows: TypeAlias = pd.DataFrame | Mapping[str, Any] | Sequence[Any]

_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]+\s*|\s*[+-][\d.,]+([eE][+-]?\d+)?\s*")


class Tables:
    """A table with no rows does not exist."""

    def __init__(self, **tables: Rows) -> None:
        # Each part has its key columns, which are put in front only when the table is asked for.
        self._parts: dict[str, list[tuple[dict[str, Any], pd.DataFrame]]] = defaultdict(list)
        for name, rows in tables.items():
            self.add(name, rows)

    def add(self, table: str, rows: Rows, /, **keys: Any) -> None:
        """Append rows, with key columns in front."""
        if isinstance(rows, Sequence):
            rows = [vars(row) if is_dataclass(row) else row for row in rows]
        if len(rows) and len(frame := pd.DataFrame(rows)):
            self._parts[table].append((keys, frame))

    def replace(self, table: str, frame: pd.DataFrame) -> None:
        self._parts[table] = [({}, frame)]

    def include(self, other: "Tables", /, **keys: Any) -> None:
        for name, parts in other._parts.items():
            self._parts[name] += [(keys | own, frame) for own, frame in parts]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._parts:
            return pd.DataFrame()
        frames = [_with_keys(*part) for part in self._parts[name]]
        self.replace(name, pd.concat(frames, ignore_index=True) if frames[1:] else frames[0])
        return self._parts[name][0][1]

    def write_parquet(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in self:
            self[name].to_parquet(folder / f"{name}.parquet", index=False)

    def save(self, folder: Path) -> None:
        with replacing_folder(folder) as draft:
            self.write_parquet(draft)

    @classmethod
    def load(cls, folders: Iterable[Path | str]) -> Self:
        tables = cls()
        for folder in folders:
            for path in sorted(Path(folder).glob("*.parquet")):
                tables.add(path.stem, pd.read_parquet(path, use_threads=False))
        return tables


def _with_keys(keys: dict[str, Any], frame: pd.DataFrame) -> pd.DataFrame:
    if not keys:
        return frame
    in_front = {name: np.nan if value is None else value for name, value in keys.items()}
    return pd.DataFrame(in_front | {name: column.array for name, column in frame.items()})


def key_columns(key: Key) -> dict[str, Any]:
    """`folds` is text, as it may name a column. Only some outcomes have a `horizon`."""
    columns = vars(key) | {"folds": None if key.folds is None else str(key.folds)}
    return {name: cell for name, cell in columns.items() if name != "horizon" or cell is not None}


def where(frame: pd.DataFrame, /, **wanted: Any) -> pd.DataFrame:
    """The rows with these values. None stands for an empty cell."""
    if frame.empty or not wanted:
        return frame
    kept = np.ones(len(frame), bool)
    for name, value in wanted.items():
        kept &= np.asarray(frame[name].isna() if value is None else frame[name] == value)
    return frame[kept]


def split_by(frame: pd.DataFrame, by: str | list[str]) -> dict[Any, pd.DataFrame]:
    """The rows for each value of a column, or each tuple of several, in order of appearance."""
    return {} if frame.empty else dict(iter(frame.groupby(by, sort=False, dropna=False)))


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _STARTS_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return cell


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    safe = frame.copy(deep=False)
    for name, column in frame.items():
        texts = column.unique() if column.dtype.kind == "O" else []
        if risky := {
            cell: as_text(cell) for cell in texts if isinstance(cell, str) and as_text(cell) != cell
        }:
            safe[name] = column.replace(risky)
    safe.rename(columns=as_text).to_csv(
        path, index=False, float_format=exact, lineterminator="\r\n"
    )
