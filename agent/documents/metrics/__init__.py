"""Metrics whose definition is worked out from the query, so that the two cannot disagree."""
