"""No request gets a 5xx, or an answer that the spec does not describe."""

import random

import pytest
import schemathesis
from support.processes import run
from support.product import KEY

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
RANGES = [
    {},
    {"period": "2019-Q3"},
    {"period": "2020-W53"},
    {"period": "2020-02-29T23"},
    {"period": "1999"},
    {"from": "2018-12-20", "to": "2019-01"},
    {"from": "2020-12-30T09"},
    {"last": "3d"},
]
REQUESTS_PER_ROUTE = 12


# Trying every bound of every parameter is slow, and reports share theirs, so one stands for all in that phase.
@pytest.mark.parametrize(("phases", "operations"), [("examples,fuzzing", "."), ("coverage", "^(post|visitsTopPages)")])
def test_requests_made_from_the_spec(server, tmp_path, phases, operations):
    checks = ",".join([*CHECKS, "unsupported_method", "allow_header_conformance"])
    run("schemathesis", "run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {KEY}",
        "--checks", checks, "--phases", phases, "--include-operation-id-regex", operations,
        "--seed", "1", "--max-examples", "20", "--generation-database", "none",
        "--generation-with-security-parameters", "false", "--suppress-health-check", "too_slow", "--no-color",
        cwd=tmp_path)  # fmt: skip


@pytest.fixture
def ask(server, spec):
    """Has Schemathesis send a request and judge the answer, which must be rows."""
    schema = schemathesis.openapi.from_dict(spec)
    schemathesis.checks.load_all_checks()
    checks = schemathesis.checks.CHECKS.get_by_names(CHECKS)

    def ask(path, method="GET", **parts):
        case = schema[path][method].Case(**parts)
        reply = case.call(base_url=server.url, headers={"Authorization": f"Bearer {KEY}"})
        assert reply.status_code == 200, f"{path} {parts}: {reply.text}"
        case.validate_response(reply, checks=checks)
        return reply.json()["data"]

    return ask


# The spec cannot say which names and ranges go together, so most of the requests above are refused. These are not.
def test_reports_with_parameters_that_make_sense(ask, subjects):
    chance = random.Random(1)
    for subject in subjects:
        cubes = {cube["name"]: cube for cube in subject["cubes"]}
        for report in subject["reports"]:
            rows = ask(path := f"/api/v1/{subject['name']}/{report['name']}", query={"last": "60d"})
            assert rows, path
            for _ in range(REQUESTS_PER_ROUTE):
                query = chance.choice(ranges(cubes[report["cube"]])[1:])
                query = query | ({} if "analysis" in report else shape(chance))
                if report["levels"]:
                    query["level"] = chance.choice(report["levels"])["name"]
                ask(path, query=query)
        for table in subject["tables"]:
            assert ask(f"/api/v1/tables/{table}", query={"limit": 200})


def test_queries_and_analyses_with_parameters_that_make_sense(ask, subjects):
    chance = random.Random(1)
    for cube in (cube for subject in subjects for cube in subject["cubes"]):
        texts = [dimension["name"] for dimension in cube["dimensions"] if dimension["type"] == "text"]
        for _ in range(REQUESTS_PER_ROUTE):
            scope = {"cube": cube["name"], **chance.choice(ranges(cube))}
            name = chance.choice(cube["dimensions"])["name"]
            place = {"cube": cube["name"], "name": name}
            values = ask("/api/v1/cubes/{cube}/dimensions/{name}/values", path_parameters=place, query={"limit": 2})
            chosen = {"dimension": name, "values": [row["value"] for row in values]}
            by = [chance.choice(cube["dimensions"])["name"]]
            bodies = {"query": shape(chance) | {"by": by, "filters": [chosen]}}
            if cube["entities"]:
                bodies["retention"] = {"grain": chance.choice(["week", "month"]), "offsets": 2}
                bodies["lifecycle"] = {"gap": chance.randint(1, 366)}
                bodies["funnel"] = {"steps": [{"filters": []}, {"filters": [chosen]}]}
            if cube["has_sessions"]:
                bodies["paths"] = {"dimension": chance.choice(texts), "limit": 5}
            for route, body in bodies.items():
                ask(f"/api/v1/{route}", "POST", body=scope | body, media_type="application/json")


def ranges(cube):
    """A cube whose times are dates refuses hours."""
    return [it for it in RANGES if cube["has_hours"] or "T" not in "".join(it.values())]


def shape(chance):
    compare = chance.choice([{}, {"compare": "previous"}, {"compare": "year"}])
    return {"grain": chance.choice(["week", "month", "quarter", "year", "all"]), "limit": 5} | compare
