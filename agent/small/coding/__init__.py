"""How the roles work with a small model, which cannot drive tools: one short question, and one block of code back.

`parts.py` lists the classes that stand in for those of `agent.coding`.
"""
