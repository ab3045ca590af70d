"""Doing work again: save, rerun and fork, with periods that move on and repairs for changed data."""
