"""Drives a study from creation to report through the REST API, with simulated ratings.

REJOINDER_TOKEN=$(rejoinder token USERNAME) python examples/run_study.py http://127.0.0.1:8000
"""

import os
import random
import sys
import time

import httpx

ITEMS = [
    {
        "id": f"table-{people}",
        "context": [{"role": "user", "content": f"Do you have a table for {people} tonight?"}],
        "reference": f"Yes, I can seat {people}. What time would suit you?",
        "replies": {"helpful": f"Yes, for {people}. At what time?", "curt": "Maybe."},
    }
    for people in range(2, 14)
]
CONFIG = {
    "title": "API example, with simulated ratings",
    "design": {"overlap": 3},
    "criteria": [{"key": "overall", "levels": {1: "Useless.", 5: "Just what was needed."}}],
}


def checked(response: httpx.Response) -> None:
    if response.is_error:
        response.read()
        sys.exit(f"{response.url.path}: {response.json()['error']}")


def simulate_annotator(link: str, rng: random.Random) -> None:
    """A person would open the link in a browser. This speaks the same protocol."""
    with httpx.Client(base_url=link, event_hooks={"response": [checked]}) as annotator:
        page = annotator.post("next").json()["page"]
        while page:
            answers = {
                reply["key"]: {"overall": rng.randint(3, 5) - 2 * (reply["text"] == "Maybe.")}
                for reply in page["replies"]
            }
            page = annotator.post(f"pages/{page['id']}", json={"answers": answers}).json()["page"]


def main(address: str) -> None:
    api = httpx.Client(
        base_url=f"{address}/api/",
        headers={"Authorization": f"Bearer {os.environ['REJOINDER_TOKEN']}"},
        event_hooks={"response": [checked]},
        timeout=60,
    )
    made = api.post("studies", json={"items": ITEMS, "config": CONFIG, "simulated": True}).json()
    study, rng = f"studies/{made['name']}", random.Random(0)
    for link in api.post(f"{study}/annotators", json={"count": 3}).json()["links"].values():
        simulate_annotator(link, rng)
    progress = api.patch(study, json={"state": "closed"}).json()["progress"]
    print(f"{progress['counted']} of {progress['wanted']} pages have simulated ratings.")

    while (answer := api.get(f"{study}/report")).status_code == 202:
        if answer.json()["finished_at"] and answer.json()["state"] != "done":
            sys.exit(f"The report failed: {answer.json()['error']}")
        time.sleep(0.5)
    print(*answer.json()["criteria"]["overall"]["verdict"], sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
