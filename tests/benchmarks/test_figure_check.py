from benchmarks.figure_check import TUNING, measure


def test_invented_figures_are_flagged_and_true_ones_are_not():
    score = measure(TUNING, businesses=7, seed=0)
    assert min(score.total.values()) >= 300
    assert score.rate("invented") >= 0.98, score.misses
    assert score.rate("true") <= 0.02, score.misses
