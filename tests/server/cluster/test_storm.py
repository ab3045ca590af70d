from benchmarks.cluster import measure
from tests.support.temporal import require_programs


async def test_runs_survive_a_killed_and_a_frozen_worker_and_send_nothing_twice(tmp_path):
    require_programs()
    report = await measure(tmp_path, count=10, kills=1, workers=2, heartbeat=4, seed=1)
    assert report.faults == []
    assert (report.posts, report.twice) == (20, 0)
    assert report.settled.keys() <= {"completed", "waiting"}
    assert report.hit["kill"][0] and report.hit["freeze"][0]
    assert report.takeovers >= 2 and report.forced
