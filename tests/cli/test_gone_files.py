import json
from pathlib import Path

from tests.support.workflows import step


def test_a_listed_file_that_is_gone_is_named(journeyman, tmp_path):
    steps = [
        step(name, "write_file", path=f"{name}.{kind}", content="Text") for name, kind in (("a", "md"), ("b", "csv"))
    ]
    (tmp_path / "flow.json").write_text(json.dumps({"steps": steps}))
    outputs = journeyman("run", "--workflow", "flow.json", "--json").json["outputs"]
    [table] = [path for path in outputs if path.endswith(".csv")]
    assert "gone" not in journeyman("outputs").err
    Path(table).unlink()
    for command in (["outputs"], ["show"], ["export", "--format", "md"], ["outputs", "--json"]):
        ended = journeyman(*command)
        assert ended.status == 0 and f"now gone: {table}" in " ".join(ended.err.split())
    assert any(table in notice for notice in journeyman("show", "--json").json["notices"])
