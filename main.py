"""Journeyman from a checkout: `python main.py ARGS` equals `journeyman ARGS`, with its files kept beside this one."""

import sys
from pathlib import Path

from agent.cli import main

if __name__ == "__main__":
    sys.exit(main(checkout=Path(__file__).resolve().parent))
