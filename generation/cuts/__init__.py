"""The strategies that sample from only some of the words: a file and a line for each."""

from pkgutil import resolve_name

from generation.cuts.base import Cut

_CLASSES = {
    "top-k": "top_k:TopK",
    "nucleus": "nucleus:Nucleus",
}
CUTS: dict[str, type[Cut]] = {
    name: resolve_name(f"{__name__}.{place}") for name, place in _CLASSES.items()
}
