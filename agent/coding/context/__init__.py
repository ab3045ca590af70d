"""What the team is told about a project: its outline, its symbols and its conventions."""
