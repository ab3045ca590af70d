"""The one place that picks concrete parts, for the front ends and for the public classes."""
