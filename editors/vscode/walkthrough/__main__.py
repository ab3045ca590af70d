"""Uses the packaged extension in code-server, against real servers. Only the model is scripted. Linux only.

From the repository's root: python -m editors.vscode.walkthrough --pictures FOLDER [SCENE...]
"""

import argparse
import os
import shutil
import signal
import tempfile
from pathlib import Path

from agent.wiring.trust import KEYS, OURS
from editors.vscode.walkthrough import failing, starting, working
from editors.vscode.walkthrough.desk import JOURNEYMAN, Desk
from editors.vscode.walkthrough.model import scripted_model
from editors.vscode.walkthrough.window import until, window

SCENES = {
    scene.__name__: scene
    for scene in (
        starting.first_request,
        working.question,
        working.drafts,
        working.follow_up_and_undo,
        working.all_that_lands,
        working.rejection,
        failing.try_again,
        failing.limit,
        failing.permission,
        failing.terminal,
        starting.own_server,
        starting.two_folders,
        working.closed_window,
    )
}


def environment(scratch):
    """With none of this user's keys, settings or models."""
    env = {name: value for name, value in os.environ.items() if not (name in KEYS or OURS.fullmatch(name))}
    env["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder) != JOURNEYMAN.parent)
    folders = {"XDG_CONFIG_HOME": "config", "XDG_DATA_HOME": "data", "XDG_CACHE_HOME": "cache", "HF_HOME": "models"}
    return env | {name: str(scratch / folder) for name, folder in folders.items()} | {"HF_HUB_OFFLINE": "1"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, required=True, help="the folder for screenshots")
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=f"some of: {', '.join(SCENES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenes) - SCENES.keys():
        parser.error(f"There is no scene {unknown.pop()}. See --help.")
    if missing := [name for name in ("code-server", "chromium") if not shutil.which(name)]:
        parser.error(f"{missing[0]} is not on PATH.")
    with tempfile.TemporaryDirectory() as temporary, scripted_model() as model:
        scratch = Path(temporary).resolve()
        desk = Desk(scratch, model, environment(scratch))
        try:
            with window(scratch, desk.shop, desk.env, desk.settings(), arguments.pictures) as desk.editor:
                for name in arguments.scenes or SCENES:
                    print(name, flush=True)
                    SCENES[name](desk)
                    desk.editor.command("View: Close All Editors")
                    desk.restore_files()
        finally:
            model.may_write.set()
            for server in desk.servers():
                os.kill(server, signal.SIGTERM)
            until(lambda: not desk.servers(), "the servers stop")
    print("The walk-through passed.")


if __name__ == "__main__":
    main()
