"""Time to outline a large repository, against reading each of its files once, and tokens against the budget.

python benchmarks/outline.py [--files N | --project PATH] [--request TEXT] [--budget N ...] [--rounds N] [--show]
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from agent.coding.context.outline import survey
from agent.coding.workspace.listing import project_files
from agent.models.base import estimate_tokens

TARGET = 5.0  # seconds
REQUEST = "The refund on an invoice is wrong when the session has expired: parse_token should retry the request."
NOUNS = "account invoice order refund session token request cache report user price stock event queue route"
VERBS = "parse load save check build send merge find render retry"
# For each suffix: its share of the files, a file's head, a function, and a line of its body.
KINDS = {
    "py": (45, "class {Noun}Service:\n", "\n    def {verb}_{noun}(self, {noun}: dict) -> int:\n{body}", "        {}\n"),
    "ts": (30, "import x from 'x';\n", "\nexport function {verb}{Noun}({noun}: {Noun}) {{\n{body}}}\n", "  {};\n"),
    "go": (8, "package main\n", "\nfunc (s *Service) {verb}{Noun}({noun} int) error {{\n{body}}}\n", "\t{}\n"),
    "java": (7, "class {Noun} {{\n", "\n  public int {verb}{Noun}(int {noun}) {{\n{body}  }}\n", "    int {};\n"),
    "md": (10, "# {Noun}\n", "\n## How to {verb} a {noun}\n{body}", "    {}\n"),
}


def generate(root: Path, count: int) -> None:
    """Sizes are skewed as in real code: most files have a few functions, and some have hundreds."""
    chance, nouns, verbs = random.Random(1), NOUNS.split(), VERBS.split()
    statements = [f"{a}_total = self.{verb}({a}, {b}, limit=20)" for a in nouns for b in nouns for verb in verbs]

    def filled(template: str, body: str = "") -> str:
        noun = chance.choice(nouns)
        return template.format(noun=noun, Noun=noun.title(), verb=chance.choice(verbs), body=body)

    (root / ".gitignore").write_text("*.log\nbuild/\n/coverage\n**/tmp/*\n!keep.log\n")
    (root / "AGENTS.md").write_text("Run the tests before you finish.\n")
    for number in range(count - 2):
        [suffix] = chance.choices(list(KINDS), [kind[0] for kind in KINDS.values()])
        _, head, function, line = KINDS[suffix]
        folder = root.joinpath(chance.choice(["src", "src", "tests"]), *chance.choices(nouns, k=chance.randint(1, 3)))
        folder.mkdir(parents=True, exist_ok=True)
        sizes = [chance.randint(2, 20) for _ in range(int(chance.lognormvariate(2.3, 1)) + 1)]
        bodies = ["".join(map(line.format, chance.choices(statements, k=size))) for size in sizes]
        text = filled(head) + "".join(filled(function, body) for body in bodies)
        (folder / f"{chance.choice(nouns)}_{number}.{suffix}").write_text(text)


def measure(root: Path, options: argparse.Namespace) -> bool:
    paths = [path for name in project_files(root) if (path := root / name).is_file()]
    size = sum(len(path.read_bytes()) for path in paths)  # so that every timed round finds the files in memory
    print(f"{len(paths):,} files, {size / 1e6:.0f} MB; median of {options.rounds}; load {os.getloadavg()[0]:.1f}")
    print("budget  tokens  seconds  CPU seconds  times reading")
    met = True
    for budget in options.budget:
        rounds = []
        for _ in range(options.rounds):
            began = time.perf_counter()
            for path in paths:
                path.read_bytes()
            read, worked = time.perf_counter(), time.process_time()
            found = survey(root, options.request, budget)
            took = time.perf_counter() - read
            rounds.append((took, time.process_time() - worked, took / (read - began)))
        seconds, busy, ratio = map(statistics.median, zip(*rounds, strict=True))
        tokens = estimate_tokens(found.outline)
        print(f"{budget:>6}  {tokens:>6}  {seconds:>7.2f}  {busy:>11.2f}  {ratio:>13.1f}")
        if options.show:
            print(found.outline, found.conventions, sep="\n\n")
        met = met and seconds < TARGET and tokens <= budget
    print(f"Under {TARGET:g} s and within the budget: {'met' if met else 'MISSED'}")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--project", type=Path, help="a real project, instead of a generated one")
    parser.add_argument("--request", default=REQUEST)
    parser.add_argument("--budget", type=int, nargs="+", default=[150, 2000, 20_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--show", action="store_true", help="print each outline")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not options.project:
            generate(Path(scratch), options.files)
        sys.exit(0 if measure(options.project or Path(scratch), options) else 1)


if __name__ == "__main__":
    main()
