import os
from pathlib import Path

import pytest
from django.test import override_settings
from hypothesis import settings

from metrics.extras import has_models
from tests import inputs

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def _forbid_skip(report):
    if report.skipped and os.environ.get("CI") and "gpu" not in report.keywords:
        report.outcome, report.longrepr = "failed", f"skipped under CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


@pytest.fixture(scope="session", autouse=True)
def _quick_settings():
    """The real hasher is slow on purpose, and each test client would list all static files anew.

    Servers that the tests start keep the real settings.
    """
    hashers = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    with override_settings(PASSWORD_HASHERS=hashers, WHITENOISE_AUTOREFRESH=True):
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("REJOINDER_TEST_DATA"):
        pytest.skip("REJOINDER_TEST_DATA does not name the folder of public data")
    return Path(os.environ["REJOINDER_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    return inputs.write_corpus(tmp_path_factory.mktemp("corpus") / "MultiWOZ_small.zip")


@pytest.fixture(scope="session")
def small_gpt2(tmp_path_factory):
    """A real GPT-2 of two narrow layers, which trains in seconds."""
    if not has_models():
        pytest.skip("the models extra is not installed")
    import torch
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

    folder = tmp_path_factory.mktemp("gpt2")
    texts = [turn["text"].lower() for d in inputs.dialogues().values() for turn in d["log"]]
    tokenizer = AutoTokenizer.from_pretrained("distilgpt2").train_new_from_iterator(texts, 500)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"n_embd": 64, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    return folder
