"""Checks dialogues in the layout of MultiWOZ 2.0 and 2.1, and puts those of 2.2 into it."""

from typing import Any

from corpora.dialogues import dialogue_name, part, spoken, texts, turns_of, within
from corpora.fields import text_of
from corpora.frames import FrameState
from corpora.limits import MAX_NAME
from corpora.records import Row

# What the spans of 2.1 call the slots of 2.2.
SPAN_SLOTS = {
    "address": "addr",
    "postcode": "post",
    "pricerange": "price",
    "price": "ticket",
    "entrancefee": "fee",
    "trainid": "id",
    "departure": "depart",
    "destination": "dest",
    "leaveat": "leave",
    "arriveby": "arrive",
    "duration": "time",
}


def check_dialogue(name: str, dialogue: Any, source: str) -> None:
    with within(name, "MultiWOZ 2.0 or 2.1 layout", source):
        text_of(name, "id", MAX_NAME - 5)
        part(dialogue, "goal", dict, optional=True)
        for number, turn in enumerate(turns_of(dialogue, "log"), 1):
            try:
                _check_turn(turn, by_system=number % 2 == 0)
            except ValueError as error:
                raise ValueError(f"in turn {number}, {error}") from error


def _check_turn(turn: Any, *, by_system: bool) -> None:
    part(turn, "text", str)
    for span in part(turn, "span_info", list, optional=True):
        _check_span(span)
    for state in part(turn, "metadata", dict).values() if by_system else ():
        part(state, "semi", dict)
        for booking in part(part(state, "book", dict), "booked", list, optional=True):
            part(booking, "reference", str, optional=True)


def _check_span(span: Any) -> None:
    if type(span) is not list or list(map(type, span)) != [str, str, str, int, int]:
        raise ValueError("a span should be an act, a slot, a value and two positions")


def from_frames(record: Row, acts: Any, source: str, line: int) -> tuple[str, Row]:
    """2.2 has no goals or bookings. `acts` is its dialog_acts.json, which has most of its spans."""
    with within(record.get("dialogue_id"), "MultiWOZ 2.2 layout", source, line):
        name, state, log = dialogue_name(record), FrameState(), []
        annotated = part(acts, name, dict, optional=True) if acts else {}
        for index, turn in enumerate(turns_of(record)):
            speaker, text = spoken(turn)
            if (speaker == "user") != (index % 2 == 0):
                raise ValueError("the user and the system should take turns")
            entry: Row = {"text": text, "metadata": {}}
            if speaker == "user":
                state.hear(turn)
            else:
                entry["metadata"] = {d: _metadata(d, slots) for d, slots in state.values.items()}
                entry["frame"] = _frame(state.grounding())
            if own := part(annotated, str(index), dict, optional=True):
                entry["span_info"] = [_span(text, span) for span in part(own, "span_info", list)]
            else:
                # Kept apart, as they cover too little to make references for scoring from.
                entry["some_spans"] = [_span(text, span) for span in _frame_spans(turn)]
            log.append(entry)
        return name, {"services": texts(record, "services"), "log": log}


def _metadata(domain: str, values: dict[str, list[str]]) -> Row:
    slots = {slot.removeprefix(f"{domain}-"): found[0] for slot, found in values.items()}
    return {
        "semi": {slot: value for slot, value in slots.items() if not slot.startswith("book")},
        "book": {slot[4:]: value for slot, value in slots.items() if slot.startswith("book")},
    }


def _frame(grounding: Row) -> Row:
    requested = [slot.rpartition("-")[2] for slot in grounding["requested"]]
    return {"intent": grounding["intent"], "requested": requested}


def _frame_spans(turn: Any) -> list[list[Any]]:
    return [
        [frame["service"], part(s, "slot", str), s.get("value"), s["start"], s.get("exclusive_end")]
        for frame in part(turn, "frames", list, optional=True)
        for s in part(frame, "slots", list, optional=True)
        if part(frame, "service", str) and isinstance(s, dict) and "start" in s
    ]


def _span(text: str, span: Any) -> list[Any]:
    """2.2 counts characters, and 2.1 words."""
    _check_span(span)
    act, slot, value, start, end = span
    slot = slot.rpartition("-")[2].removeprefix("book")
    slot = "car" if slot == "type" and act.lower().startswith("taxi") else slot
    words = [len(text[:place].split()) for place in (start, end)]
    return [act, SPAN_SLOTS.get(slot, slot), value, words[0], words[1] - 1]
