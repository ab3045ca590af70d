import gc


def pytest_collection_finish():
    """Every SDK is loaded by now. Without this, the collector walks them all again and again during the tests."""
    gc.freeze()
    gc.set_threshold(20_000)
