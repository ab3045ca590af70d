"""A change as a patch or as a commit. Every function here blocks."""
