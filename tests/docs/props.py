"""Small stand-ins for the files and the models that the examples name."""

import json
import shutil

import torch
import transformers
from openpyxl import Workbook

from corpora.multiwoz.reader import MultiWOZ
from generation.data import TrainingData
from generation.settings import TrainingSettings
from generation.training import train
from tests import inputs
from tests.docs.pages import ROOT

_NARROW = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


def write_props(folder, data, gpt2):
    shutil.copytree(ROOT / "examples", folder / "examples")
    _write_tables(folder)
    _write_corpora(folder, data)
    _write_models(folder, gpt2)


def _write_tables(folder):
    inputs.write_lines(folder / "items.jsonl", inputs.item_records(12))
    inputs.write_lines(folder / "contexts.jsonl", inputs.item_records(3, ()))
    talks = [{"id": n, "context": ["Hi.", f"Hello {n}.", f"Is {n} free?"]} for n in range(8)]
    inputs.write_lines(folder / "dialogues.jsonl", talks)
    made = [{"id": n, "context": [f"Thai for {n}?"], "replies": {"a": "Yes."}} for n in range(8)]
    inputs.write_lines(folder / "synthetic.jsonl", made)
    rows = (f"{i},{s},{a},{1 + (i * s + a) % 5}" for i in range(9) for s in (1, 2) for a in (1, 2))
    (folder / "pilot.csv").write_text("\n".join(["item,system,annotator,overall", *rows]))
    book = Workbook()
    book.active.append(["Frage", "Alt", "Neu"])
    for n in range(60):
        book.active.append(
            [f"Ist Tisch {n} frei?", f"Tisch {n} ist besetzt.", f"Ja, {n} ist frei."]
        )
    book.save(folder / "replies.xlsx")


def _write_corpora(folder, data):
    plain = list(inputs.dialogues().values())
    goal = {"goal": {"restaurant": {"info": {"food": "thai"}}}}
    dialogues = {f"SNG{n:04}.json": plain[n % len(plain)] | goal for n in range(54)}
    for version in ("2.0", "2.1"):
        inputs.write_corpus(folder / f"MultiWOZ_{version}.zip", dialogues, val=slice(20, 40))
    for name in ("ubar", "pptod"):
        said = {
            f"sng{n:04}": [{"response": f"{name} has [value_count] ."}] * 2 for n in range(40, 54)
        }
        (folder / f"{name}.json").write_text(json.dumps(said))
    woz = folder / "DATA/multiwoz"
    shutil.unpack_archive(folder / "MultiWOZ_2.1.zip", woz / "2.1")
    (woz / "train-text").mkdir()
    (woz / "train-text/a.txt").write_text("A taxi, please.\nWhere to?\n")
    (folder / "DATA/ratings").symlink_to(data / "ratings")
    state = {
        "active_intent": "Eat",
        "requested_slots": ["phone"],
        "slot_values": {"day": ["Friday"]},
    }
    turns = [
        {
            "speaker": "USER",
            "utterance": "Friday?",
            "frames": [{"service": "Food", "state": state}],
        },
        {"speaker": "SYSTEM", "utterance": "Yes.", "frames": []},
    ]
    for place in ("dstc8-schema-guided-dialogue/test", "my-tracker"):
        (folder / place).mkdir(parents=True)
        text = json.dumps([{"dialogue_id": "1_00000", "turns": turns}])
        (folder / place / "dialogues_001.json").write_text(text)


def _write_models(folder, gpt2):
    """transformers takes a model's name for a folder if there is one."""
    for name in ("distilgpt2", "gpt2"):
        (folder / name).symlink_to(gpt2)
    settings = TrainingSettings(base=str(gpt2), epochs=1, max_turns=8)
    items = MultiWOZ(folder / "MultiWOZ_2.1.zip").items("val")
    train(TrainingData(items), settings, folder / "my-checkpoint")
    for name in ("softmax", "entmax"):
        shutil.copytree(folder / "my-checkpoint", folder / name)
    words = transformers.AutoTokenizer.from_pretrained("roberta-base")
    for name, layers in (("roberta-large", 17), ("roberta-base", 1), ("distilroberta-base", 1)):
        config = transformers.RobertaConfig(
            num_hidden_layers=layers, max_position_embeddings=514, **_NARROW
        )
        transformers.RobertaForMaskedLM(config).save_pretrained(folder / name)
        words.save_pretrained(folder / name)
    chat = "HuggingFaceTB/SmolLM2-135M-Instruct"
    words = transformers.AutoTokenizer.from_pretrained(chat)
    config = transformers.PhiConfig(vocab_size=len(words), num_hidden_layers=1, **_NARROW)
    model = transformers.PhiForCausalLM(config)
    with torch.no_grad():  # So that, as a judge, it answers on the scale.
        model.lm_head.bias[words.convert_tokens_to_ids(list("123"))] = 20
    model.save_pretrained(folder / chat)
    words.save_pretrained(folder / chat)
