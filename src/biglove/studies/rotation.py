"""Turning one model into another's space."""

from dataclasses import replace
from typing import Any

import numpy as np

from biglove.errors import BigloveError
from biglove.reporting import log
from biglove.runtime.arrays import Floats, unit
from biglove.runtime.threads import serial_blas
from biglove.vectors.alignment import MOST_ANCHORS, procrustes, shared_rows
from biglove.vectors.model import Vectors, check_model

_POOR_FIT = 0.3


def align(model: Vectors, reference: Vectors) -> Vectors:
    """Rotate `model` to lie as near to `reference` as it can. Its own cosines stay as they are.

    The result's `training["alignment"]` has the number of anchors, and their mean cosine.
    """
    for given in (model, reference):
        check_model(given, "align")
    model, reference = model.without_rarity(), reference.without_rarity()
    if model.dim != reference.dim:
        raise BigloveError(
            f"the model has {model.dim} dimensions and the reference {reference.dim}. "
            "Only models of one size can be aligned."
        )
    own, other = (rows[:MOST_ANCHORS] for rows in shared_rows(model, reference))
    if len(own) < model.dim:
        raise BigloveError(
            f"the models share {len(own):,} keys, too few to align {model.dim} dimensions"
        )
    sources, targets = unit(model.vectors[own]), unit(reference.vectors[other])
    if not (np.isfinite(sources).all() and np.isfinite(targets).all()):
        raise BigloveError("a model is damaged: it holds vectors that are not finite")
    with serial_blas():
        rotation = procrustes(sources, targets)
        fit = {"anchors": len(own), "cosine": float(np.vecdot(sources @ rotation, targets).mean())}
        if fit["cosine"] < _POOR_FIT:
            log.warning(f"the models hardly agree: shared keys' mean cosine is {fit['cosine']:.2f}")
        training = model.training | {"alignment": fit}
        return replace(model, **_rotated(model, rotation), training=training)


def _rotated(model: Vectors, rotation: Floats) -> dict[str, Any]:
    """What gives vectors to out-of-vocabulary words and to texts must be rotated too."""
    parts: dict[str, Any] = {"vectors": model.vectors @ rotation}
    if morphology := model.morphology:
        offsets = (morphology.offsets @ rotation).astype(np.float16)
        parts["morphology"] = replace(morphology, offsets=offsets)
    if space := model.text_space:
        parts["text_space"] = space._replace(mapping=rotation.T @ space.mapping @ rotation)
    if ngrams := model.ngrams:
        vectors = (ngrams.vectors @ rotation).astype(ngrams.vectors.dtype, copy=False)
        parts["ngrams"] = replace(ngrams, vectors=vectors)
    if static := model.static_model:
        parts["static_model"] = replace(static, vectors=static.vectors @ rotation)
    return parts
