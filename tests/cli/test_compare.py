from tests.support.monthly import payments
from tests.support.terminal import tool_step, workflow

REVENUE = tool_step(
    "revenue", "measure", name="Revenue", statistic="sum", column="amount", period="{{parameters.period}}"
)
BY_STATUS = tool_step("statuses", "query_data", sql="SELECT status, count(*) AS payments FROM payments GROUP BY 1")


def test_two_runs_are_compared_in_one_period_or_each_in_its_own(journeyman, tmp_path):
    def run(period, **data):
        given = ["--input", payments(tmp_path / "payments.csv", **data), "--set", f"period={period}"]
        return journeyman("run", "--workflow", workflow(tmp_path, REVENUE, BY_STATUS), *given, "--json").json["run_id"]

    def differences(pairs):
        return {(pair["measure"], *pair["labels"].values()): pair["difference"] for pair in pairs}

    late = "late,2026-09-30,200,paid\n"
    september, corrected, october = run("2026-09"), run("2026-09", more=late), run("2026-10", through=10, more=late)
    same = journeyman("compare", september, corrected, "--json").json
    assert differences(same["facts"]) == {("revenue",): 200, ("payments", "paid"): 1, ("payments", "failed"): 0}
    assert differences(same["restated"]) == {("revenue",): 200, ("payments", "paid"): 1}

    later = journeyman("compare", september, october, "--json").json
    assert [one["period"] for one in later["runs"]] == ["2026-09", "2026-10"]
    assert (differences(later["facts"])["revenue",], differences(later["restated"])) == (1124, {("revenue",): 200})
    lines = [" ".join(line.split()) for line in journeyman("compare", september, "last").out.splitlines()]
    assert {"Revenue 4,117 5,241 +1,124 +27.3%", "Revenue, September 2026 4,117 4,317 +200 +4.9%"} <= set(lines)

    journeyman("run", "--workflow", workflow(tmp_path, tool_step("write", "write_file", path="a.csv", content="a")))
    refused = journeyman("compare", september, "last")
    assert refused.status == 2 and "has no facts to compare" in refused.err
