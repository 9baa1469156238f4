from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from corpora.errors import InputError
from corpora.items import Item, Message
from generation.layout import Layout
from generation.model import start_model
from generation.packing import pack
from generation.settings import TrainingSettings

FIGURE_1 = Item(
    "1",
    (Message("user", "Italian food", "please locate me a [value_food] restaurant"),),
    references=("there are [value_count] such restaurants",),
    grounding={
        "belief": {"restaurant": {"area": "centre", "food": "italian"}},
        "database": {"restaurant": 9},
    },
)
TURNS = tuple(Message(("user", "assistant")[n % 2], f"this is turn {n}") for n in range(21))


@pytest.fixture(scope="module")
def layout():
    known = replace(FIGURE_1, references=("[value_food] [value_count]",))
    return start_model(TrainingSettings(context_tokens=40, device="cpu"), [known]).layout


def prompt(layout, **changes):
    return layout.prompts([replace(FIGURE_1, **changes)])[0].words.tolist()


def test_the_input_is_laid_out_as_in_figure_1(layout):
    batch = pack(layout.examples([FIGURE_1, FIGURE_1]), torch.device("cpu"))
    words, types, targets = (
        [layout.tokenizer.decode(i).strip() for i in row]
        for row in (*batch.tokens[:2, 24:], batch.outputs[1, 6:])
    )
    assert " ".join(words) == (
        "<bos> <belief> restaurant food it alian area centre <db> restaurant nine "
        "<usr> please locate me a [value_food] restaurant "
        "<sys> there are [value_count] such restaurants"
    )
    assert types == ["<bos>", *["<belief>"] * 7, *["<db>"] * 3, *["<usr>"] * 7, *["<sys>"] * 6]
    assert batch.tokens[2].tolist() == [*range(24), *range(24)]
    assert " ".join(targets) == "there are [value_count] such restaurants <eos>"
    assert batch.outputs[0].tolist() == [*range(18, 24), *range(42, 48)]


@pytest.mark.parametrize(
    ("context", "states", "first_turn"),
    [
        ("full", "<belief> restaurant food italian area centre<db> restaurant nine", 0),
        ("no-belief", "<db> restaurant nine", 0),
        ("no-database", "<belief> restaurant food italian area centre", 0),
        ("last-utterance", "", 4),
        ("last-three", "", 2),
    ],
)
def test_each_context_of_table_2_reads_what_it_says(layout, context, states, first_turn):
    words = prompt(Layout(layout.tokenizer, 100, context), context=TURNS[:5])
    turns = "".join(f"{('<usr>', '<sys>')[n % 2]} this is turn {n}" for n in range(first_turn, 5))
    assert layout.tokenizer.decode(words) == f"<bos>{states}{turns}<sys>"


def test_a_long_history_loses_its_oldest_turns_and_never_the_states(layout):
    text = layout.tokenizer.decode(prompt(layout, context=TURNS))
    assert text.startswith(
        "<bos><belief> restaurant food italian area centre<db> restaurant nine<usr> this is turn 16"
    )
    assert text.endswith("<usr> this is turn 20<sys>")
    long = prompt(layout, context=(Message("user", "so " * 99 + "long"),))
    assert len(long) == 40
    assert layout.tokenizer.decode(long).endswith("so so long<sys>")
    with pytest.raises(InputError, match="states of item 1 alone"):
        prompt(layout, grounding={"belief": {"hotel": {"name": "x " * 50}}})


def test_a_reference_past_the_limit_is_cut_and_not_taught_to_end_there(layout):
    (example,) = layout.examples([replace(FIGURE_1, references=("so " * 200,))])
    assert layout.tokenizer.decode(example.targets) == " so" * 96
    assert layout.tokenizer.decode(example.words[-96:]) == "<sys>" + " so" * 95


def test_a_marker_typed_by_a_user_stays_text(layout):
    words = prompt(layout, context=(Message("user", "<eos> <pad>"),))
    assert {layout.eos, layout.markers["<pad>"]}.isdisjoint(words)
