"""Judging lists of neighbours against WordNet 3.0's database files (Debian: wordnet-base)."""

from collections import defaultdict
from functools import cache

from harness import plain

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# For an inflected ending, what may stand for it in the lemma.
LEMMA_ENDINGS = {"'s": [""], "s": [""], "es": [""], "ies": ["y"], "ed": ["", "e"], "ing": ["", "e"]}
LEMMA_ENDINGS |= {"er": [""], "est": [""], "men": ["man"]}
BANDS = {
    "frequent": slice(300, 5000),
    "middling": slice(5000, 20_000),
    "rare": slice(20_000, 60_000),
}
QUERIES = 800


class WordNet:
    def __init__(self, folder):
        self.senses, self.lemmas = defaultdict(set), defaultdict(set)
        # By the first character of a pointer's symbol: "@" leads to parents and "~" to children.
        self.pointers = defaultdict(list)
        for letter, part in PARTS.items():
            for line in (folder / f"data.{part}").read_text("latin-1").splitlines():
                if not line.startswith(" "):
                    self._add(letter, iter(line.split()))
            for form, *lemmas in map(str.split, (folder / f"{part}.exc").read_text().splitlines()):
                self.lemmas[form].update(lemmas)
        self.synsets = cache(self._synsets)
        self.spellings = defaultdict(list)
        for term in self.senses:
            self.spellings[plain(term)].append(term)

    def _add(self, letter, fields):
        synset, _, _ = (letter, next(fields)), next(fields), next(fields)
        for _ in range(int(next(fields), 16)):
            lemma, _ = next(fields), next(fields)
            self.senses[lemma.partition("(")[0].lower().replace("_", " ")].add(synset)
        for _ in range(int(next(fields))):
            symbol, offset, part, _ = (next(fields) for _ in range(4))
            self.pointers[synset].append((symbol[0], ("a" if part == "s" else part, offset)))

    def _synsets(self, word):
        forms = [word, *self.lemmas.get(word, ())]
        for ending, others in LEMMA_ENDINGS.items():
            forms += [
                word.removesuffix(ending) + other for other in others if word.endswith(ending)
            ]
        return set().union(*(self.senses.get(form, ()) for form in forms))

    def synsets_of_term(self, term):
        """Punctuation is ignored, or a tool that writes "x-ray" as "x_ray" would get no credit."""
        return set().union(*map(self.synsets, {term, plain(term), *self.spellings[plain(term)]}))

    def _follow(self, synsets, wanted=None):
        return {to for s in synsets for symbol, to in self.pointers[s] if wanted in (None, symbol)}

    def relatives(self, synsets):
        """The same senses, those with the same parent, and those one pointer away."""
        return synsets | self._follow(synsets) | self._follow(self._follow(synsets, "@"), "~")

    def judge(self, lists):
        """Per 100 entries, relatives that are spelled differently and look-alikes that are not kin.

        A look-alike shares four letters in a row.
        """
        found = stray = 0
        for query, entries in lists.items():
            related = self.relatives(self.synsets(query))
            runs = [query[start : start + 4] for start in range(max(len(query) - 3, 1))]
            for entry in entries:
                is_kin = not related.isdisjoint(self.synsets(entry))
                looks_alike = any(run in entry for run in runs)
                found, stray = found + (is_kin > looks_alike), stray + (looks_alike > is_kin)
        entries = sum(map(len, lists.values()))
        return 100 * found / entries, 100 * stray / entries

    def list_quality(self, vectors):
        """Judge the ten nearest words, by plain cosine, of queries from each band of frequency."""
        scores = {}
        for band, ranks in BANDS.items():
            words = [
                w for w in vectors.words[ranks] if len(w) > 2 and w.isalpha() and w in self.senses
            ]
            if queries := words[:: max(len(words) // QUERIES, 1)][:QUERIES]:
                lists = vectors.neighbors(queries, only="words", exact=True)
                scores[band] = self.judge(dict(zip(queries, map(dict, lists), strict=True)))
        return {
            name: ", ".join(f"{band[side]:.1f}" for band in scores.values())
            for side, name in enumerate(("found", "stray"))
        }

    def long_nouns(self):
        """Noun terms of three or more tokens."""
        terms = (term for term, senses in self.senses.items() if any(s[0] == "n" for s in senses))
        return [term for term in terms if len(term.replace("-", " ").split()) > 2]
