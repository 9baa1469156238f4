import json
import subprocess
import sys
from pathlib import Path

import httpx

from tests.inputs import item_records
from tests.system.services import until

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_reaches_a_verdict_and_schemathesis_finds_no_server_error(site):
    with site.serving():
        site.run("createsuperuser", "--noinput", "--username", "me", "--email", "")
        token = site.run("token", "me").strip()
        example = [sys.executable, EXAMPLES / "run_study.py", site.address]
        variables = site.env | {"REJOINDER_TOKEN": token}
        printed = subprocess.check_output(example, env=variables, text=True, timeout=120)
        assert "36 of 36 pages" in printed
        assert "helpful" in printed.splitlines()[1]

        # Real names, so that the fuzzer gets past the lookups.
        header = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=f"{site.address}/api/", headers=header) as api:
            api.post("studies", json={"name": "pilot", "items": item_records(3)}).raise_for_status()
            api.post("studies/pilot/annotators", json={"count": 2}).raise_for_status()
            upload = api.post("uploads", files={"files": ("r.csv", b"q,a,b\nHi,x,y\n")}).json()[
                "id"
            ]
            until(lambda: api.get("studies/pilot/report").status_code == 200)
            (site.folder / "openapi.json").write_bytes(api.get("openapi.json").content)
        known = {"name": "pilot", "pseudonym": "annotator-01", "upload_id": upload, "job_id": 1}
        known |= {"table": "ratings", "kind": "csv"}
        lines = [f'"path.{name}" = {json.dumps(value)}' for name, value in known.items()]
        (site.folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        fuzz = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"),
                *("--url", site.address, "--header", f"Authorization: Bearer {token}"),
                *("--checks", "not_a_server_error,response_schema_conformance"),
                *("--phases", "fuzzing", "--max-examples", "10", "--seed", "1"),
                # A valid request there would download a model.
                *("--exclude-operation-id", "systems_post"),
                *("--exclude-operation-id", "selfchats_post"),
                *("--exclude-operation-id", "targetguidedchats_post"),
                *("--generation-database", "none", "--suppress-health-check", "all"),
            ],
            cwd=site.folder,
            capture_output=True,
            text=True,
            check=False,
        )
    assert fuzz.returncode == 0, fuzz.stdout[-6000:]
    paths = json.loads((site.folder / "openapi.json").read_text())["paths"]
    assert f"Tested: {sum(map(len, paths.values())) - 3}\n" in fuzz.stdout
