import os
import subprocess
import sys
from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from corpora.errors import InputError
from corpora.items import Item, Message
from generation.chat_writer import ChatWriter
from generation.endpoint_writer import EndpointWriter
from generation.replies import chat_messages
from generation.settings import Decoding, Hardware
from metrics.endpoint import Endpoint
from tests.system.services import free_port, listening, running, until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BRIEF = "Answer briefly."
GREEDY = Decoding(max_tokens=10)
ITEMS = [
    Item("capital", (Message("user", "What is the capital of France?"),)),
    Item("long", (Message("user", "Tell me a story."),)),
    Item(
        "name",
        (Message("user", "I am Ada."), Message("assistant", "Hi!"), Message("user", "Say yes.")),
    ),
]


@pytest.fixture(scope="module")
def writer():
    return ChatWriter(MODEL, BRIEF, Hardware(device="cpu"))


@pytest.fixture(scope="module")
def greedy(writer):
    return {reply.item: reply for reply in writer.write(ITEMS, GREEDY, "0")}


def test_a_chat_model_writes_what_transformers_does(writer, greedy):
    for item in ITEMS:
        prompt = writer.tokenizer.apply_chat_template(
            chat_messages(item, BRIEF), add_generation_prompt=True, return_tensors="pt"
        )
        words = writer.network.generate(**prompt, max_new_tokens=10, do_sample=False)
        reply = words[0, prompt["input_ids"].shape[1] :]
        assert greedy[item.id].text == writer.tokenizer.decode(reply, skip_special_tokens=True)
    assert "Paris" in greedy["capital"].text
    assert (greedy["capital"].cut_short, greedy["long"].cut_short) == (False, True)


def test_a_chat_model_samples_the_same_reply_in_any_batch(writer, greedy):
    decoding = Decoding(strategy="sampling", alpha=1.1, temperature=2, max_tokens=5)
    together = list(writer.write(ITEMS, decoding, "0"))
    assert next(writer.write(ITEMS[1:2], decoding, "0")) in together
    assert not all(greedy[reply.item].text.startswith(reply.text) for reply in together)


def test_a_long_context_loses_its_oldest_turns_or_is_a_recorded_failure(writer):
    turns = [Message(("user", "assistant")[n % 2], f"turn {n}" + " so" * 1500) for n in range(7)]
    text = writer.tokenizer.decode(writer.prompt(Item("1", tuple(turns)), 96))
    assert [part in text for part in (BRIEF, "turn 1", "turn 2")] == [True, False, True]
    (reply,) = writer.write([Item("2", (Message("user", " so" * 9000),))], GREEDY, "0")
    assert (reply.text, "8192 tokens" in reply.failure) == (None, True)


def test_a_model_without_a_chat_template_is_refused(small_gpt2):
    with pytest.raises(InputError, match="has no chat template"):
        ChatWriter(str(small_gpt2), "", Hardware())


@pytest.mark.parametrize("key", ["goal", "target", "span", "state", "requested", "predictions"])
def test_a_model_is_not_told_what_it_is_tested_on(key):
    item = replace(ITEMS[0], grounding={key: "the answer"})
    assert chat_messages(item, BRIEF) == chat_messages(replace(item, grounding={}), BRIEF)


def test_grounding_joins_the_instructions():
    grounding = {"belief": {"hotel": {"area": "east"}}, "database": {"hotel": 7}, "fact": "Open."}
    assert chat_messages(replace(ITEMS[0], grounding=grounding), BRIEF)[0] == {
        "role": "system",
        "content": "Answer briefly.\nThe user wants: hotel area east\n"
        "Matches in the database: hotel seven\nfact: Open.",
    }


def test_a_real_server_gives_the_replies_of_the_local_model(greedy):
    port = free_port()
    server = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    server += ["--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"]
    with running(server, env=os.environ | {"HF_HUB_OFFLINE": "1"}, stdout=subprocess.DEVNULL):
        until(lambda: listening(port))
        endpoint = Endpoint(name="lab", url=f"http://127.0.0.1:{port}/v1", concurrency=2)
        served = EndpointWriter(endpoint, MODEL, BRIEF)
        assert {reply.item: reply for reply in served.write(ITEMS, GREEDY, "0")} == greedy
        (sampled,) = served.write(ITEMS[:1], Decoding(strategy="nucleus", max_tokens=3), "0")
        assert sampled.text
