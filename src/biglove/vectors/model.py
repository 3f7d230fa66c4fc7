"""A model and its queries."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from html import escape
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError, explained
from biglove.formats.model2vec import find_tensors
from biglove.formats.selection import Selection, VectorFile
from biglove.readers.values import checked_texts
from biglove.reporting import note_missing
from biglove.runtime.arrays import Floats, length, unit
from biglove.settings import check_choice
from biglove.vectors import word_lists
from biglove.vectors.embedding import Embedding, PaddedIds, Source
from biglove.vectors.migrations import read_migrated
from biglove.vectors.model_data import ModelData, Rows
from biglove.vectors.neighbors import Scope, Search, Target
from biglove.vectors.options import ExportFormat, Only, Weighting, checked_count
from biglove.vectors.phrase_joining import PhraseJoiner
from biglove.vectors.storage import FORMAT_VERSION, MANIFEST, write_folder
from biglove.vectors.variants import Variant, find_variants

Query = str | NDArray[np.floating]
Queries = Query | Sequence[Query | tuple[Query, float]]
Matches = list[tuple[str, float]]


class Vectors(ModelData):
    """Vectors for words and phrases. A query tries the exact key first, then the tokenizer."""

    @cached_property
    def embedding(self) -> Embedding:
        return Embedding(self)

    @cached_property
    def search(self) -> Search:
        return Search(self)

    @cached_property
    def _joiner(self) -> PhraseJoiner:
        return PhraseJoiner(self.lookup, self.search)

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self.source(text) is not None

    def __getitem__(self, text: str) -> Floats:
        row = self.index(text)
        return self.embedding.query(text)[0] if row is None else self.vectors[row].copy()

    def __repr__(self) -> str:
        return (
            f"<Vectors: {len(self.words):,} words, {len(self.phrases):,} phrases, dim {self.dim}>"
        )

    def _repr_html_(self) -> str:
        rows = _html_row("th", ["Key", "Count", "Nearest"])
        for key in self.examples(3):
            near = ", ".join(dict(self.most_similar(key, topn=6)))
            rows += _html_row("td", [key, f"{self.count(key):,}", near])
        title = escape(f"{repr(self)[1:-1]}, {self.settings.get('method', self.kind)}")
        # A notebook would take what lies between two dollar signs for a formula.
        return f'<b>{title}</b><table class="tex2jax_ignore mathjax_ignore">{rows}</table>'

    def __sklearn_clone__(self) -> "Vectors":
        """A model never changes, so every clone of a pipeline can share it."""
        return self

    def summary(self) -> dict[str, Any]:
        """The model's size, training record and settings."""
        sizes = {kind: len(getattr(self, kind)) for kind in ("words", "phrases", "bigrams")}
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            **sizes,
            "dim": self.dim,
            **self.training,
            "settings": self.settings,
        }

    def index(self, text: str) -> int | None:
        """Return the row of the stored key that `text` names, if there is one."""
        return self.lookup.find(text)

    def count(self, text: str) -> int:
        """Return how often the corpus held the key that `text` names, or 0."""
        return 0 if (row := self.index(text)) is None else int(self.counts[row])

    def source(self, text: str) -> Source | None:
        """Say where the vector for `text` comes from, or `None` if it has none."""
        return self.embedding.source(text)

    def suggestions(self, word: str) -> list[str]:
        """Return up to five stored keys that are spelled much like `word`."""
        return self.lookup.suggestions(word)

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two texts. Parts with no vector are left out, with a warning."""
        one, _ = self.embedding.query(first, partly=True)
        other, _ = self.embedding.query(second, partly=True)
        return max(min(float(one.dot(other)) / (length(one) * length(other)), 1.0), -1.0)

    def embed(self, texts: str | Iterable[str], weighting: Weighting = "whitened") -> Floats:
        """Return a row for each text, or for a lone string a vector. With no known word it is 0.

        `whitened` gives unit vectors for comparing texts with texts, if the model has measured its
        corpus's, and a model2vec model's own vectors. The others average a text's keys, and so
        stay in the space of the words.
        """
        if weighting != "whitened":
            check_choice("weighting", weighting, Weighting)
        if isinstance(texts, str):
            return np.asarray(self.embedding.embed_batch([texts], weighting)[0])
        return self.embedding.embed(texts, weighting)

    def ids(self, texts: Iterable[str], length: int | None = None) -> PaddedIds:
        """Return a padded row of word ids for each text, and the table that they index.

        Id 0 is padding and 1 any word that is not stored; both have zeros. Id n + 2 is `words[n]`
        in every call. Rows are as long as the longest text, or are cut or padded to `length`.
        """
        width = None if length is None else checked_count(length, "length")
        return self.embedding.padded_ids(texts, width)

    def examples(self, count: int) -> list[str]:
        """So many words and so many phrases that are frequent, but not the very commonest."""
        listed = self.search.rows()
        kinds = np.split(listed, [listed.searchsorted(len(self.words))])
        chosen = (rows[min(len(rows) // 20, 300) :: len(rows) // 400 + 1][:count] for rows in kinds)
        return [self.keys[row] for rows in chosen for row in rows if self.vectors[row].any()]

    def terminology(self, topn: int = 50, *, min_count: int | None = None) -> Matches:
        """Return the phrases that are most like terms, best first, each in one form."""
        least = self._scope(None, min_count=min_count).min_count
        return [*islice(word_lists.terminology(self, self.search, least), checked_count(topn))]

    def variants(self, topn: int | None = None) -> list[Variant]:
        """Return the pairs of keys that write one term in two ways, best first."""
        count = None if topn is None else checked_count(topn)
        return find_variants(self, self.search)[:count]

    def tokenize(self, texts: Iterable[str]) -> list[list[str]]:
        """Return each text's tokens, with each listed phrase as one key, the longest first."""
        return [*self._joiner(checked_texts(texts))]

    def most_similar(
        self,
        positive: Queries = (),
        negative: Queries = (),
        topn: int = 10,
        only: Only | None = None,
        *,
        exact: bool = False,
        distinct: bool = False,
        min_count: int | None = None,
        among: Iterable[str] | None = None,
        restrict_vocab: int | None = None,
    ) -> Matches:
        """Return the keys nearest to the sum of the queries, each of which may have a weight.

        As in gensim, a text counts as a unit vector, and a vector at its own length.
        `exact` is plain cosine over every stored key but the queries' own. `distinct` hides their
        forms and the phrases that hold them. `among` names the only keys to search, and
        `restrict_vocab` keeps to the first so many, as in gensim.
        """
        scope = self._scope(only, exact, distinct, min_count, among, restrict_vocab)
        return self._search([self._target(positive, negative)], topn, scope)[0]

    def neighbors(
        self,
        queries: Iterable[Query],
        topn: int = 10,
        only: Only | None = None,
        *,
        exact: bool = False,
        distinct: bool = False,
        min_count: int | None = None,
        among: Iterable[str] | None = None,
        restrict_vocab: int | None = None,
    ) -> list[Matches]:
        """Return `most_similar` for each query, several times faster than one by one."""
        if isinstance(queries, str):
            raise BigloveError("neighbors takes a list of queries. For one, use most_similar.")
        scope = self._scope(only, exact, distinct, min_count, among, restrict_vocab)
        return self._search([self._target(query, ()) for query in queries], topn, scope)

    def analogy(
        self, a: str, b: str, c: str, topn: int = 10, only: Only | None = None, **options: Any
    ) -> Matches:
        """`a` is to `b` as `c` is to what? It takes the `options` of `most_similar`."""
        return self.most_similar([b, c], [a], topn, only, **options)

    def expand(
        self,
        seeds: str | Iterable[str],
        reject: str | Iterable[str] = (),
        topn: int = 50,
        only: Only | None = None,
        *,
        min_count: int | None = None,
    ) -> Matches:
        """Return the terms that belong with `seeds` and not with `reject`, each in one form.

        A score is for ranking, and is not a cosine. Terms with no vector are left out, with a note.
        """
        count, scope = checked_count(topn), self._scope(only, min_count=min_count)
        wanted, unwanted = (
            [t] if isinstance(t, str) else [*checked_texts(t)] for t in (seeds, reject)
        )
        found = word_lists.expand(self, self.embedding, self.search, wanted, unwanted, count, scope)
        return [*islice(found, count)]

    def forms(self, text: str) -> list[str]:
        """Return the stored forms of a word or phrase, itself included, most frequent first."""
        return word_lists.forms(self, self.search, text)

    def _scope(
        self,
        only: Only | None,
        exact: bool = False,
        distinct: bool = False,
        min_count: int | None = None,
        among: Iterable[str] | None = None,
        restrict_vocab: int | None = None,
    ) -> Scope:
        if min_count and not self.counts.any():
            raise BigloveError("--min-count needs counts, and these vectors came without any")
        least = checked_count(min_count, "the least count") if min_count else 0
        stop = checked_count(restrict_vocab, "restrict_vocab") if restrict_vocab else None
        rows = None if among is None else self._rows_of(among)
        return Scope(only, exact, distinct, least, rows, stop)

    def _rows_of(self, texts: Iterable[str]) -> Rows:
        """Return the rows that `texts` name, in the model's order, with a note of the others."""
        rows = {text: self.embedding.rows_of(text) for text in checked_texts(texts)}
        missing = [text for text, own in rows.items() if not own]
        note_missing(missing, len(rows), "stored key")
        return np.unique([row for own in rows.values() for row in own])

    def _search(self, targets: list[Target], topn: int, scope: Scope) -> list[Matches]:
        found = self.search.nearest(targets, checked_count(topn), scope)
        keys_at = self.lookup.keys_at
        return [[*zip(keys_at(near), near.values(), strict=True)] for near in map(dict, found)]

    def _target(self, positive: Queries, negative: Queries) -> Target:
        terms, asked = [], []
        for sign, queries in ((1.0, positive), (-1.0, negative)):
            if not isinstance(queries, Iterable):
                raise BigloveError(
                    f"positive and negative take a query or a list, not {queries!r}. "
                    "To say how many neighbours you want, pass topn= by name."
                )
            is_column = getattr(queries, "ndim", 0) == 1
            is_vector = is_column and not isinstance(next(iter(queries), None), str)
            for entry in [queries] if is_vector or isinstance(queries, str) else queries:
                is_weighted = (
                    isinstance(entry, tuple) and len(entry) == 2 and not isinstance(entry[0], Real)
                )
                # As in gensim, a weight has its own sign, whichever list it is in.
                query, weight = cast(Any, entry if is_weighted else (entry, sign))
                if isinstance(query, str):
                    vector, rows = self.embedding.query(query)
                    query = unit(vector)
                    asked.append(rows)
                with explained(
                    "a query must be a text, a vector or either with a weight",
                    ValueError,
                    TypeError,
                ):
                    terms.append(np.float32(weight) * np.asarray(query, np.float32))
                if terms[-1].shape != (self.dim,) or not np.isfinite(terms[-1]).all():
                    raise BigloveError(f"a query must be a text or {self.dim} finite numbers")
        if not terms:
            raise BigloveError("most_similar needs a positive or a negative query")
        return Target(unit(np.sum(terms, axis=0)), asked)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        write_folder(folder, overwrite, *self.to_saved())

    def export(
        self,
        file: str | os.PathLike[str],
        format: ExportFormat | None = None,
        overwrite: bool = False,
        *,
        top: int | None = None,
        half: bool = False,
    ) -> int:
        """Write the vectors, by default in the format that `file` names, and return how many.

        `top` keeps only the most frequent keys, and `half` rounds to 16-bit floats.
        """
        from biglove.vectors.exporting import export  # Brings in Arrow.

        top = None if top is None else checked_count(top, "--top")
        return export(self, file, format, overwrite, top, half)

    def to_gensim(self) -> Any:
        """Return the stored vectors as `KeyedVectors`, with phrases joined by `_`."""
        from biglove.formats.export import to_gensim

        return to_gensim(self.keys, self.vectors, self.counts)


