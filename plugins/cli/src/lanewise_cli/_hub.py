"""Fetches `hf://owner/repo[@revision]/file` into the Hugging Face cache."""

import glob
import re
from pathlib import Path
from urllib.parse import unquote

import lanewise as lw
from lanewise.plugin import Fetcher, hookimpl

LANEWISE_API = 1

_ADDRESS = r"(?i:hf)://([^/@]+/[^/@]+)(?:@(refs/pr/\d+|[^/]+))?/(.*[^/])"


@hookimpl
def lanewise_importers() -> list[Fetcher]:
    return [Fetcher("hf", fetch)]


def fetch(url: str) -> Path:
    parts = re.fullmatch(_ADDRESS, url)
    if parts is None or ".." in parts[3].split("/"):
        raise lw.ModelError(f"{url!r} should look like hf://owner/repo/file or hf://owner/repo@revision/file")
    repository, revision, file = parts.groups()

    from huggingface_hub import snapshot_download

    # Exporters keep a large model's weights beside it, under one of these names.
    patterns = [glob.escape(file) + suffix for suffix in ("", "_data*", ".data*")]
    try:
        folder = snapshot_download(
            repository, revision=revision and unquote(revision), allow_patterns=patterns
        )
    except Exception as error:  # The client lets its HTTP library's own errors through.
        cause = " ".join(str(error).split())
        raise lw.ModelError(f"could not download {url!r}: {cause}") from error
    path = Path(folder, file)
    if not path.is_file():
        raise lw.ModelError(f"could not download {url!r}: {repository} has no file called {file!r}")
    return path
