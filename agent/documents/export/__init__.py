"""Turns a checked document into copies to send, and a page of evidence to keep."""
