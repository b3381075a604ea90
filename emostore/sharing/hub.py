"""Publish a store on the Hugging Face Hub: in one commit, with a data card, and privately unless the user says not."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from emostore.errors import EmostoreError, InputError, StoreError
from emostore.errors.masking import masked
from emostore.progress import Progress
from emostore.sharing import terms
from emostore.sharing.copies import already_made, build
from emostore.sharing.draft import Draft
from emostore.store import sizes
from emostore.store.locations import HubPath, form_of, hub_endpoint
from emostore.store.manifest import Manifest
from emostore.store.reader import Store

_CARD = "README.md"
_LOGIN = "Set HF_TOKEN to a token that may write there, or run `hf auth login`."


def publish(draft: Draft, url: str, place: HubPath, public: bool, progress: Progress) -> Store:
    """Write a draft at `place`, making its repository if need be, and return the store there."""
    if place.kind != "dataset":
        raise InputError(f"A store is published as a dataset. Name hf://datasets/{place.repository}/store.zip.")
    planned = draft.encoded()[0]
    if public:
        _require_publishable(planned, url, asked=True)
    if not (token := get_token()):
        raise StoreError(f"Writing to {url} needs a login. {_LOGIN}")
    api = HfApi(endpoint=hub_endpoint(), token=token)
    with _explained(url):
        try:
            found = api.dataset_info(place.repository, revision=place.revision, timeout=60)
        except RepositoryNotFoundError:
            found = None
    if found and not found.private:
        _require_publishable(planned, url, asked=public)
    elif found and public:
        progress.note(f"{place.repository} is private, and stays so. Its settings page can make all of it public.")
    elif not found and place.revision != "main":
        raise InputError(f"{place.repository} does not exist, so it has no branch {place.revision}. Leave that out.")

    names = {each.rfilename for each in found.siblings or []} if found else set()
    others = names - {_CARD, ".gitattributes"}  # with only these, the top level is still free
    if place.path in names or any(PurePosixPath(name).is_relative_to(place.path) for name in others):
        return already_made(draft, url, progress)

    with tempfile.TemporaryDirectory(prefix="emostore-") as scratch:
        path = Path(scratch) / "store"
        sizes.require_space(path, draft.size(), "Preparing the upload, in TMPDIR,")
        manifest = build(draft, path, form_of(url), url, progress)
        files: dict[str, Path | bytes] = {
            Path(place.path, each.relative_to(path)).as_posix(): each
            for each in sorted([path, *path.rglob("*")])
            if each.is_file()
        }
        card = _CARD if _CARD not in names else f"{place.path or 'store'}.md"
        if card not in names:
            files[card] = _data_card(manifest, url).encode()
        progress.start(f"Uploading {url}")
        with _explained(url):
            if not found:  # it fails if someone has made the repository meanwhile, perhaps as a public one
                api.create_repo(place.repository, repo_type="dataset", private=not public)
                progress.status(f"Made the {'public' if public else 'private'} repository {place.repository}.")
            api.create_commit(
                place.repository,
                [CommitOperationAdd(name, content) for name, content in files.items()],
                commit_message=f"Add {place.path or 'the store'}",
                repo_type="dataset",
                revision=place.revision,
                parent_commit=found.sha if found else None,
            )
    store = Store(url)  # the Hub has checked each file's hash
    if store.manifest != manifest:
        raise StoreError(f"{url} does not hold what was uploaded. Look at the repository's latest commits.")
    return store


def _require_publishable(manifest: Manifest, url: str, asked: bool) -> None:
    if found := terms.restricted(manifest):
        raise StoreError(
            f"{url} would be public, and the store holds {found}, which may not be redistributed.\n"
            f"{terms.remedy(manifest)} Or name a private repository."
        )
    if not asked and (found := terms.of_unknown_terms(manifest)):
        raise StoreError(
            f"{url} is in a public repository, and the store holds {found}, whose terms are not stated.\n"
            "Add --public if everyone may read them. Otherwise export with --no-text, or name a private repository."
        )


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except EmostoreError:
        raise
    except Exception as error:  # the Hub's library passes on the errors of its HTTP and storage clients
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            raise StoreError(f"The Hub denies writing to {url} ({status}). {_LOGIN}") from None
        cause = masked(" ".join(str(getattr(error, "server_message", None) or error).split())) or type(error).__name__
        raise StoreError(
            f"{url} could not be written: {cause[:300].rstrip('.')}.\n"
            "Repeat the command. Large files that have arrived are not sent again."
        ) from None


def _data_card(manifest: Manifest, url: str) -> str:
    """Return the Markdown page that says what a store holds, on what terms, and how to open it."""
    counts = [manifest.length(table) for table in ("occurrences", "words", "sentences")]
    models = [
        f"| {_plain(record.name)} | {', '.join(map(str, record.layers))} | {record.dim} |" for record in manifest.models
    ]
    return "\n".join(
        [
            "---\nlicense: other\nviewer: false\ntags:\n- emostore\n- emotion\n- embeddings\n---\n",
            f"# Vectors of words in {_plain(manifest.corpus.name)}\n",
            "This is an emostore store. It holds transformer vectors for {:,} uses of {:,} words, from a corpus of "
            "{:,} texts, and for the texts in which they occur.\n".format(*counts),
            "| Model | Layers | Dimensions |\n| --- | --- | --- |",
            *models,
            "\n## How to open it\n",
            "With emostore installed, only the bytes that you ask for are downloaded, and each read is checked.\n",
            f"```python\nimport emostore\n\nstore = emostore.open({url!r})\nprint(store.words)",
            'vectors = store.select(word=store.words["word"][0]).vectors(store.models[0], layer=-1)\n```\n',
            f"For a copy of your own: `emostore export {shlex.quote(url)} store.zarr`\n",
            "## Terms of use\n",
            *(f"- {_plain(line)}" for line in terms.terms(manifest)),
            "\nVectors reveal much of the text that they were computed from, even where that text is left out.\n",
        ]
    )


def _plain(text: str) -> str:
    """Keep a name from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&#!~$])", r"\\\1", " ".join(text.split()))
