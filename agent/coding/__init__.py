"""The coding team: roles that plan, write, test and present a change in a working copy."""
