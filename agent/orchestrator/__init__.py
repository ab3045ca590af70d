"""A piece of work from request to summary."""
