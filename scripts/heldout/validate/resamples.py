"""What the development procedure met and chose over the resamples of one design."""

from collections import Counter
from statistics import median

from heldout.learners import Notes
from heldout.tables import Tables


def mishaps(notes: Notes) -> dict[str, bool]:
    """What a fit can meet, and still be scored."""
    fits = [notes, notes.competing] if notes.competing else [notes]
    names = "separated", "absent_level", "unconverged"
    return {name: any(getattr(fit, name) for fit in fits) for name in names}


def resample_tables(log: list[Notes], lead: bool) -> Tables:
    if not log:
        return Tables()
    count, met = len(log), [mishaps(notes) for notes in log]
    summary: dict[str, float] = {"resamples": count} | {
        name: sum(own[name] for own in met) for name in met[0]
    }
    if any(notes.competing for notes in log):
        summary["irregular_for_event"] = sum(notes.irregular for notes in log)
    figures: dict[str, list[float]] = {
        "outliers": [
            sum(rule.removed for rule in notes.outliers) for notes in log if notes.outliers
        ],
        "lambda": [notes.penalty.lam for notes in log if notes.penalty],
        "trees": [notes.trees for notes in log if notes.trees is not None],
        "terms": [len(notes.selected) for notes in log if notes.selects],
        "nonzero": [notes.penalty.nonzero for notes in log if notes.penalty],
    }
    summary |= {f"median_{name}": median(values) for name, values in figures.items() if values}
    if choices := {frozenset(notes.selected) for notes in log if notes.selects}:
        summary["different_models"] = len(choices)
    wins = Counter(notes.winner for notes in log if notes.winner)
    kept = Counter(term for notes in log if lead for term in notes.selected)
    return Tables(
        resamples=[summary],
        winners=[{"winner": w, "count": n, "share": n / count} for w, n in wins.most_common()],
        selection=[{"term": t, "count": n, "share": n / count} for t, n in kept.most_common()],
    )
