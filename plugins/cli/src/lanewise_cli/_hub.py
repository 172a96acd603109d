"""Fetches `hf://owner/repo[@revision]/file`, and the files that it names, into the Hugging Face cache."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import lanewise as lw
from lanewise.plugin import Fetcher, hookimpl

LANEWISE_API = 1

_ADDRESS = r"(?i:hf)://([^/@]+/[^/@]+)(?:@(refs/pr/\d+|[^/]+))?/(.*[^/])"


@hookimpl
def lanewise_importers() -> list[Fetcher]:
    return [Fetcher("hf", fetch, fetch_beside)]


def fetch(url: str) -> Path:
    return _download(url, *_parse(url))


def fetch_beside(url: str, model: Path, location: str) -> None:
    """Takes the model's own commit, since its branch may have moved on."""
    repository, _, file = _parse(url)
    snapshot = model.parents[len(file.parts) - 1]  # The cache names it after the commit.
    _download(url, repository, snapshot.name, file.parent / location)


def _parse(url: str) -> tuple[str, str | None, PurePosixPath]:
    parts = re.fullmatch(_ADDRESS, url)
    if parts is None or ".." in parts[3].split("/"):
        raise lw.ModelError(f"{url!r} should look like hf://owner/repo/file or hf://owner/repo@revision/file")
    repository, revision, file = parts.groups()
    return repository, revision and unquote(revision), PurePosixPath(file.lstrip("/"))


def _download(url: str, repository: str, revision: str | None, file: PurePosixPath) -> Path:
    # Every process that loads plugins imports this module, and few of them download.
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    name = str(file)
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The client lets its HTTP library's own errors through.
        # The local kind means that the hub was out of reach, and the file not in the cache.
        if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
            cause = f"{repository} has no file called {name!r}"
            raise lw.ModelError(f"could not download {url!r}: {cause}") from error
        cause = " ".join(str(error).split())
        raise lw.ModelError(f"could not download {name!r} for {url!r}: {cause}") from error
