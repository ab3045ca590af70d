"""Two small projects, and the work that the scripted model does on them."""

import io

from PIL import Image

from editors.vscode.walkthrough.model import Job


def _png(colour):
    picture = io.BytesIO()
    Image.new("RGB", (160, 90), colour).save(picture, "PNG")
    return picture.getvalue()


SHOP = {
    "shop.py": b"def total(prices):\n    return sum(prices)\n",
    "test_shop.py": b"from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    "rates.json": b'{\n  "tax": 0.2,\n  "tax": 0.1\n}\n',  # the editor warns of the repeated key
    "deploy.sh": b"#!/bin/sh\necho old\n",
    "menu.txt": "café 2\nthé 3\n".encode("latin-1"),
    "icon.svg": b'<svg xmlns="http://www.w3.org/2000/svg">\n  <circle r="9" fill="red"/>\n</svg>\n',
    "logo.png": _png("firebrick"),
    "draft.png": _png("seagreen"),
}
BLOG = {"post.md": b"# Helo\n"}

MARKUP = "<img src=x onerror=alert(1)> [link](command:workbench.action.closeFolder)"
FEEDBACK = "Round the result to cents"
FIRST, ROUNDED = "total(prices) * 1.2", "round(total(prices) * 1.2, 2)"
TEST = "from shop import with_tax\n\n\ndef test_with_tax():\n    assert with_tax([10]) == 12\n"

TAX = Job(
    task="Add with_tax(prices) to shop.py, at the first rate here",
    step="Add with_tax and a test",
    changes=[
        ("shop.py", f"{SHOP['shop.py'].decode()}\n\ndef with_tax(prices):\n    return {FIRST}\n"),
        ("test_tax.py", TEST),
    ],
    summary=f"Adds with_tax, at 20%. {MARKUP}",
    caveats=["rates.json gives two rates, and I used the first."],
)
ROUNDING = Job(FEEDBACK, "Round with_tax to cents", [("shop.py", FIRST, ROUNDED)], "Adds with_tax, rounded to cents.")
DOUBLE = Job(
    task="Now do the same for a double rate",
    step="Add with_double_tax",
    changes=[("double.py", "def with_double_tax(prices):\n    return sum(prices) * 1.4\n")],
    summary="Adds with_double_tax.",
)
TYPO = Job("Fix the title of the post", "Correct the title", [("post.md", "Helo", "Hello")], "Corrects the title.")
REBRAND = Job(
    task="Give the shop its green look",
    step="Change the pictures, the menu and the script",
    changes=[
        {"path": "deploy.sh", "old": "old", "new": "green", "executable": True},
        ("menu.txt", "café 2", "café vert 2"),
        ("icon.svg", "red", "green"),
        {"path": "logo.png", "delete": True},
        {"path": "draft.png", "move_to": "logo.png"},
    ],
    summary="Makes the icon and the logo green, and renames the coffee.",
    assumptions=["draft.png is the new logo."],
)
QUESTION = Job(
    task="Where are prices added up?",
    answer=(
        "They are added up in **one place**, `total`, at shop.py:2.\n\n```python\nreturn sum(prices)\n```\n\n"
        f"- `test_shop.py:5` tests it.\n- No tax is added. {MARKUP}"
    ),
)
