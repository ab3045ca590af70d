"""The one place where a `Runner` is put together. The terminal, the library and the server differ in their settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.engine.driver import Hooks
from agent.engine.limits import Limits
from agent.engine.storage import Store
from agent.orchestrator.run_limits import RunLimits
from agent.orchestrator.runner import Runner, ServicesFor
from agent.run.details import RunOptions
from agent.wiring.settings import Settings
from agent.wiring.step_kinds import STEP_KINDS


def build_runner(
    settings: Settings,
    store: Store,
    outputs: Path,
    services_for: ServicesFor,
    hooks: Hooks | None = None,
    *,
    on_notice: Callable[[str], None] = lambda notice: None,
    folder: Path | None = None,
    scratch: Path | None = None,
    is_attended: bool = True,
) -> Runner:
    """A flagged model, strategy or limit also applies to a run that is resumed. Any other is only a default."""
    limits: dict[str, Any] = settings.limits
    flagged_limits = {name: value for name, value in limits.items() if name in settings.flagged}
    return Runner(
        store,
        outputs,
        services_for,
        STEP_KINDS,
        model=settings.model if "model" in settings.flagged else None,
        default_model=settings.model,
        strategy=settings.strategy if "strategy" in settings.flagged else None,
        default_strategy=settings.strategy,
        workspace=settings.workspace,
        options=RunOptions.read(settings.lasting),
        limits=RunLimits(given=Limits(**flagged_limits), defaults=Limits(**limits)),
        hooks=hooks or Hooks(),
        on_notice=on_notice,
        folder=folder or Path.cwd(),
        scratch=scratch,
        is_attended=is_attended,
    )
