"""Gives systems the roles that a study asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from corpora.errors import InputError
from corpora.items import Item, ItemSet, Role, System
from corpora.names import Spellings
from corpora.sampling import with_control, with_original


def with_roles(
    item_set: ItemSet, roles: Mapping[str, Role], seed: int, donors: Sequence[Item] = ()
) -> ItemSet:
    """Apply a config's roles. A reference or a control that the items lack is made here."""
    items, systems = item_set.items, dict(item_set.systems)
    check_spellings([*systems, *roles])
    for name, role in roles.items():
        if name in systems:
            systems[name] = replace(systems[name], role=role)
        elif role == "reference":
            items, systems[name] = with_original(items, name), System(role)
        elif role == "control":
            items = with_control(items, name, [*items, *donors], Random(f"{seed}/{name}"))
            systems[name] = System(role, {"seed": seed})
        else:
            raise InputError(f"the config names the system {name}, which has no replies")
    return replace(item_set, items=items, systems=systems)


def check_spellings(names: Sequence[str]) -> None:
    spellings = Spellings("system")
    try:
        for name in names:
            spellings.check(name)
    except ValueError as error:
        raise InputError(str(error)) from error
