"""Reads a document's English as claims. Words bind a figure to a fact, and never give a verdict."""
