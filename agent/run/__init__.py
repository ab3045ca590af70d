"""What a run, a step, a recorded value and a question are: typed data over the keys that a journal stores.

Nothing here does any work or imports another part of Journeyman, so every layer can speak in these terms.
"""
