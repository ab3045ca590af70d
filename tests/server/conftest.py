"""One real server and one scripted model for the tests that need no settings of their own."""

from types import SimpleNamespace

import pytest

from tests.support.providers import Say, provider_server
from tests.support.service import serving

SECRET = "The vault's code is 4711."
TERMS = ["--runs-per-hour", "100000", "--max-body", "1", "--max-upload", "1", "--public-url", "https://agent.example"]


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """`private` is a file of the server's that no request may read. The project has a link to it."""
    folder = tmp_path_factory.mktemp("service").resolve()
    home, project, private = folder / "home", folder / "project", folder / "private" / "vault.md"
    for path, text in ((private, SECRET), (project / "notes.md", "Shared notes.")):
        path.parent.mkdir()
        path.write_text(text)
    (project / "link").symlink_to(private.parent)
    with provider_server("openai", lambda seen: Say("Done.")) as model:
        words = [*TERMS, "--model", model.spec, "--project", project, "--allow", f"write_file {folder / 'drop'}"]
        with serving(home, *words, env=model.env) as server:
            yield SimpleNamespace(
                server=server, model=model, folder=folder, home=home, project=project, private=private
            )


@pytest.fixture
def api(shared):
    return shared.server
