"""The recipe in docs/ci.md: quiet on no change, and naming the cause of a real one."""

import os
import re
import shutil
import socket
from xml.etree import ElementTree

import pytest

from harness import HEAPLOCK, ROOT, by_name, heaplock, heaplock_json, record_to, report, run

RECIPE = (ROOT / "docs/ci.md").read_text()


@pytest.fixture(scope="module")
def printer(program):
    return lambda *flags: program("answers/printer.c", *flags)


@pytest.fixture(scope="module")
def base(printer, record):
    return record(printer())


@pytest.fixture
def check(tmp_path):
    def run_check(text, *arguments, status):
        (tmp_path / "budget.ini").write_text(text)
        return heaplock("check", "--budget", tmp_path / "budget.ini", *arguments, status=status)
    return run_check


@pytest.mark.parametrize("flags, status, verdict, causes", [
    ([], 0, "PASSED", []),
    (["-DRENAMED"], 0, "PASSED", ["escape_row"]),
    (["-DNO_DOUBLING"], 1, "FAILED", ["grow_buffer", "+1,013"]),
    (["-DLEAKS"], 1, "FAILED", ["parse_number", "+18.8 KiB"]),
    (["-DHOLD_MS=40"], 1, "FAILED", ["publish", "held"]),
], ids=["no-op", "rename", "lost doubling", "error-path leak", "longer hold"])
def test_documented_recipe(printer, tmp_path, flags, status, verdict, causes):
    def follow(*commands, status):
        run("sh", "-ec", "\n".join(commands), cwd=tmp_path, status=status,
            env={"PATH": f"{HEAPLOCK.parent}:{os.environ['PATH']}"})

    for side in ("base", "new"):
        (tmp_path / side / "build").mkdir(parents=True)
        shutil.copy(printer(), tmp_path / side / "build/bench")
    follow(*re.findall(r"^    (heaplock .*)", RECIPE, re.M), status=0)
    shutil.copy(printer(*flags), tmp_path / "new/build/bench")
    follow(*re.findall(r"```sh\n(.*?)```", RECIPE, re.S), status=status)

    lines = [line for line in (tmp_path / "profile/summary.md").read_text().splitlines() if line]
    lead = " ".join(lines[:3]).replace("\\", "")
    assert verdict in lines[0] and all(cause in lead for cause in causes), lead
    assert "load_rows" not in lead and "fill_cache" not in lead
    junit = ElementTree.parse(tmp_path / "profile/junit.xml")
    assert bool(junit.findall(".//failure")) == bool(status) and not junit.findall(".//error")
    assert (tmp_path / "profile/dashboard.html").stat().st_size


@pytest.mark.unsanitized
def test_github_workflow_is_valid():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    workflow = re.search(r"## GitHub Actions\n\n```yaml\n(.*?)```", RECIPE, re.S)[1]
    assert not run("actionlint", "-", stdin=workflow).stdout


def test_gate_takes_kept_baselines(printer, base, tmp_path):
    heaplock("pack", base, "-o", tmp_path / "kept.hlp")
    verdict = heaplock_json("gate", "--runs", 1, "-o", tmp_path / "out", "--new",
                            printer("-DLEAKS"), "--baseline", tmp_path / "kept.hlp", status=1)
    assert not verdict["passed"] and verdict["comparison"]["verdict"] == "regressed"


def test_failed_gate_leaves_no_earlier_verdict(printer, tmp_path):
    gate = ["gate", "--runs", 1, "-o", tmp_path, "--base", printer(), "--new"]
    heaplock(*gate, printer())
    assert "status 1" in heaplock(*gate, "false", status=2).stderr
    assert "NOT JUDGED" in (tmp_path / "summary.md").read_text()
    assert "status 1" in ElementTree.parse(tmp_path / "junit.xml").find(".//error").text
    heaplock(*gate, printer())
    heaplock(*gate, printer(), "--threshold", "much", status=2)
    assert "NOT JUDGED" in (tmp_path / "summary.md").read_text()


def test_gate_keeps_its_baseline_and_no_stale_run(printer, tmp_path):
    gate = ["gate", "-o", tmp_path, "--new", printer()]
    heaplock(*gate, "--runs", 2, "--base", printer())
    assert "recorded over" in heaplock(*gate, "--baseline", tmp_path / "new-2.hl", status=2).stderr
    assert (tmp_path / "new-1.hl").exists() and (tmp_path / "new-2.hl").exists()
    heaplock(*gate, "--runs", 1, "--baseline", tmp_path / "base-1.hl", tmp_path / "base-2.hl")
    assert not (tmp_path / "new-2.hl").exists()


def test_gate_does_not_pass_on_a_renamed_focus(printer, base, tmp_path):
    result = heaplock("gate", "-o", tmp_path, "--runs", 1, "--focus", "quote_row", "--new",
                      printer("-DRENAMED"), "--baseline", base, status=2)
    assert "renamed" in result.stderr


def test_verdict_mentions_a_timing_that_one_run_cannot_prove(printer, base, record):
    text = heaplock("diff", "--fail", base, record(printer("-DHOLD_MS=200"))).stdout
    assert "not proven by one run: held" in " ".join(text.split())


