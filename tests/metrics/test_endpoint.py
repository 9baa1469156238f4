import logging
import threading
import time
from email.utils import formatdate

import pytest

from corpora.errors import InputError
from metrics.chat_client import Answer, Failure, chat
from metrics.endpoint import Endpoint, find_endpoint
from tests.chat_server import chat_server, completion

KEY = "sk-made-up-0123456789"


def ask(url, count=1, **settings):
    endpoint = Endpoint(name="lab", url=url, key=KEY, **settings)
    return [result for _, result in sorted(chat(endpoint, [{"n": n} for n in range(count)]))]


def test_requests_run_side_by_side_up_to_the_limit_and_keep_their_numbers():
    together, running, most = threading.Barrier(3, timeout=30), [], []

    def answer(body, headers):
        running.append(body)
        most.append(len(running))
        together.wait()
        running.remove(body)
        return completion(f"{body['n']} {headers['Authorization']}")

    with chat_server(answer) as url:
        found = ask(url, 12, concurrency=3)
    assert [result.text for result in found] == [f"{n} Bearer {KEY}" for n in range(12)]
    assert max(most) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_server_is_asked_again_no_sooner_than_it_says(as_date):
    times, allowed = [], []

    def answer(body, headers):
        times.append(time.time())
        if allowed:
            return completion("Now.")
        allowed.append(int(times[0] + 1.7) if as_date else times[0] + 0.7)
        return 429, {"Retry-After": formatdate(allowed[0], usegmt=True) if as_date else 0.7}, {}

    with chat_server(answer) as url:
        assert ask(url) == [Answer("Now.", "stop", [])]
    assert times[1] >= allowed[0] - 0.01


@pytest.mark.parametrize(
    ("response", "calls", "cause"),
    [
        ((500, {}, {"error": f"broke on {KEY}"}), 2, 'answered 500: {"error": "broke on [key]"}'),
        ((401, {}, {"error": f"bad key {KEY[:12]}"}), 1, "answered 401: it refuses the key"),
        ((429, {"Retry-After": 86400}, {}), 1, "answered 429"),
        ((307, {"Location": "/v1/chat/completions"}, {}), 1, "answered 307"),
        ((200, {}, {"choices": []}), 1, "sent no chat completion"),
        (completion(None), 1, "sent no text"),
    ],
)
def test_a_failed_request_is_a_failure_that_never_quotes_the_key(response, calls, cause, caplog):
    caplog.set_level(logging.DEBUG)
    seen = []
    with chat_server(lambda body, headers: seen.append(body) or response) as url:
        (result,) = ask(url, attempts=2)
    assert isinstance(result, Failure)
    assert cause in result.cause
    assert len(seen) == calls
    assert KEY[:12] not in result.cause + caplog.text


def test_a_silent_or_stopped_server_is_a_failure():
    release = threading.Event()
    with chat_server(lambda body, headers: release.wait(30) and completion("Late.")) as url:
        assert "gave no answer in 0.1 seconds" in ask(url, timeout=0.1, attempts=1)[0].cause
        release.set()
    assert "could not be reached" in ask(url, attempts=1)[0].cause


def test_only_the_environment_can_name_an_address(monkeypatch):
    monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_KEY", KEY)
    assert KEY not in repr(find_endpoint("lab"))
    with pytest.raises(InputError, match="choose from lab"):
        find_endpoint("http://127.0.0.1:9/v1")
    monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError, match="`key`: should be printable") as caught:
        find_endpoint("lab")
    assert KEY not in str(caught.value)


def test_a_model_that_refuses_max_tokens_is_given_the_limit_under_its_new_name():
    def answer(body, headers):
        if "max_tokens" in body:
            return 400, {}, {"error": {"message": "Use 'max_completion_tokens' instead."}}
        return completion(str(body))

    with chat_server(answer) as url:
        ((_, result),) = chat(Endpoint(name="lab", url=url), [{"max_tokens": 9}])
    assert result.text == "{'max_completion_tokens': 9}"


def test_an_account_without_credit_is_not_asked_again():
    asked = []
    refusal = 429, {}, {"error": {"code": "insufficient_quota"}}
    with chat_server(lambda body, headers: asked.append(body) or refusal) as url:
        assert (ask(url)[0].status, len(asked)) == (429, 1)


@pytest.mark.parametrize(
    ("message", "reason", "cause"),
    [
        ({"content": None, "refusal": "I cannot."}, "stop", "sent no text: I cannot."),
        ({"content": None}, "length", "for the reason length"),
        ({"content": "The first half"}, "content_filter", "a content filter"),
    ],
)
def test_a_reply_that_was_withheld_is_a_failure_with_its_cause(message, reason, cause):
    reply = {"choices": [{"message": message, "finish_reason": reason}]}
    with chat_server(lambda body, headers: (200, {}, reply)) as url:
        assert cause in ask(url)[0].cause
