import numpy as np
import pytest

from biglove import Vectors
from biglove.runtime.arrays import unit
from biglove.tasks.matching import align_pairs


def test_sts_matches_only_the_forms_that_contexts_confirm(documentation):
    def score(first, second):
        return next(align_pairs(documentation, [first], [second])).scores[0]

    assert score("the directories", "the directory") == 1
    assert max(score("the plane", "the plan"), score("an internet", "an international")) < 0.7
    assert score("Random forest.", "The random forest.") > score("Random forest.", "Decision tree.")


@pytest.mark.parametrize("year", ["1970", "1971"])
def test_a_number_matches_a_number_but_hardly_counts(year):
    model = Vectors(["he", "1969", "1970"], np.array([[1, 0.5], [1, 2], [0.8, 2]]))
    (found,) = align_pairs(model, ["he 1969"], [f"he {year}"])
    keys = np.array(found.bags.keys)
    partners = dict(zip(keys[found.parts], keys[found.partners], strict=True))
    assert partners == {"he": "he", "1969": year, year: "1969"}
    assert 0 < found.likeness[keys[found.parts] != "he"].max() < 0.15


def test_alignment_matches_a_plain_search(phrased, prose):
    # A text of so many distinct words is matched in several runs.
    long = " ".join(prose[20:400])
    firsts, seconds = (
        [*prose[:9], "", "cat", long, "cat dog"],
        [*(text[: 9 * n] for n, text in enumerate(prose[9:20])), " ".join(prose[400:450]), long],
    )
    (found,) = align_pairs(phrased, firsts, seconds)
    units = unit(found.bags.vectors)
    assert np.bincount(found.texts).max() > 1000
    for text, part, partner in zip(found.texts, found.parts, found.partners, strict=True):
        others = found.parts[found.texts == text ^ 1]
        if part in others or not len(others):
            assert partner == (part if len(others) else -1)
        else:
            assert units[part] @ units[partner] == pytest.approx(
                (units[others] @ units[part]).max(), abs=1e-5
            )
