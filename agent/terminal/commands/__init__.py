"""Each command is written once, and serves both the command line and the prompt."""
