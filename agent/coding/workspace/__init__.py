"""The working copy, the changes in it, and applying them to the user's project."""
