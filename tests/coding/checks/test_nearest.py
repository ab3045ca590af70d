import pytest

from agent.coding.checks import nearest_tests
from agent.coding.checks.nearest import MOST_FILES
from tests.support.projects import write

PYTHON, SCRIPT, GO = "\ndef test_it(): pass\n", "\nit('works', () => {})\n", "func TestIt(t *testing.T) {}\n"
PROJECT = {
    "tests/test_cart.py": "from shop.cart import total" + PYTHON,
    "tests/test_bills.py": "from shop import (\n    prices,\n    cart,\n)" + PYTHON,
    "tests/test_prices.py": PYTHON,
    "tests/test_helpers.py": "import shop.cart",
    "tests/slow/test_load.py": PYTHON,
    "src/shop/tax/tests.py": "from . import rates" + PYTHON,
    "web/cart.spec.ts": SCRIPT,
    "test/page.js": "const view = require('../web/view')" + SCRIPT,
    "test/support.js": "require('../web/view')",
    "api/a_test.go": GO,
    "api/routes_test.go": GO,
    "db/routes_test.go": GO,
    "crate/src/parse.rs": "#[test] fn parses() {}",
    "crate/tests/all.rs": "use shop::{parse::Parser, print};\n#[test] fn all() {}",
}


@pytest.mark.parametrize(
    ("changed", "nearest"),
    [
        (["src/shop/cart.py"], ["tests/test_cart.py", "tests/test_bills.py"]),
        (
            ["src/shop/prices.py", "tests/test_cart.py"],
            [f"tests/test_{name}.py" for name in ("cart", "prices", "bills")],
        ),
        (["src/shop/tax/rates.py"], ["src/shop/tax/tests.py"]),
        (["tests/slow/conftest.py"], ["tests/slow/test_load.py"]),
        (["web/cart.tsx", "web/view/index.js"], ["web/cart.spec.ts", "test/page.js"]),
        (["api/routes.go"], ["api/routes_test.go", "api/a_test.go"]),
        (["crate/src/parse.rs"], ["crate/src/parse.rs", "crate/tests/all.rs"]),
        (["README.md", "tests/test_deleted.py", "src/shop/unused.py"], []),
    ],
)
def test_what_is_near(tmp_path, changed, nearest):
    assert nearest_tests(write(tmp_path, PROJECT), changed) == nearest


def test_all_the_tests_are_no_selection(tmp_path):
    assert nearest_tests(write(tmp_path, {"test_cart.py": PYTHON, "conftest.py": ""}), ["cart.py"]) == []


def test_a_module_that_all_import_keeps_its_own_test_first(tmp_path):
    files = {f"test_{name}.py": "import zoo" + PYTHON for name in [*range(30), "zoo"]}
    nearest = nearest_tests(write(tmp_path, files), ["zoo.py"])
    assert (nearest[0], len(nearest)) == ("test_zoo.py", MOST_FILES)
