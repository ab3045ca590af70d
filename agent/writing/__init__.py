"""A document's life: it is checked, furnished, revised, reviewed and exported."""