def check_model(model: object, job: str, needs_words: bool = False) -> None:
    if not isinstance(model, Vectors):
        raise BigloveError(
            f"{job} needs a model, as biglove.load gives, not {type(model).__name__}"
        )
    if needs_words and not model.words:
        raise BigloveError(f"{job} needs a model with word vectors, and this has only bigrams")


def load(
    model: str | os.PathLike[str],
    vocab: str | os.PathLike[str] | None = None,
    *,
    limit: int | None = None,
    keys: Iterable[str] | None = None,
) -> Vectors:
    """Open a model folder, whose vectors are mapped, or read another tool's vectors.

    `limit` keeps to the first so many keys, and `keys` to those named. `vocab` names the
    vocabulary of a Stanford `.bin`, if that is not the `vocab.txt` beside it.
    """
    selection = Selection(
        None if limit is None else checked_count(limit, "limit"),
        None if keys is None else checked_texts(keys),
    )
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 (never raises)
    is_static_model = not os.path.lexists(folder / MANIFEST) and find_tensors(folder)
    if is_static_model or not (os.fspath(model) and os.path.isdir(folder)):  # noqa: PTH112
        from biglove.formats.detection import read_vectors  # Brings in Arrow.

        return _imported(read_vectors(os.fspath(model), vocab, selection))
    description, data = read_migrated(model)
    if "classifier" in description:
        raise BigloveError(f"{model}: is a classifier, not a model. Use biglove predict.")
    with explained(f"{model}: the model is damaged", ValueError, TypeError, KeyError):
        whole = Vectors.from_saved(description, data)
    if selection.is_all:
        return whole
    rows = selection.places(whole.keys)
    selection.finish(os.fspath(model))
    return whole.subset(np.array(rows))


def _imported(file: VectorFile) -> Vectors:
    words, bigrams = len(file.keys), 0
    if file.key_kinds is not None:
        words, bigrams = np.bincount(file.key_kinds, minlength=2)[:2].tolist()
    return Vectors(
        file.keys[:words],
        file.vectors,
        file.keys[words:],
        np.zeros(len(file.keys), np.int64) if file.counts is None else file.counts,
        kind="overlapping bigrams" if file.has_overlapping_bigrams else "imported",
        bigram_count=bigrams,
        ngrams=file.ngrams,
        static_model=file.static_model,
    )


def _html_row(tag: str, cells: Sequence[str]) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"
