"""The folder that a run saves its model in, checked before any work starts."""

import os
import shutil
from collections.abc import Callable
from typing import Any

from biglove.errors import BigloveError, explained
from biglove.reporting import log
from biglove.runtime.atomic import DRAFTS, sole_writer
from biglove.settings import Settings
from biglove.training.checkpoint import FOLDER, check_settings, has_checkpoint
from biglove.vectors.model import Vectors, load
from biglove.vectors.storage import MANIFEST, check_destination, is_data_file


class Output:
    def __init__(
        self, name: str | os.PathLike[str] | None, overwrite: bool, settings: Settings
    ) -> None:
        self.folder = folder = None if name is None else check_destination(name, overwrite=True)
        self._may_replace = overwrite or settings.resume
        self._finished: Vectors | None = None
        if folder is None:
            if settings.resume:
                raise BigloveError("resume needs the output folder of the run to go on with")
        elif has_checkpoint(folder) and settings.resume:
            check_settings(folder, settings)
        elif has_checkpoint(folder) and not overwrite:
            raise BigloveError(
                f"{folder}: holds the checkpoint of an unfinished run. Use --resume to go on "
                "with it, or --overwrite to start again."
            )
        elif settings.resume and not overwrite and (folder / MANIFEST).exists():
            self._finished = load(folder)
        else:
            # A run that is killed while saving leaves only these.
            own = (
                p.name == FOLDER or p.match(DRAFTS) or is_data_file(p.name)
                for p in folder.glob("*")
            )
            check_destination(folder, overwrite or (settings.resume and all(own)))
            if settings.resume:
                log.warning(f"{folder}: holds no checkpoint, so this run starts from the beginning")

    def finished(self, record_of_run: Callable[[], dict[str, Any]]) -> Vectors | None:
        """Return the model, if the run to resume was stopped only after it had saved it."""
        if (model := self._finished) is None:
            return None
        record = record_of_run()
        saved, given = model.settings | model.training, {**record["settings"], **record["training"]}
        if any(v is not None and saved.get(k) != v for k, v in given.items()):
            raise BigloveError(
                f"{self.folder}: holds no checkpoint, but a model of another corpus or other "
                "settings, or from other --init vectors. Use --overwrite or another name."
            )
        log.warning(f"{self.folder}: this run had already finished")
        return model

    def save(self, vectors: Vectors) -> None:
        """Save the model, and only then remove what led up to it."""
        if self.folder is None:
            return
        with sole_writer(self.folder):
            if vectors is not self._finished:
                # Another run may have saved a model here in the meantime.
                taken = not self._may_replace and (self.folder / MANIFEST).exists()
                vectors.save(self.folder, overwrite=not taken)
            with explained(f"{self.folder}: cannot remove the checkpoint", OSError):
                if (self.folder / FOLDER).exists():
                    (self.folder / FOLDER / MANIFEST).unlink(missing_ok=True)
                    shutil.rmtree(self.folder / FOLDER)
