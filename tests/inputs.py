"""Small made-up inputs that many tests share."""

import json
import zipfile
from pathlib import Path

from corpora.config import StudyConfig
from corpora.judgments import read_judgments

CASES = Path(__file__).parent / "cases"
SYSTEMS = ("alder", "birch", "cedar", "damson", "elder", "fir")
CRITERIA = ("grammaticality", "informativeness", "relevance", "consistency", "overall")

DATABASE = {
    "restaurant": [
        {"name": "the copper ladle", "food": "thai", "area": "centre", "pricerange": "cheap"},
        {"name": "saffron yard", "food": "thai", "area": "north", "pricerange": "expensive"},
        {"name": "maison lark", "food": "french", "area": "north", "pricerange": "expensive"},
    ],
    "hotel": [{"name": "heron lodge", "area": "east", "address": "8 ferry walk", "stars": "4"}],
    "attraction": [{"name": "st edith's college", "type": "college", "area": "west"}],
    "train": [
        {"departure": "ely", "destination": "cambridge", "leaveAt": leave, "arriveBy": arrive}
        for leave, arrive in (("07:35", "07:52"), ("09:35", "09:52"), ("11:35", "11:52"))
    ],
}


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def item_records(count, systems=SYSTEMS):
    """Replies end in their system's number, which lets a script rate them by text alone."""
    return [
        {
            "id": f"i{n}",
            "context": [{"role": "user", "content": f"Is there a table for {n} people?"}],
            "reference": f"Yes, there is a table for {n} people.",
            "replies": {
                name: " ".join(["Yes, there", "is a", "table", f"for {n}", "people"][: k + 1])
                + f" #{k}"
                for k, name in enumerate(systems)
            },
        }
        for n in range(count)
    ]


def answers_for(page, overall=None):
    """Overall is 1 + the number that ends the reply, at most 5, unless one is given."""
    return {
        reply["key"]: dict.fromkeys(CRITERIA, 2)
        | {"overall": overall or min(int(reply["text"].rpartition("#")[2]) + 1, 5)}
        for reply in page["replies"]
    }


def exchange(user, system, domain, semi, booked=()):
    state = {domain: {"semi": semi, "book": {"booked": list(booked)}}}
    return [{"text": user, "metadata": {}}, {"text": system, "metadata": state}]


def dialogues():
    found = {}
    for n in range(30):
        food, area = ("thai", "french")[n // 2 % 2], ("north", "centre")[n // 4 % 2]
        wanted = {"food": food, "area": area, "name": "not mentioned"}
        route = {"departure": "ely", "leaveAt": "09:00", "day": ""}
        log = (
            exchange(
                f"I want {food} food in the {area}.",
                "Saffron Yard is a good restaurant.",
                "restaurant",
                wanted,
            )
            + exchange(
                "Book it, please.",
                "Done! Your reference is KWHZBQRT.",
                "restaurant",
                wanted,
                [{"reference": "KWHZBQRT"}],
            )
            if n % 2
            else exchange(
                "A train from Ely after 09:00?", "The train TR1234 leaves at 09:35.", "train", route
            )
            + exchange("Thanks, goodbye.", "Have a nice trip.", "train", route)
        )
        found[f"SNG{n:04}.json"] = {"goal": {}, "log": log}
    return found


def write_corpus(path, found=None, val=slice(20, 24)):
    """In the layout of the official 2.0 archive: one data.json, list files, and no spans."""
    names = list(found := found or dialogues())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("MULTIWOZ2 2/data.json", json.dumps(found))
        archive.writestr("MULTIWOZ2 2/valListFile.json", "\n".join(names[val]))
        archive.writestr("MULTIWOZ2 2/testListFile.json", "\n".join(names[val.stop :]))
        archive.writestr("__MACOSX/MULTIWOZ2 2/._data.json", b"\0\5\26\7")
        for domain, rows in DATABASE.items():
            archive.writestr(f"MULTIWOZ2 2/{domain}_db.json", json.dumps(rows))
    return path


def read_ratings(path, rubric=()):
    return read_judgments(path, StudyConfig(criteria=rubric))
