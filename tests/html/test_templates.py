import subprocess
import sys
from zipfile import ZipFile

import pytest
from jinja2 import UndefinedError

from agent import html
from agent.html import Markup

CHILD = """{% extends "standalone.html" %}
{% block title %}{{ title }}{% endblock %}
{% block body %}{{ body }}{% endblock %}"""


def page(**values):
    return html._environment().from_string(CHILD).render(values)


def test_text_is_escaped_and_markup_is_not():
    written = page(title="</title><b>", body=Markup("<p>Fine</p>"))
    assert "<title>&lt;/title&gt;&lt;b&gt;</title>" in written and "<p>Fine</p>" in written
    assert "default-src 'none'" in written and "li > ul" in written


def test_a_missing_value_is_an_error():
    with pytest.raises(UndefinedError, match="body"):
        page(title="Report")


@pytest.mark.parametrize("name", html._environment().list_templates())
def test_every_template_compiles_and_none_turns_escaping_off(name):
    html._environment().get_template(name)
    source = (html.TEMPLATES / name).read_text(encoding="utf-8").replace(" ", "")
    assert "|safe" not in source and "autoescape" not in source


def test_jinja_is_imported_on_first_use():
    subprocess.run([sys.executable, "-c", "import sys, agent.html; assert 'jinja2' not in sys.modules"], check=True)


def test_the_wheel_holds_every_template_and_style(tmp_path):
    root = html.TEMPLATES.parents[2]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    files = [*html.TEMPLATES.rglob("*.*"), *html.STYLES.iterdir()]
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {file.relative_to(root).as_posix() for file in files} <= set(wheel.namelist())
