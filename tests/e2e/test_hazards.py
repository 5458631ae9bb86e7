"""Programs that break preloaded profilers. cases.json has their output and exact counts."""

import json

import pytest

from harness import PROGRAMS, record_to, report, run

HAZARDS = PROGRAMS / "hazards"
CASES = json.loads((HAZARDS / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hazard(case, tmp_path):
    run("sh", "-c", case["build"], cwd=tmp_path, env={"SRC": HAZARDS})
    for bare in (False, True):
        capture = tmp_path / f"{bare}.hl"
        status = case["exit"] if bare or case["exit"] >= 0 else 128 - case["exit"]
        result = record_to(capture, f"./{case['name']}", bare=bare, cwd=tmp_path, status=status)
        assert result.stdout == case["stdout"]
        found = report(capture)
        for expected in case["expect"]:
            row = found["by"].get(expected["function"], {})
            for metric in {"allocs", "bytes", "leaked_bytes", "acquisitions"} & set(expected):
                assert row.get(metric, 0) == expected[metric], (expected["function"], metric)
        for metric, limit in case.get("below", {}).items():
            assert found["totals"][metric] < limit
        assert found["complete"] or case["name"] == "signal_lock", found["limitations"]
