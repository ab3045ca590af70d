"""The team. Each module here defines one `ROLE`, and is found by its name."""
