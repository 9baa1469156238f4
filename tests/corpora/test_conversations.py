from hypothesis import given
from hypothesis import strategies as st

from corpora.conversations import messages_in, transcript
from corpora.items import Message
from corpora.sources import Reading, load_items
from tests.inputs import write_lines

PIECES = st.lists(st.sampled_from(["\n", "  ", "User: ", "bot:", "\r", "é", "x"])).map("".join)


@given(
    st.lists(
        st.builds(Message, st.sampled_from(["user", "assistant", "system"]), PIECES, st.none()),
        min_size=1,
    )
)
def test_any_conversation_comes_back_from_its_transcript(messages):
    assert messages_in(transcript(messages)) == messages


def test_a_typed_transcript_and_a_plain_reply_are_conversations():
    assert messages_in("Hello.\nHUMAN:Hi\nBot : Yes?") == [
        Message("assistant", "Hello."),
        Message("user", "Hi"),
        Message("assistant", "Yes?"),
    ]
    assert messages_in("") == [Message("assistant", "")]


def test_an_items_file_may_hold_a_list_of_messages_as_a_reply(tmp_path):
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "A\nB"}]
    path = write_lines(tmp_path / "a.jsonl", [{"id": 1, "context": [], "replies": {"s": said}}])
    assert load_items([path]).items[0].replies == {"s": "User: Hi\nAssistant: A\n  B"}


def test_multiwoz_goals_are_plain_text_with_no_turns(data):
    items = load_items([data / "multiwoz/2.1"], Reading(goals=True)).items
    assert (len(items), {item.context for item in items}) == (1000, {()})
    assert all(item.grounding["goal"] and "<" not in item.grounding["goal"] for item in items)
