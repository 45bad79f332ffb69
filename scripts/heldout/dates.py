"""Read dates in the one form that fits a whole column."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from heldout.arrays import Floats
from heldout.errors import UserError

_FORMS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
_PART = r"(\d{1,4}|[^\W\d]{3,9})"
_DATE = re.compile(
    r"\d{1,4}([./-])\d{1,2}\1\d{1,4}"
    r"|\d+[ /-]?[^\W\d]{3,9}[ /-]?\d{2,4}|[^\W\d]{3,9} \d+,? \d{4}"
)
_CLOCK = re.compile(r"[T ]+\d{1,2}:\d\d.*")


def are_dates(texts: Sequence[str]) -> bool:
    return 2 * sum(bool(_DATE.fullmatch(_CLOCK.sub("", t))) for t in texts[:200]) > len(texts[:200])


def day_numbers(texts: Sequence[str], form: str | None = None) -> tuple[Floats, str]:
    """Days since 1970, and the form that they were read in."""
    plain = texts if form else ["-".join(re.findall(_PART, _CLOCK.sub("", t))) for t in texts]
    read = {
        f: pd.to_datetime(plain, format=f, errors="coerce") for f in ([form] if form else _FORMS)
    }
    best = min(read, key=lambda f: read[f].isna().sum())
    advice = 'Write dates as YYYY-MM-DD, or give their form as split.format, such as "%d/%m/%Y".'
    if read[best].hasnans:
        raise UserError(
            f"'{texts[int(np.argmax(read[best].isna()))]}' is not a date like the rest. {advice}"
        )
    for other in read.values():
        if not other.hasnans and (differs := other != read[best]).any():
            raise UserError(
                f"'{texts[int(np.argmax(differs))]}' could be day or month first. {advice}"
            )
    return read[best].tz_localize(None).to_numpy("datetime64[D]").astype(float), best
