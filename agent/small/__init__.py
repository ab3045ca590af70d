"""Everything that exists only for small models."""
