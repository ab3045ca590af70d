"""Does `journeyman metrics` give a company's true values, with no model?

    python benchmarks/company.py --truth TRUTH.json FOLDER...

TRUTH.json has each month's values by measure, with `_plan` after a measure of the plan. Each folder is asked for every
month up to its own last. It exits 1 if a value is missing or differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def metrics(folder: Path, home: str, *more: str) -> dict[str, Any]:
    command = [
        sys.executable,
        str(ROOT / "main.py"),
        "metrics",
        "--input",
        str(folder),
        "--home",
        home,
        "--json",
        *more,
    ]
    printed: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return printed


def values(printed: dict[str, Any]) -> dict[str, float]:
    facts = [fact for fact in printed["facts"] if fact["period"] == printed["period"] and not fact["labels"]]
    return {fact["measure"] + ("_plan" if fact["scenario"] == "plan" else ""): fact["value"] for fact in facts}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--truth", type=Path, required=True)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    arguments = parser.parse_args()
    truth, right, asked = json.loads(arguments.truth.read_text()), 0, 0
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as home:
            last = metrics(folder, home)["period"]
            for month in (month for month in truth if month <= last):
                found = values(metrics(folder, home, "--set", f"period={month}"))
                for measure, wanted in truth[month].items():
                    asked += 1
                    if measure in found and abs(found[measure] - wanted) < 0.011:
                        right += 1
                    else:
                        print(f"{folder.name} {month} {measure}: {found.get(measure)}, not {wanted}")
    print(f"{right} of {asked} values are right")
    return int(right < asked or not asked)


if __name__ == "__main__":
    sys.exit(main())
