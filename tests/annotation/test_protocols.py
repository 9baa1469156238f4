"""Pairs, whole dialogues and budgets, on stored replies."""

import json
from collections import Counter
from itertools import combinations
from random import Random

import pytest
from django.core.management import CommandError

from annotation.actions import annotators
from annotation.actions.systems import add_system
from annotation.models import Annotator, Study
from annotation.queries.studies import items_of
from corpora.config_file import config_text
from corpora.items import System
from tests.annotation.conftest import exported, let_leases_lapse, raters, run
from tests.annotation.test_settings import current, save
from tests.inputs import SYSTEMS, item_records

QUESTIONS = ("humanness", "interestingness", "preference")
PAIRS = ("--protocol", "pairwise_turn")


def quality(text):
    return int(text.rpartition("#")[2])


def dialogue_records(count, systems=SYSTEMS[:3]):
    def talk(n, k):
        said = [("user", f"Hi {n}"), ("assistant", f"Hello,\nUser: friend #{k}")]
        return [{"role": role, "content": content} for role, content in said]

    return [
        {"id": f"i{n}", "context": [], "replies": {s: talk(n, k) for k, s in enumerate(systems)}}
        for n in range(count)
    ]


def answers(page):
    """The higher the number that ends a text, the better."""
    texts = page.get("sides") or [talk[-1]["content"] for talk in page["conversations"]]
    value = (
        quality(texts[0]) + 1
        if len(texts) == 1
        else "left"
        if quality(texts[0]) > quality(texts[1])
        else "right"
    )
    return {"r1": dict.fromkeys(QUESTIONS, value)}


def judge(rater, pages=10**6, **more):
    done = 0
    while done < pages and isinstance(page := rater.next(), dict):
        assert not [name for name in SYSTEMS if name in json.dumps(page)]
        response = rater.call("POST", f"pages/{page['id']}", {"answers": answers(page), **more})
        assert response.status_code == 200, response.text
        done += 1
    return done


@pytest.mark.parametrize("protocol", ["pairwise_turn", "pairwise_dialogue"])
def test_every_pair_gets_its_overlap_on_balanced_sides_and_the_right_winner(create, protocol):
    records = dialogue_records(4) if "dialogue" in protocol else item_records(4, SYSTEMS[:3])
    create(records, "--protocol", protocol, "--overlap", 2)
    assert [judge(rater) for rater in raters(3)] == [12, 12, 0]
    rows = exported()
    sides = Counter((row["left"], row["right"]) for row in rows)
    assert (len(sides), set(sides.values())) == (6, {4})
    assert all(row[row["preference"]] == max(row["left"], row["right"]) for row in rows)
    assert set(
        Counter((row["item"], *sorted((row["left"], row["right"]))) for row in rows).values()
    ) == {2}


def test_an_identical_pair_is_a_tie_that_nobody_is_asked_about(create):
    records = item_records(4, SYSTEMS[:2])
    for record in records[2:]:
        record["replies"]["birch"] = record["replies"]["alder"]
    create(records, *PAIRS)
    (rater,) = raters(1)
    assert exported() == []
    judge(rater, 1)
    assert Counter(row["preference"] == "tie" for row in exported()) == {True: 1, False: 1}
    assert judge(rater) == 1
    ties = [
        (row["item"], row["annotator"], row["identical"])
        for row in exported()
        if row["preference"] == "tie"
    ]
    assert ties == [("i2", None, True), ("i3", None, True)]


def test_ties_and_a_reason_are_as_the_study_says(create):
    create(item_records(1, SYSTEMS[:2]), *PAIRS, config="[briefing]\nties = false\nreason = true")
    (rater,) = raters(1)
    path = f"pages/{rater.next()['id']}"
    for choice, comment, cause in (
        ("tie", "x", "left, right"),
        (1, "x", "left, right"),
        ("left", " ", "reason"),
    ):
        body = {"answers": {"r1": dict.fromkeys(QUESTIONS, choice)}, "comment": comment}
        assert cause in rater.call("POST", path, body).json()["error"]
    assert judge(rater, comment="Shorter") == 1


def test_a_late_pair_takes_only_its_own_pairs_place(create):
    create(item_records(1, SYSTEMS[:3]), *PAIRS)
    late, other = raters(2)
    page = late.next()
    let_leases_lapse()
    judge(other, 1)
    late.call("POST", f"pages/{page['id']}", {"answers": answers(page)})
    assert sorted(row["status"] for row in exported()) == ["counted", "surplus"]
    annotators.exclude(Annotator.objects.get(pseudonym="annotator-02"))
    judge(late)
    counted = [
        tuple(sorted((r["left"], r["right"]))) for r in exported() if r["status"] == "counted"
    ]
    assert sorted(counted) == list(combinations(SYSTEMS[:3], 2))


def test_quotas_that_add_up_fill_every_pair_after_the_common_ones(create):
    create(item_records(5, SYSTEMS[:3]), *PAIRS, "--common", 1, "--overlap", 2, "--quota", 9)
    people, rng = raters(4), Random(0)
    for _ in range(80):
        judge(rng.choice(people), 1)
    assert [judge(rater) for rater in people] == [0] * 4
    assert Counter((row["item"], row["common"]) for row in exported()) == {
        ("i0", True): 12,
        **{(f"i{n}", False): 6 for n in range(1, 5)},
    }


