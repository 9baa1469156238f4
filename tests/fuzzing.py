"""Damages sound files at random. A reader may accept the result or refuse it, and nothing else.

`python -m tests.fuzzing FIRST LAST` tries that range of seeds on every file, and prints the faults.
"""

import gzip
import io
import json
import shutil
import sys
import tempfile
import tomllib
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path
from random import Random

import tomli_w
import xlsxwriter

from annotation.storage.archive import unpack
from corpora.config_file import read_config
from corpora.errors import InputError
from corpora.sources import describe, load_items, load_ratings
from tests import inputs

ODD_VALUES = [
    *(None, True, 0, -1, 2.5, 10**30, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "x", "\0", "\ud800", "²", "../../x", "a" * 300, "[", "{}", "user"),
    *([], [[]], [None], ["x"], [1], [{}], {}, {"": ""}, {"x": {}}, {"x": [1]}, {"x": None}),
]
ODD_BYTES = [
    *(b"\0", b"\xff", b'"', b",", b"\t", b"\n", b"\r", b"{", b"]", b"<", b"-", b"=", b"\\ud800"),
    *(b"[" * 3000, b"9" * 5000, b"1e999", b"nan", "²".encode(), b"\xef\xbb\xbf", b"\xff" * 4),
]
STUDY = """
title = "Pilot"
protocol = "single_turn"
metrics = ["bleu"]
design = {common = 1, overlap = 2, quota = 4}
systems = {original = "reference"}
exclude = {min_seconds = 15}
chat = {turns = 2}
criteria = [{key = "polite", question = "Is it polite?", levels = {0 = "No.", 1 = "Yes."}}]
[briefing]
consent = "Agreed?"
language = "en"
tags = ["rude"]
questions = [{question = "Your language?", choices = ["English", "Other"]}]
practice = [{context = ["Hi"], reply = "Go away.", criterion = "polite", low = 0, high = 0}]
prolific = {study_id = "5f1e", completed = "DONE1", returned = "BACK1"}
"""
TURNS = [{"role": "user", "content": "Any hotels?"}, {"role": "assistant", "content": "Ten."}]
LONG = [["item", "context", "system", "reply"], *([n, "Hi", s, s * 2] for n in "12" for s in "ab")]
RATED = [
    ["item", "system", "annotator", "overall"],
    *([n, s, "p", n] for n in (1, 2) for s in "ab"),
]


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def delimited(rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(rows):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    parts = members_of(data.getvalue()).items()
    return zipped({name: part for name, part in parts if not name.startswith("docProps")})  # dated


def multiwoz():
    few = dict(list(inputs.dialogues().items())[:2])
    members = {f"{domain}_db.json": json.dumps(rows) for domain, rows in inputs.DATABASE.items()}
    lists = {"valListFile.json": "", "testListFile.json": "\n".join(few)}
    return zipped({"data.json": json.dumps(few), **lists, **members})


def items(path):
    describe([path])
    load_items([path])


def backup(path):
    folder = path.parent / "inside" / "folder"
    folder.mkdir(parents=True)
    try:
        unpack(path, folder)
    finally:
        shutil.rmtree(folder)
        folder.parent.rmdir()  # Fails if anything got out.


_FRAME = {"service": "Hotels_1", "slots": [{"slot": "area", "start": 0, "exclusive_end": 3}]}
_SGD_TURNS = [
    {"speaker": who, "utterance": "Any hotels?", "frames": [_FRAME | {"actions": []} | more]}
    for who, more in (("USER", {"state": {"slot_values": {"area": ["east"]}}}), ("SYSTEM", {}))
]
_CONVLAB_TURNS = [
    {"speaker": who, "utterance": "Any hotels?", "utt_idx": n, "state": {"hotel": {"area": "east"}}}
    | {"dialogue_acts": {"categorical": [], "non-categorical": [], "binary": []}}
    for n, who in enumerate(("user", "system"))
]
SOUND = {
    "items.jsonl": (items, lines(inputs.item_records(2, "ab"))),
    "items.jsonl.gz": (items, gzip.compress(lines(inputs.item_records(2, "ab")), mtime=0)),
    "chats.jsonl": (items, lines({"id": n, "messages": TURNS * n} for n in (1, 2))),
    "wide.json": (items, lines([[{"prompt": p, "model_a": "x", "model_b": "y"} for p in "pq"]])),
    "long.csv": (items, delimited(LONG)),
    "long.xlsx": (items, workbook(LONG)),
    "tables.zip": (items, zipped({"in/long.csv": delimited(LONG)})),
    "multiwoz.zip": (items, multiwoz()),
    "dialogues_001.json": (
        items,
        lines([[{"dialogue_id": "1", "services": ["Hotels_1"], "turns": _SGD_TURNS}]]),
    ),
    "convlab.json": (
        items,
        lines(
            [
                [
                    {
                        "dataset": "d",
                        "data_split": "test",
                        "dialogue_id": "1",
                        "domains": ["hotel"],
                        "turns": _CONVLAB_TURNS,
                    }
                ]
            ]
        ),
    ),
    "ratings.csv": (load_ratings, delimited(RATED)),
    "ratings.xlsx": (load_ratings, workbook(RATED)),
    "ratings.jsonl": (load_ratings, lines(dict(zip(RATED[0], r, strict=True)) for r in RATED[1:])),
    "study.toml": (read_config, STUDY.encode()),
    "backup.zip": (backup, zipped({"db.sqlite3": "d", "secret-key": "k", "artifacts/a/b": "c"})),
}


def damaged(name, data, rng):
    """Mostly within the format, because most changes to raw bytes stop at the first parser."""
    if rng.random() < 0.7:
        if name.endswith((".zip", ".xlsx")):
            members = members_of(data)
            chosen = rng.choices(list(members), [len(m) ** 0.5 + 1 for m in members.values()])[0]
            if rng.random() < 0.2:
                odd = rng.choice(["../../x", "/x", "a/../../../x", "", "x" * 300, "x.gz", "b/c"])
                members[rng.choice(["", "artifacts/", "artifacts/a/"]) + odd] = b"x"
            members[chosen] = damaged(chosen, members[chosen], rng)
            return zipped(members)
        with suppress(ValueError, TypeError):  # Not JSON, or a value that TOML lacks.
            if name.endswith(".toml"):
                return tomli_w.dumps(with_odd_value(tomllib.loads(data.decode()), rng)).encode()
            return lines(with_odd_value([json.loads(line) for line in data.splitlines()], rng))
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 4, 20, len(data)])
        new = rng.choice([b"", rng.randbytes(1), rng.choice(ODD_BYTES), data[start:end] * 2])
        if name.endswith((".zip", ".xlsx")):  # Any shift would break every offset alike.
            new = (new * 4).ljust(end - start, b"\0")[: end - start]
        data = data[:start] + new + data[end:]
    return data


