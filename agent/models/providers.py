"""Who can supply a model. The menu's banner uses this, so importing it loads only the standard library.

A row here is all that a provider needs besides its class: the choice by key, the prefix of `--model`, the help and the
checks of the set-up follow from it.
"""

import os
from typing import NamedTuple

LOCAL = "local"  # the prefix of a model on this computer, which has neither a key nor an address


class Provider(NamedTuple):
    name: str  # the prefix of `--model`. In capitals it begins the names of its variables, which need a folder's trust.
    brand: str  # what people call its models
    home: str  # MODULE:NAME of a `Model` that is made from a model's id. It is imported on first use.
    keys: tuple[str, ...]  # the variables that may hold its key, in order of precedence
    default_id: str | None = None  # with one, its key alone is enough to choose it
    sdk: str | None = None  # a module that is slow to import, and so is loaded while the user types
    aliases: tuple[str, ...] = ()  # what people may type in place of its name
    server_variable: str | None = None  # if its address may be a server of the user's own, which needs no key
    about: str = ""  # for `/model`, where there is no default id to show

    @property
    def key_variable(self) -> str | None:
        """The name of the variable that holds its key, if one does."""
        return next((name for name in self.keys if os.environ.get(name, "").strip()), None)

    @property
    def has_server(self) -> bool:
        """Whether the user has named a server for it."""
        return bool(self.server_variable and os.environ.get(self.server_variable, "").strip())

    @property
    def usual_key(self) -> str:
        """The variable that the user is told to set."""
        return self.keys[-1]


# With no `--model`, the first that has a default id and a key is chosen.
_ROWS = (
    Provider(
        "anthropic",
        "Claude",
        "agent.models.claude:ClaudeModel",
        ("ANTHROPIC_API_KEY",),
        "claude-sonnet-5-5",
        sdk="anthropic",
        aliases=("claude",),
        server_variable="ANTHROPIC_BASE_URL",
    ),
    Provider(
        "gemini",
        "Gemini",
        "agent.models.gemini:GeminiModel",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),  # the order of Google's own tools
        "gemini-3.8-flash",
        sdk="google.genai",
        aliases=("google",),
    ),
    Provider(
        "openai",
        "OpenAI",
        "agent.models.openai_compatible:OpenAICompatibleModel",
        ("OPENAI_API_KEY",),
        sdk="openai",
        aliases=("gpt", "azure", "ollama", "lmstudio", "openrouter"),
        server_variable="OPENAI_BASE_URL",
        about="OpenAI, or the server in OPENAI_BASE_URL: Azure, Ollama, LM Studio",
    ),
)
PROVIDERS = {provider.name: provider for provider in _ROWS}
CHOSEN_BY_KEY = [provider for provider in _ROWS if provider.default_id]
FORMS = f"{', '.join(f'{name}:ID' for name in PROVIDERS)}, {LOCAL} or {LOCAL}:REPO_OR_PATH"


def provider_of(spec: str) -> Provider | None:
    """None for the local model, and for a model object of a program's own."""
    return PROVIDERS.get(spec.partition(":")[0])


def is_local(spec: str) -> bool:
    return spec.partition(":")[0] == LOCAL
