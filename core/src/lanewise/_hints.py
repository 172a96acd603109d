"""Guesses what was meant by a backend's name that is unknown, or by a function that is nearly a hook."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from lanewise._api.hookspecs import BackendInfo

# The least shares of letters that must match. Three letters, such as "npu" and "cpu", never make a near miss.
_NEAR_BACKEND = 0.7
_NEAR_HOOK = 0.8


def advice_for_backend(wanted: str, installed: Sequence[BackendInfo]) -> str:
    """`wanted` is in lower case."""
    ids_by_word: dict[str, list[str]] = {}
    for info in installed:
        words = (info.id, *info.aliases, *(getattr(info, "suggested_for", None) or ()))
        for word in set(map(str.lower, words)):
            ids_by_word.setdefault(word, []).append(info.id)
    if near := get_close_matches(_stem(wanted), ids_by_word, 1, _NEAR_BACKEND):
        return f"Did you mean {' or '.join(map(repr, ids_by_word[near[0]]))}?"
    return f"A backend is a package of its own, usually called lanewise-{_stem(wanted)}"


def _stem(name: str) -> str:
    """Without a package's prefix, a device's number as in "gpu:0", or ONNX Runtime's suffix."""
    name = name.strip().removeprefix("lanewise-").removeprefix("lanewise_")
    return name.partition(":")[0].removesuffix("executionprovider")


def describe_unknown_hook(name: str, hooks: Collection[str]) -> str:
    near = _nearest_hook(name, hooks)
    return f"it has the unknown hook {name!r}" + (f"; did you mean {near!r}?" if near else "")


def hooks_meant_by(
    functions: Sequence[str], hooks: Collection[str], marked: Collection[str]
) -> dict[str, str]:
    """For each function that is named like a hook which the plugin lacks, that hook."""
    nearest = {function: _nearest_hook(function, hooks) for function in functions}
    return {function: hook for function, hook in nearest.items() if hook and hook not in marked}


def describe_unmarked_hooks(meant: Mapping[str, str]) -> str:
    listed = (name if name == hook else f"{name} (did you mean {hook}?)" for name, hook in meant.items())
    return f"@hookimpl, from lanewise.plugin, is missing on {', '.join(listed)}"


def _nearest_hook(name: str, hooks: Collection[str]) -> str | None:
    """Their common prefix would make all names look alike, so it is left out."""
    by_ending = {hook.removeprefix("lanewise_"): hook for hook in hooks}
    endings = (name.removeprefix("lanewise_"), name.partition("_")[2])  # The prefix may be what is misspelt.
    near = [match for it in endings for match in get_close_matches(it, by_ending, 1, _NEAR_HOOK)]
    return by_ending[near[0]] if near else None
