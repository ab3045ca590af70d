"""A company's update: where its numbers' changes came from, the sentences and tables that say so, and its notes."""