def test_breach_leads_with_what_grew(printer, base, record, check):
    worse, budget = record(printer("-DNO_DOUBLING")), "[all]\nmax_allocs = 73100"
    text = check(budget, "--baseline", base, "--format", "markdown", worse, status=1).stdout
    assert "grow_buffer" in text and "load_rows" not in text
    text = check(budget, worse, status=1).stdout
    assert "only the largest" in text and len(text.splitlines()) <= 12


def test_rename_hides_no_other_rule(printer, base, record, check):
    new = record(printer("-DRENAMED", "-DNO_DOUBLING"))
    old_name = "[old name]\nfunction = quote_row\nmax_allocs = 20000\n"
    growing = "[growing]\nfunction = grow_buffer\nmax_allocs = 11\n"
    result = check(old_name + growing, "--baseline", base, new, status=2)
    assert "FAIL  growing" in result.stdout and "escape_row" in result.stderr
    result = check(old_name + growing, "--format", "junit", new, status=2)
    junit = ElementTree.fromstring(result.stdout)
    assert len(junit.findall(".//error")) == len(junit.findall(".//failure")) == 1
    assert "skip  old name" in check(old_name + "optional = yes\n" + growing, new, status=1).stdout


def test_skipping_every_rule_is_no_pass(base, check):
    result = check("[a]\nfunction = gone\noptional = true\nmax_allocs = 0", "--format", "junit",
                   base, status=2)
    assert ElementTree.fromstring(result.stdout).findall(".//error")


def test_optional_rule_is_skipped_only_when_all_is_gone(printer, base, record, check):
    rule = "[all]\nmax_allocs = 1M\n[a]\noptional = true\nmax_allocs = 0\nfunction = quote_row\n"
    for more in ("function = gone", "exclude = gone"):
        check(rule + more, base, status=1)
    assert "stripped" in check(rule, record(printer("-s")), status=2).stderr


def test_rename_is_not_the_cause_of_a_regression_beside_it(program, record):
    target = "answers/split.c"
    base = record(program(target))
    for flag in ("-DRENAMED", "-DSPLIT"):
        diff = heaplock_json("diff", base, record(program(target, flag)))
        causes = [row["name"] for row in diff["changes"] if row["verdict"] == "regressed"]
        assert causes[0] == "emit" and not [name for name in causes if name.startswith("read_")]


@pytest.mark.parametrize("cached", [20, 19, 0])
def test_new_leak_beside_a_cache(printer, base, record, cached):
    new = record(printer("-DLEAKS", f"-DCACHED={cached}"))
    diff = heaplock_json("diff", "--fail", "--by", "leaked", base, new, status=1)
    row = by_name(diff["changes"])["parse_number"]
    assert row["new"] - row["base"] == 300 * 64


def test_change_under_the_threshold_is_called_that(printer, base, record):
    text = heaplock("diff", "--by", "allocs", "--threshold", "10000%", base,
                    record(printer("-DNO_DOUBLING"))).stdout
    assert re.match(r"Verdict: unchanged: .* under the threshold.*\+1,013", " ".join(text.split()))


@pytest.mark.parametrize("counts, runs, options, verdict", [
    ((10000, 1300, 0), 1, [], "inconclusive"),
    ((10000, 1300, 0), 1, ["--threshold", "5%"], "regressed"),
    ((10000, 1300, 0), 2, [], "regressed"),
    ((10000, 5000, 0), 1, [], "regressed"),
    ((10000, 1000, 1), 1, [], "regressed"),
], ids=["small", "threshold given", "repeatable", "large", "new leak"])
@pytest.mark.parametrize("workers", ["-DTHREADS", "-DFORKS"])
def test_one_run_of_threads(program, record, workers, counts, runs, options, verdict):
    target = program("answers/shared_work.c", workers)
    sides = ["--base", *[record(target, 10000, 1000, 0) for _ in range(runs)],
             "--new", *[record(target, *counts) for _ in range(runs)]]
    text = heaplock("diff", "--fail", *options, *sides, status=int(verdict == "regressed")).stdout
    assert text.startswith(f"Verdict: {verdict}")
    assert ("more runs" in " ".join(text.split())) == (verdict == "inconclusive")


@pytest.mark.parametrize("bare", [False, True])
def test_placeholders_in_the_name(tmp_path, bare):
    pid = record_to(tmp_path / "%q{RANK}-%h-%p-%%p-5%peak%.hl", "sh", "-c",
                    "echo $$; sh -c : & wait", bare=bare, env={"RANK": "%p"}).stdout.strip()
    [capture] = tmp_path.iterdir()
    assert capture.name == f"%p-{socket.gethostname()}-{pid}-%p-5%peak%.hl"
    assert len({row["pid"] for row in report(capture)["processes"]}) == 2


def test_unset_variable_in_the_name(tmp_path):
    for bare in (False, True):
        result = record_to(tmp_path / "%q{NO_SUCH}.hl", "true", bare=bare, status=0 if bare else 2)
        assert "NO_SUCH" in result.stderr and not list(tmp_path.iterdir())


def test_refusal_suggests_a_placeholder(base):
    assert "%p" in record_to(base, "true", status=2).stderr
    assert "%q{PMI_RANK}" in record_to(base, "true", env={"PMI_RANK": 1}, status=2).stderr
