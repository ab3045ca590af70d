"""The service: HTTP and WebSocket routes, the review page, and workers."""
