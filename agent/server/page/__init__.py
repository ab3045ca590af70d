"""The review page: static files, and the parts of it that the server draws."""
