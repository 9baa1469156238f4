from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from corpora.continuing import Continuations
from corpora.items import Item, Message


def turn(name, *texts):
    roles = ("user", "assistant")
    return Item(name, tuple(Message(roles[n % 2], text) for n, text in enumerate(texts)))


def grouped(items):
    groups = defaultdict(set)
    for item in map(Continuations().placed, items):
        groups[item.dialogue or item.id].add(item.id)
    return sorted(map(sorted, groups.values()))


TALKS = {
    name: [f"A table for {name}, please.", "When?", "Now.", "Yes.", "Thanks."] for name in "ab"
}
TURNS = [turn(f"{name}{n}", *talk[:n]) for name, talk in TALKS.items() for n in (1, 3, 5)]


@given(st.permutations(TURNS))
def test_turns_of_one_conversation_are_found_in_any_order(items):
    assert grouped(items) == [["a1", "a3", "a5"], ["b1", "b3", "b5"]]


def test_a_greeting_or_a_shared_example_joins_nothing():
    example = TALKS["a"][:2]
    items = [turn("hi", "Hello!"), turn("on", "Hello!", "Yes?", "A taxi to the station.")]
    items += [turn("x", *example, "One?"), turn("y", *example, "Two?", "No.", "Three?")]
    assert grouped(items) == [["hi"], ["on"], ["x"], ["y"]]