def test_whole_conversations_are_rated_one_a_page(create, admin_client):
    create(dialogue_records(3), "--protocol", "single_dialogue")
    (rater,) = raters(1)
    (talk,) = rater.next()["conversations"]
    assert ([m["role"] for m in talk], talk[1]["content"][:-1]) == (
        ["user", "assistant"],
        "Hello,\nUser: friend #",
    )
    assert judge(rater) == 9
    means = json.loads(run("report", "pilot"))["criteria"]["preference"]["systems"]
    assert {name: mean["value"] for name, mean in means.items()} == {
        "alder": 1,
        "birch": 2,
        "cedar": 3,
    }
    assert "friend #2" in admin_client.get("/studies/pilot/items/").text


def test_pairs_have_practice_and_attention_checks_too(create, admin_client):
    config = """
        protocol = "pairwise_turn"
        criteria = [{key = "better"}]
        [briefing]
        attention_every = 1
        practice = [{context = ["Hi"], reply = "Hello.", worse = "Go away.", criterion = "better"}]
    """
    create(item_records(1, SYSTEMS[:2]), config=config)
    before = current()
    assert (save(admin_client).status_code, current()) == (302, before)
    (rater,) = raters(1)
    page = rater.next()
    side = ("left", "right")[page["sides"].index("Hello.")]
    answer = rater.call("POST", f"pages/{page['id']}", {"answers": {"r1": {"better": side}}}).json()
    assert answer["feedback"]["r1"][0]["right"]
    (text,) = (row["text"] for row in answer["page"]["replies"] if row["text"])
    given = {"r1": {"better": "tie"}, "r0": {"better": "left" if "choose 1" in text else "right"}}
    rater.call("POST", f"pages/{answer['page']['id']}", {"answers": given})
    assert [(row["better"], row["attention"]) for row in exported()] == [("tie", "passed")]
    assert "<td><bdi>tie" in admin_client.get("/studies/pilot/items/").text


def test_the_protocol_can_change_until_rating_begins(create, admin_client):
    create(item_records(2, SYSTEMS[:3]))
    save(admin_client, study__protocol="pairwise_turn", preset="comparison")
    assert judge(raters(1)[0]) == 6


def test_a_budget_goes_to_the_contenders_among_more_systems_than_fit_a_page(create, admin_client):
    names = [f"s{n:02}" for n in range(30)]
    records = [
        {"id": n, "context": "Hi", "replies": {s: f"{n} #{k}" for k, s in enumerate(names)}}
        for n in range(400)
    ]
    config = "criteria = [{key = 'overall', levels = {0 = 'Bad', 100 = 'Good'}}]"
    with pytest.raises(CommandError, match="a budget and a page size"):
        create(records, config=config)
    create(records, "--budget", 1200, "--page-size", 6, config=config)
    people, rng = raters(3), Random(1)
    while people:
        rater = rng.choice(people)
        if (page := rater.next()) == "done":
            people.remove(rater)
        elif page != "wait":
            given = {
                r["key"]: {"overall": 2 * quality(r["text"]) + rng.randint(0, 12)}
                for r in page["replies"]
            }
            assert len(given) <= 6
            assert rater.call("POST", f"pages/{page['id']}", {"answers": given}).status_code == 200
    rows = exported()
    spent = Counter(row["system"] for row in rows)
    assert (1140 < len(rows) <= 1200, {row["status"] for row in rows}) == (True, {"counted"})
    assert (len(spent), spent["s29"] > 4 * spent["s00"], max(row["round"] for row in rows) > 2) == (
        30,
        True,
        True,
    )
    assert max(Counter((row["item"], row["system"]) for row in rows).values()) == 2
    assert Study.objects.get().systems.get(name="s29").pk in Study.objects.get().contenders
    assert "s29</bdi> ✓" in admin_client.get("/studies/pilot/").text


@pytest.mark.parametrize("protocol", ["pairwise_turn", "single_dialogue", "pairwise_dialogue"])
def test_an_export_gives_the_studys_own_report(create, tmp_path, protocol):
    records = dialogue_records(6) if "dialogue" in protocol else item_records(6, SYSTEMS[:3])
    records[0]["replies"]["birch"] = records[0]["replies"]["alder"]
    create(records, "--overlap", 2, config=f'protocol = "{protocol}"\nmetrics = []')
    for rater in raters(2):
        judge(rater)
    run("export", "pilot", "-o", tmp_path / "export.csv")
    (tmp_path / "own.toml").write_text(config_text(current()))
    again = json.loads(run("analyze", tmp_path / "export.csv", "--config", tmp_path / "own.toml"))
    own = json.loads(run("report", "pilot"))["criteria"]
    assert (again["criteria"], next(iter(own["preference"]["systems"]))) == (own, "cedar")


@pytest.mark.parametrize("protocol", ["pairwise_dialogue", "single_dialogue"])
def test_a_system_added_later_is_judged_too_and_nothing_twice(create, protocol):
    study = create(dialogue_records(2, SYSTEMS[:2]), "--protocol", protocol)
    (rater,) = raters(1)
    judge(rater)
    copies = {item.id: item.replies["alder"] for item in items_of(study)}
    add_system(study, "cedar", System(), copies)
    assert judge(rater) == 2
    assert set(json.loads(run("report", "pilot"))["systems"]) == set(SYSTEMS[:3])
