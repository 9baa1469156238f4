import pytest

from corpora.multiwoz.reader import MultiWOZ


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture(scope="session")
def items(small_corpus):
    return MultiWOZ(small_corpus).items("train")


@pytest.fixture(scope="session")
def half_trained(small_gpt2, items, tmp_path_factory):
    """A checkpoint that is still unsure of its words, and writes replies of many lengths."""
    from generation.data import TrainingData
    from generation.settings import TrainingSettings
    from generation.training import train

    folder = tmp_path_factory.mktemp("checkpoint")
    settings = TrainingSettings(
        base=str(small_gpt2), epochs=10, learning_rate=3e-3, device="cpu", precision="float32"
    )
    train(TrainingData(items), settings, folder)
    return folder
