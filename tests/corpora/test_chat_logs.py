import pytest

from corpora.errors import InputError
from corpora.items import Message
from corpora.sources import Reading, describe, load_items
from tests.inputs import write_lines


def log(*texts, prompt=None, **more):
    turns = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    return {"messages": [{"role": "system", "content": prompt}] * bool(prompt) + turns, **more}


def test_a_file_for_each_system_is_joined_by_context_in_any_dialect(tmp_path):
    parts = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "At nine."}]
    tools = log([{"type": "text", "text": "When?"}], parts)
    tools["messages"][1:1] = [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "09:00"},
    ]
    shared = [
        {"conversations": [{"from": "human", "value": asked}, {"from": "gpt", "value": said}]}
        for asked, said in (("Where?", "There."), ("When?", "Soon."))
    ]
    paths = [
        write_lines(tmp_path / "Tools.jsonl", [tools, log("Where?", "Here.")]),
        write_lines(tmp_path / "shared.jsonl", shared),
    ]
    assert describe(paths).format == "chat"
    assert [(item.context, item.replies) for item in load_items(paths).items] == [
        ((Message("user", "When?"),), {"Tools": "At nine.", "shared": "Soon."}),
        ((Message("user", "Where?"),), {"Tools": "Here.", "shared": "There."}),
    ]


def test_the_model_key_names_systems_and_ids_of_requests_are_passed_over(tmp_path):
    logs = [log("Hi", "Hello", "A room?", f"{m}!", model=m, id=f"req-{m}") for m in ("A", "b")]
    [item] = load_items([write_lines(tmp_path / "logs.jsonl", logs)]).items
    assert (len(item.context), item.replies) == (3, {"A": "A!", "b": "b!"})


def test_a_system_prompt_is_shown_only_if_every_system_had_it(tmp_path):
    paths = [
        write_lines(
            tmp_path / f"{tone}.jsonl",
            [
                log("Hi", tone, prompt="Help.", model="m", id=1),
                log("Bye", tone, prompt=f"Be {tone}.", model="m", id=2),
            ],
        )
        for tone in ("warm", "brief")
    ]
    found = load_items(paths)
    assert list(found.systems) == ["warm", "brief"]
    assert [[m.content for m in item.context] for item in found.items] == [["Help.", "Hi"], ["Bye"]]
    assert found.notes == ("System prompts that differ by system are not shown.",)


def test_messages_with_a_response_beside_them_are_a_table(tmp_path):
    path = write_lines(tmp_path / "t.jsonl", [log("Hi", model=m, response=m * 2) for m in "ab"])
    assert describe([path]).guess.context == "messages"
    assert load_items([path]).items[0].replies == {"a": "aa", "b": "bb"}


def test_without_references_a_control_is_a_reply_to_another_context(tmp_path):
    logs = [log(f"Q{n}", f"{model} on {n}", model=model) for n in range(3) for model in "ab"]
    path = write_lines(tmp_path / "logs.jsonl", logs)
    found = load_items([path], Reading(control=True))
    assert found.systems["control"].role == "control"
    for n, item in enumerate(found.items):
        assert item.replies["control"] in {f"{m} on {k}" for m in "ab" for k in range(3) if k != n}
    with pytest.raises(InputError, match="no reference to show"):
        load_items([path], Reading(original=True))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (log("Bye", "x", model="b", id=1), "other messages before its reply"),
        (log("Hi", "x", model="a", id=1), "already has a reply from a, on line 1"),
        (log("Hi", "x", "More?", model="b", id=1), "no reply to rate"),
        (log([{"type": "image_url", "image_url": {}}], "x"), "type 'image_url'"),
        ({"model": "b"}, "`messages` should be a list"),
    ],
)
def test_a_bad_log_is_named_with_its_line(tmp_path, second, cause):
    path = write_lines(tmp_path / "logs.jsonl", [log("Hi", "x", model="a", id=1), second])
    with pytest.raises(InputError, match=f"logs.jsonl, line 2: .*{cause}"):
        load_items([path])
