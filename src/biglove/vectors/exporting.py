"""Turning a model into what each format holds. `biglove.formats` does the writing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError, explained
from biglove.formats.export import projector_files, write_file
from biglove.formats.model2vec import StaticModel, static_model_files
from biglove.formats.selection import VectorFile
from biglove.readers.files import Name, suffix_of
from biglove.reporting import log
from biglove.runtime.arrays import Floats, weighted_sums
from biglove.settings import check_choice
from biglove.vectors.embedding import Embedding
from biglove.vectors.model_data import ModelData
from biglove.vectors.neighbors import Search
from biglove.vectors.options import ExportFormat
from biglove.vectors.storage import MANIFEST, check_destination, write_folder, writing_folder

_BY_SUFFIX: dict[str, ExportFormat] = {
    "": "glove",
    ".txt": "glove",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".parquet": "parquet",
    ".csv": "csv",
    ".npy": "npy",
}


def export(
    model: ModelData,
    file: Name,
    format: ExportFormat | None,
    overwrite: bool,
    top: int | None,
    half: bool,
) -> int:
    """Write the model, and return the number of vectors written."""
    if (format := format or _BY_SUFFIX.get(suffix_of(file))) is None:
        known = ", ".join(filter(None, _BY_SUFFIX))
        raise BigloveError(f"{file}: no format has this extension. Use {known}, or --format.")
    check_choice("format", format, ExportFormat)
    # A cut must not rename a phrase, since `tokenize` spells it as the whole model does.
    all_words = model.words
    if top is not None:
        model = _most_frequent(model, top)

    def narrowed(vectors: NDArray[Any]) -> NDArray[Any]:
        return _halved(vectors) if half else vectors

    if format == "biglove":
        if top is not None and model.ngrams:
            model = replace(model, ngrams=model.ngrams.most_used(model.words, top))
        description, data = model.to_saved()
        data |= {role: narrowed(data[role]) for role in data if role.endswith("vectors")}
        write_folder(file, overwrite, description, data)
        return len(model)
    with explained(f"{file}: cannot write", OSError):
        if format == "model2vec":
            folder = _folder_of_its_own(file, overwrite)
            static = model.static_model or _as_static_model(model)
            static = replace(static, vectors=narrowed(static.vectors))
            _write_files(folder, static_model_files(static))
            return len(static.vectors)
        if format == "projector":
            # It shows neighbours, so it gets only the keys that we would list.
            folder, rows = _folder_of_its_own(file, overwrite), Search(model).rows()
            keys = model.lookup.keys_at(rows.tolist())
            _write_files(folder, projector_files(keys, narrowed(model.vectors[rows])))
            return len(rows)
        sizes = len(model.words), len(model.bigrams), len(model.phrases) - len(model.bigrams)
        contents = VectorFile(
            model.keys,
            narrowed(model.vectors),
            model.counts,
            key_kinds=np.repeat(np.arange(3), sizes),
            has_overlapping_bigrams=model.kind == "overlapping bigrams",
        )
        write_file(contents, file, format, overwrite, all_words)
    return len(model)


def _most_frequent(model: ModelData, count: int) -> ModelData:
    """Phrases that are not good enough to be listed come last, however frequent they are."""
    if count >= len(model):
        return model
    is_unlisted = np.zeros(len(model), np.bool_)
    if model.termhood is not None:
        is_unlisted[len(model.words) :] = model.termhood <= 0
    if model.static_model:
        log.warning("the tokenizer needs all its tokens, so a model that is cut has only words")
        model = replace(model, static_model=None)
    return model.subset(np.sort(np.lexsort((-model.counts, is_unlisted))[:count]))


def _halved(array: NDArray[Any]) -> NDArray[np.float16]:
    with np.errstate(over="ignore"):
        half = array.astype(np.float16, copy=False)
    if np.isinf(half).any():
        raise BigloveError("--half holds numbers up to 65,504, and these vectors have larger ones")
    return half


def _folder_of_its_own(name: Name, overwrite: bool) -> Path:
    folder = check_destination(name, overwrite)
    if (folder / MANIFEST).exists():
        raise BigloveError(f"{folder}: holds a biglove model. Give the export a folder of its own.")
    return folder


def _write_files(folder: Path, contents: Mapping[str, Iterable[bytes | memoryview]]) -> None:
    with writing_folder(folder, *contents) as files:
        for file, blocks in zip(files, contents.values(), strict=True):
            file.writelines(blocks)


def _as_static_model(model: ModelData) -> StaticModel:
    # This compiles the tokenizer's rules.
    from biglove.formats.model2vec_tokenizer import build_static_model

    if model.kind == "overlapping bigrams":
        raise BigloveError("model2vec needs words, and this model has only overlapping bigrams")
    tokens = [*map(model.lookup.tokens_of, range(len(model)))]
    tokenizer = None if model.kind == "imported" else model.lookup.tokenizer
    return build_static_model(tokens, _summands(model, tokens), model.shares, tokenizer)


def _summands(model: ModelData, tokens: list[list[str]]) -> Floats:
    """What each key adds to a text's vector. A phrase stands for the keys inside it too."""
    weights = Embedding(model).weights("whitened" if model.text_space else "frequency")
    summands = model.vectors * weights[:-1, None]
    if model.text_space:
        summands = summands @ model.text_space.mapping
    rows = [row for row, own in enumerate(tokens) if len(own) > 1]
    if model.kind == "imported":
        texts = [" ".join(tokens[row]) for row in rows]
    else:
        texts = model.lookup.keys_at(rows)
    size, owners, ids, _ = model.lookup.read(texts)
    stored = ids < len(model)
    ones = np.ones(stored.sum())
    summands[rows] = weighted_sums(summands, owners[stored], ids[stored], ones, size)
    return summands
