"""The views of a corpus in groups. Each covers the `groups` that it is given, or else all."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from biglove.explorer.answering import Json, view
from biglove.explorer.passage_rows import PassageRows
from biglove.explorer.remarks import remarks
from biglove.studies.path_layout import label_places

if TYPE_CHECKING:
    from biglove.studies.comparison import Comparison

_RANKED, _KEPT_COMPARISONS = 100, 4
_PASSAGES, _MORE_PASSAGES = 3, 50


class GroupViews:
    def __init__(self, whole: "Comparison") -> None:
        self._whole, self._with_cells = whole, PassageRows(whole.corpus.records)
        self._only = lru_cache(_KEPT_COMPARISONS)(whole.only)
        self._ranked = lru_cache(_KEPT_COMPARISONS)(lambda own: own.ranked(_RANKED))
        # A ranking takes seconds on every core, so a second request waits and then shares it.
        self._lock = threading.Lock()

    @view
    def ranking(self, groups: list[str]) -> Json:
        with self._lock:
            comparison = self._comparison(groups)
            return _scope(comparison) | {"ranked": self._ranked(comparison)}

    @view
    def contrast(self, term: str, groups: list[str]) -> Json:
        with self._lock:
            comparison = self._comparison(groups)
            (row,) = comparison.terms(term)
            # Whoever comes from the ranking has picked this term out of thousands.
            in_ranking = None if row["p"] is None else comparison.q_in_ranking(term)
        for name, group in row["groups"].items():
            group["are_characteristic"] = bool(group["units"] and group["passages"])
            found = group["passages"] or comparison.passages(term, name, _PASSAGES)
            group["passages"] = self._with_cells(found)
        stops = [group for group in row["groups"].values() if group.get("position")]
        places, gap = label_places([group["position"] for group in stops])
        for group, place in zip(stops, places.tolist(), strict=True):
            group["label"] = place
        # Uses are found in the corpus, so no vector is guessed, and only a miss needs advice.
        said = remarks(comparison.model, term=[term])
        return _scope(comparison) | {
            "term": row | {"in_ranking": in_ranking, "label_gap": gap},
            "remarks": [r for r in said if r["kind"] == "renamed" or not row["count"]],
        }

    @view
    def group_passages(self, term: str, group: str) -> Json:
        return {"passages": self._with_cells(self._whole.passages(term, group, _MORE_PASSAGES))}

    def _comparison(self, groups: list[str]) -> "Comparison":
        is_whole = not groups or groups == self._whole.groups
        return self._whole if is_whole else self._only(tuple(groups))


def _scope(comparison: "Comparison") -> Json:
    return {"groups": comparison.groups, "design": comparison.design}
