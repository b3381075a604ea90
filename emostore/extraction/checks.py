"""What an extraction checks before any model runs: that the disk has room, and that new vectors will fit the old."""

from collections.abc import Collection
from pathlib import Path

from emostore.errors import StoreError
from emostore.extraction.alignment import Aligner
from emostore.extraction.jobs import Job
from emostore.extraction.sources import ModelSource
from emostore.extraction.staging import staged_bytes
from emostore.progress import Progress
from emostore.selection.study import Study
from emostore.store import sizes
from emostore.store.reader import Store


def require_space(root: Path, jobs: Collection[Job], packed: bool, progress: Progress) -> None:
    """Say what each job adds, and refuse if the disk lacks the room.

    New vectors are written beside the old ones and beside their parts. A `packed` store then needs a copy.
    """
    for job in jobs:
        gain = sizes.readable(job.gained_size())
        progress.status(f"{job.name}: {len(job.texts):,} texts to run, for {gain} of new vectors.")
    written = sum(job.written_size() - staged_bytes(job.folder) for job in jobs)
    # The stored models' parts wait for each other, and a new model's are published alone.
    beside = max(sum(job.staged_size() for job in jobs if job.intact), *(job.staged_size() for job in jobs))
    if packed:
        held = sum(path.stat().st_size for path in root.glob("models/**/*") if path.is_file())
        beside = max(beside, held + written)
    sizes.require_space(root, written + beside, "This extraction, with its staging area,")


def require_same_pooling(store: Store, study: Study, source: ModelSource) -> None:
    """Release 0.1.0 averaged a bare word marker into a word. Its new uses would stand apart from the old."""
    if "emostore" in store.model(source.name).provenance.libraries:
        return
    old = store.occurrences
    texts = study.corpus.sentences["text"].to_numpy(object)
    gains_uses = study.occurrences["word"].value_counts().sub(old["word"].value_counts()) > 0
    aligner = Aligner(source.tokenizer)
    for use in old[old["word"].map(gains_uses)].itertuples():
        if aligner.has_bare_marker(texts[use.sentence], use.start, use.end):
            raise StoreError(
                f"{source.name}'s vectors of {use.word!r} were made by emostore 0.1.0, which averaged the "
                "tokenizer's word marker into them, so new uses would not be comparable. Extract to a new store."
            )
