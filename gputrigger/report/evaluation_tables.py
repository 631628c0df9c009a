"""The tables of `evaluate`, for the terminal and the page."""

import math
from collections.abc import Iterator
from typing import Any

Numbers = dict[str, Any]
Table = tuple[list[str], list[list[Any]]]


def range_text(entry: Numbers) -> str:
    if entry["range"] is None:
        return "all"
    name, low, high = entry["range"]
    return f"{name} from {low:g}" + f" to {high:g}" * math.isfinite(high)


def _with_error(score: Numbers | None, key: str) -> str:
    if not score:
        return "no weight"
    value, error = score[key], score[f"{key}_error"]
    digits = 4 + (0 < error < 2e-4) + (0 < error < 2e-5)
    return f"{value:.{digits}f} ± {error:.{digits}f}"


def _two_classes(numbers: Numbers) -> Table:
    rows = []
    for entry in numbers["comparisons"]:
        for i, (name, score) in enumerate(entry["scores"].items() or [("", None)]):
            place = [entry["background"] or "all", range_text(entry)] if i == 0 else ["", ""]
            rows.append([*place, name, _with_error(score, "auc"), _with_error(score, "rejection")])
    return ["background", "range", "score", "AUC", f"rejection at {100 * numbers['efficiency']:g}%"], rows


def _change(score: Numbers | None, first: Numbers | None) -> str:
    if not score or not first or first["auc"] == 1:
        return ""
    return f"{(1 - score['auc']) / (1 - first['auc']) - 1:+.0%}"


def evaluation_tables(numbers: Numbers) -> Iterator[tuple[str, Table, int]]:
    """Each table's title and content, and how many of its columns are text."""
    if not numbers["classes"]:
        yield "Signal against background", _two_classes(numbers), 3
        return
    whole = [entry for entry in numbers["comparisons"] if entry["range"] is None]
    models, against_rest = list(whole[0]["scores"]), [entry for entry in whole if entry["background"] is None]

    def areas(entry: Numbers) -> list[str]:
        return [_with_error(entry["scores"].get(model), "auc") for model in models]

    yield "AUC of one class against the rest", (["class", *models], [[e["signal"], *areas(e)] for e in against_rest]), 1
    if len(models) > 1:
        rows = [
            [e["signal"], *(_change(e["scores"].get(model), e["scores"].get(models[0])) for model in models[1:])]
            for e in against_rest
        ]
        yield f"Change of 1 - AUC from {models[0]}", (["class", *models[1:]], rows), 1
    if pairs := [[f"{e['signal']} against {e['background']}", *areas(e)] for e in whole if e["background"] is not None]:
        yield "AUC of one class against another", (["classes", *models], pairs), 1
