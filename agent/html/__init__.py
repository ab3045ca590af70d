"""The HTML of the review page, the report and exports: Jinja templates, and their styles."""
