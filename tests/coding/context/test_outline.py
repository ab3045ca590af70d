import json
import random
from dataclasses import asdict

import pytest

from agent.coding.context.outline import survey
from agent.coding.context.symbols import LANGUAGES, definitions, names, symbols
from agent.models.base import estimate_tokens
from tests.support.tool_calls import put

SHOP = {
    ".gitignore": "build/\n",
    "build/cart.py": "def built(): ...\n",
    "pyproject.toml": "[tool.ruff]\nline-length = 100\n",
    "Makefile": "all:\n",
    "src/shop/cart.py": "class Cart:\n  def total(\n    self, tax: float = 0,\n  ) -> float:\n    return 0\n",
    "src/shop/money.py": "def round_half(amount):\n  return amount\n",
    "src/shop/utils.py": "def padding(): ...\n",
    "src/shop/decoder.py": "def decode(): ...\n",
    "src/shop/mail/utils.py": "def sendInvoices(): ...\n",
    "tests/test_cart.py": "def test_total():\n  assert True\n",
    "web/app.js": "function start() {}\n",
    "web/lib/view.js": "function draw() {}\n",
}
PYTHON_TRACE = """Traceback (most recent call last):
  File "/srv/app/src/shop/cart.py", line 3, in total
  File "C:\\Users\\me\\venv\\Lib\\site-packages\\shop\\money.py", line 2, in round_half
  File "/srv/venv/lib/python3.11/site-packages/requests/utils.py", line 9, in get
  File "/usr/lib/python3.11/json/decoder.py", line 337, in raw
ValueError: no"""
NODE_TRACE = """TypeError: x is undefined
    at draw (/home/me/my site/web/lib/view.js:1:9)
    at go (/home/me/my site/node_modules/express/app.js:1:9)
    at file:///home/me/my%20site/web/app.js:4:1
    at node:internal/main/run_main_module:28:49"""


def project(folder, files):
    for name, content in files.items():
        put(folder / name, content)
    return folder


@pytest.mark.parametrize(
    ("request_text", "relevant"),
    [
        (PYTHON_TRACE, ["src/shop/money.py", "src/shop/cart.py"]),
        (NODE_TRACE, ["web/lib/view.js", "web/app.js"]),
        (
            "The cart total needs round_half, as in mail/utils.py.",
            ["src/shop/mail/utils.py", "src/shop/money.py", "src/shop/cart.py"],
        ),
        ("shop.money.other is slow", ["src/shop/money.py"]),
        ("Change the Makefile", ["Makefile"]),
        ("An invoice is sent twice", ["src/shop/mail/utils.py"]),
    ],
)
def test_what_the_request_points_at_comes_first(tmp_path, request_text, relevant):
    found = survey(project(tmp_path, SHOP), request_text, 1000)
    assert found.relevant[: len(relevant)] == relevant
    assert found.outline.startswith(relevant[0])


def test_a_librarys_frames_and_parts_of_words_point_nowhere(tmp_path):
    frames = "\n".join(PYTHON_TRACE.splitlines()[3:])
    assert survey(project(tmp_path, SHOP), f"Fix the pad.\n{frames}", 1000).relevant == []


def test_namesakes_in_tests_do_not_hide_a_definition(tmp_path):
    files = dict.fromkeys(["core.py", *(f"tests/test_{n}.py" for n in range(6))], "def load_rows(): ...\n")
    folder = project(tmp_path, files | {"rows.py": "def header(): ...\n"})
    assert survey(folder, "load_rows drops the header", 500).relevant[:2] == ["core.py", "rows.py"]


def test_a_small_project_is_shown_whole(tmp_path):
    found = survey(project(tmp_path, SHOP), "cart", 1000)
    assert "src/shop/cart.py\n 1 class Cart\n  2 def total(self, tax: float = 0) -> float\n" in found.outline
    assert all(name.rpartition("/")[2] in found.outline for name in SHOP) and "build" not in found.outline
    assert (found.files, found.language) == (len(SHOP) - 1, "Python")
    for fact in ("in src/shop/", "Tests (pytest) are in tests/", "2 spaces", "100 characters"):
        assert fact in found.conventions


def test_an_empty_folder(tmp_path):
    found = asdict(survey(tmp_path, "Write a parser", 150))
    assert found == {"outline": "", "relevant": [], "files": 0, "language": None, "conventions": ""}


def test_the_budget_always_holds(tmp_path):
    chance = random.Random(3)
    parts = ["order", "12345678", "日本語", "x" * 70, "a"]
    for number in range(150):
        name = "/".join(chance.choices(parts, k=chance.randint(1, 5))) + f"{number}.py"
        put(
            tmp_path / name,
            "".join(f"def f{chance.choice(parts)}_{n}(a, b): ...\n" for n in range(chance.randrange(60))),
        )
    put(tmp_path / "AGENTS.md", "Keep 日本語 to 1234567890 words. " * 3000)
    for budget in (150, 151, 20_000, *(chance.randrange(150, 5000) for _ in range(12))):
        found = survey(tmp_path, "order", budget)
        assert budget / 2 < estimate_tokens(found.outline) <= budget
        assert "./ (151 files)" in found.outline and len(found.relevant) == 12
        assert estimate_tokens(found.conventions) <= budget // 2 and "AGENTS.md:\nKeep" in found.conventions


def test_a_named_symbol_is_shown_from_the_end_of_a_big_file(tmp_path):
    methods = "".join(f"    def step_{n}(self): ...\n" for n in range(2000))
    put(tmp_path / "big.py", f"class Big:\n{methods}    def wrap_up(self, now): ...\n")
    outline = survey(tmp_path, "wrap_up fails", 150).outline
    assert "\n 1 class Big\n" in outline and "\n  2002 def wrap_up(self, now)\n" in outline