def with_odd_value(tree, rng):
    places, holders = [], [tree]
    for holder in holders:
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                holders.append(holder[key])
    holder, key = places[int(rng.random() * len(places))] if places else ([0], 0)
    if (choice := rng.random()) < 0.15:
        del holder[key]
    elif choice < 0.25 and isinstance(holder, dict):
        holder[str(rng.choice(ODD_VALUES))] = holder.pop(key)
    else:
        holder[key] = rng.choice(ODD_VALUES)
    return tree


def attempt(name, seed, folder):
    """Whether the reader took the file. Seed 0 leaves it sound."""
    read, data = SOUND[name]
    (folder / name).write_bytes(damaged(name, data, Random(f"{name}/{seed}")) if seed else data)
    try:
        read(folder / name)
    except InputError:
        return False
    return True


if __name__ == "__main__":
    seen = set()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            for name in SOUND:
                try:
                    assert attempt(name, seed, Path(scratch)) or seed, f"{name} is not sound"
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # A panic in Rust is no Exception.
                    frames = traceback.extract_tb(error.__traceback__)
                    ours = [f for f in frames if f.filename.startswith(str(Path.cwd()))][-1]
                    if (place := (ours.filename, ours.lineno, type(error))) not in seen:
                        seen.add(place)
                        print(name, seed, *place, ascii(str(error))[:150], flush=True)
