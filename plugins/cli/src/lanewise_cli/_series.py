"""Many pictures, or a folder of them, for one input: the model runs once for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import lanewise as lw
from lanewise.plugin import TensorInfo
from lanewise_cli._inputs import File, name_and_path


class Series(NamedTuple):
    name: str | None
    """Of the input that takes each file in turn, if the command line gave it."""
    paths: list[Path]
    before: list[File]
    """The other inputs' files, which every run gets, in their order on the command line."""
    after: list[File]

    def files_with(self, path: Path) -> list[File]:
        return [*self.before, File(self.name, path), *self.after]


def find(words: Sequence[str], inputs: Sequence[TensorInfo]) -> Series | None:
    """None if the words make a single run."""
    infos = {info.name: info for info in inputs}
    files = [name_and_path(word, infos) for word in words]
    named, unnamed = [it for it in files if it.name is not None], [it for it in files if it.name is None]
    if len(unnamed) > 1 and len(infos) - len(named) == 1:
        return Series(None, [path for file in unnamed for path in _contents(file.path)], named, [])
    folders = [index for index, file in enumerate(files) if file.path.is_dir()]
    if len(folders) > 1:
        raise lw.InputError("only one input can take a folder; give each of the others one file")
    if not folders:
        return None
    (at,) = folders
    return Series(files[at].name, _contents(files[at].path), files[:at], files[at + 1 :])


def _contents(path: Path) -> list[Path]:
    """A file itself, or a folder's pictures and arrays. Hidden files, as macOS leaves, are neither."""
    if not path.is_dir():
        return [path]
    from lanewise_cli._drawing import picture_format  # Pillow takes 20 ms to import.

    def is_input(file: Path) -> bool:
        suffix = file.suffix.lower()
        return file.is_file() and (suffix in (".npy", ".npz") or picture_format(suffix) is not None)

    found = sorted(file for file in path.iterdir() if not file.name.startswith(".") and is_input(file))
    if not found:
        raise lw.InputError(f"the folder {str(path)!r} has no pictures, .npy files or .npz files")
    return found


def output_paths(given: Path, paths: Sequence[Path]) -> Mapping[Path, Path]:
    """Where each file's results go. `given` is a folder, or a name to which each file's own is added."""
    is_folder = given.is_dir() or not given.suffix
    targets, counts = {}, Counter[str]()
    taken = {path.stem.casefold() for path in paths}  # Some file systems ignore letter case.
    for path in dict.fromkeys(paths):
        stem = path.stem
        counts[key := stem.casefold()] += 1
        while counts[key] > 1 and stem.casefold() in taken:
            stem += f"-{counts[key]}"
        taken.add(stem.casefold())
        targets[path] = given / f"{stem}.npz" if is_folder else given.with_stem(f"{given.stem}-{stem}")
    return targets