def test_a_definition_is_shown_for_the_words_in_its_body_and_a_long_signature_is_cut(tmp_path):
    others = "".join(f"def helper_{n}():\n    pass\n" for n in range(200))
    wanted = "def pause(first_long_argument, second_long_argument, third):\n    return jitter(backoff)\n"
    put(tmp_path / "client.py", others + wanted)
    assert "\n 401 def pause(...)\n" in survey(tmp_path, "In client.py the backoff has no jitter", 150).outline


def test_odd_files_do_no_harm(tmp_path):
    odd = {
        "binary.py": bytes(range(256)) * 99,
        "app.min.js": "function hidden(){}" + "a();" * 50_000,
        "broken.py": "def fine(a):\n    (((\ndef unclosed(",
        "wide.py": "def wide(): ...\r\n".encode("utf-16"),
        "marked.py": "def marked(): ...\n".encode("utf-8-sig"),
        "line\nend.py": "",
        "bad\udcff.py": "",
    }
    folder = project(tmp_path / "project", odd)
    for name in ("link.py", "AGENTS.md"):
        (folder / name).symlink_to(put(tmp_path / "outside.py", "def hidden(): ...\n"))
    found = survey(folder, "anything", 2000)
    assert all(f"def {name}(" in found.outline for name in ("fine", "wide", "marked"))
    assert b"hidden" not in json.dumps(asdict(found), ensure_ascii=False).encode()


def test_guides_are_those_that_govern_the_relevant_files(tmp_path):
    guides = {
        "AGENTS.md": "Root rule. " * 900,
        "CLAUDE.md": "Spare",
        "src/CLAUDE.md": "Near rule.",
        "web/AGENTS.md": "Far",
    }
    text = survey(project(tmp_path, SHOP | guides), "round_half", 600).conventions
    assert text.index("Root rule") < text.index("[cut]") < text.index("src/CLAUDE.md (for files in src/):\nNear rule.")
    assert "Spare" not in text and "Far" not in text


@pytest.mark.parametrize(
    ("language", "source", "signatures"),
    [
        (
            "Python",
            'LIMIT = 3\nasync def go(a={1: 2}):  # why\n    """\nclass Example:\n    """\n    def local(): ...\n',
            ["LIMIT", "async def go(a={1: 2})"],
        ),
        (
            "TypeScript",
            "export interface A {\n}\nexport class B<T> {\n  private async run(a: T): Promise<T> {\n    if (a) {\n"
            "    }\n  }\n}\nconst f = async (a) => {\n};\nexport type C = 1;\ndescribe('x', () => {\n",
            [
                "export interface A",
                "export class B<T>",
                "private async run(a: T): Promise<T>",
                "const f = async (a)",
                "export type C = 1",
            ],
        ),
        (
            "Go",
            "type S struct {\n}\nfunc (s *S) Run(a int) error {\n",
            ["type S struct", "func (s *S) Run(a int) error"],
        ),
        (
            "Rust",
            "pub struct S;\nimpl Show for S {\n    pub(crate) async fn go(&self) -> u8 {\n",
            ["pub struct S", "impl Show for S", "pub(crate) async fn go(&self) -> u8"],
        ),
        (
            "Java",
            "public class A {\n  public Map<K, V> all(int n) {\n    return make(n,\n  }\n  int one() { return 1; }\n",
            ["public class A", "public Map<K, V> all(int n)", "int one()"],
        ),
        ("C", "static char *copy(const char *s)\n{\n", ["static char *copy(const char *s)"]),
        (
            "Kotlin",
            "data class P(val x: Int)\nsuspend fun go(): P {\n",
            ["data class P(val x: Int)", "suspend fun go(): P"],
        ),
        (
            "JavaScript",
            "class A {\n  async exec (tag = 'x') {\n    const f = () => 1\n  }\n}\nconst b = (c || d).map(v => v)\n",
            ["class A", "async exec (tag = 'x')"],
        ),
        ("Ruby", "module M\n  def self.go(a)\n", ["module M", "def self.go(a)"]),
    ],
)
def test_signatures(language, source, signatures):
    assert [symbol.signature for symbol in symbols(source, language)] == signatures


def test_any_text_gives_symbols_that_are_in_it():
    chance = random.Random(5)
    pieces = ["def ", "class ", "fn ", "func ", "function ", "a", "é", "(", ")", "{", '"""', "\n", "\n", " ", ":", "\\"]
    seen = 0
    for language in [*LANGUAGES] * 20:
        source = "".join(chance.choices(pieces, k=200))
        found = [symbol.name for symbol in symbols(source, language)] + names(source, language)
        assert all(name and name in source for name in found)
        seen += len(found)
    assert seen > 100


def test_definitions_have_their_decorators():
    source = "@a\n@b(\n1)\nclass A:\n  @(\n  c)\n  async def f(self):\n    def local(): ...\n\n"
    source += "if x:\n  def g():\n    '\\d'\n"
    assert definitions(source) == [("A", 1, 8), ("A.f", 5, 8), ("g", 11, 12)]
    assert definitions("def broken(") == definitions("\0") == definitions("(" * 9999) == []


def test_a_guide_is_read_in_the_given_encoding(tmp_path):
    (tmp_path / "AGENTS.md").write_bytes("Пишите тесты".encode("cp1251"))
    assert "Пишите" in survey(tmp_path, "Add a test", 1000, "cp1251").conventions
