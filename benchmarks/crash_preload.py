"""Imported once by the process from which the crash benchmark's workers are forked. It saves a second on each."""

import gc
import importlib
import pkgutil

PACKAGES = ("engine", "executor", "memory", "orchestrator", "planner", "store", "tools")
MODULES = (
    "benchmarks.crash",
    "agent.documents.formulas",
    "agent.small.suggestions",
    "agent.models.openai_compatible",
    "anyio._backends._asyncio",
    "bs4",
    "filelock",
    "genai_prices.data",
    "httpcore2",
    "json_repair",
    "jsonschema",
    "openai.resources.chat.chat",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
)

for name in MODULES:
    importlib.import_module(name)
for name in PACKAGES:
    package = importlib.import_module(f"agent.{name}")
    for module in pkgutil.iter_modules(package.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{package.__name__}.{module.name}")
gc.freeze()  # or each worker's collector would copy all of it
