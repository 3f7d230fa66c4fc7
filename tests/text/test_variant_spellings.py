from itertools import combinations, takewhile

from hypothesis import given
from hypothesis import strategies as st

from biglove.text.variant_spellings import respelled_pairs


def shared_start(first, second):
    return "".join(
        a for a, _ in takewhile(lambda p: p[0] == p[1], zip(first, second, strict=False))
    )


@given(st.lists(st.text("abé", min_size=4, max_size=5), max_size=10, unique=True))
def test_respelled_pairs_match_a_plain_search(words):
    plain = {}
    for (a, first), (b, second) in combinations(enumerate(words), 2):
        head = shared_start(first, second)
        rests = first[len(head) :], second[len(head) :]
        tail = shared_start(rests[0][::-1], rests[1][::-1])[::-1]
        old, new = sorted(rest.removesuffix(tail) for rest in rests)
        is_swap = len(old) == 2 and old == new[::-1]
        if head and (is_swap or (tail and max(len(old), len(new)) == 1)):
            plain[a, b] = head, old, new, tail
    pairs, edits = respelled_pairs(words)
    assert dict(zip(map(tuple, pairs.tolist()), edits, strict=True)) == plain
