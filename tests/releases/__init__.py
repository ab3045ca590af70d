"""Runs that a release recorded, cut after each event and resumed by today's code.

    python benchmarks/releases.py                             # every cut
    python benchmarks/releases.py --only bd994f1/graph:22+    # one cut; with "+", the world is ahead of the journal
    python benchmarks/releases.py --record NAME --python RELEASE/.venv/bin/python
    python benchmarks/releases.py --record format-2 --only graph workflow    # today's format, until it is released

`scenarios/` says what is run, and what the model and the person say. The product is reached only through its command
line, its public classes and its routes, so the same scenarios run under any release's interpreter.
"""
