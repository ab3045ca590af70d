"""A project as a model first sees it: files and symbols within a budget, in most detail where the request points."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from agent.coding.context.conventions import conventions
from agent.coding.context.project_text import ProjectText
from agent.coding.context.relevance import FOREIGN, RequestTerms, is_secondary, ranked
from agent.coding.context.symbols import Symbol, bodies, language_of, names, symbols
from agent.coding.workspace.listing import project_files
from agent.coding.workspace.source import read_start
from agent.documents.options import DEFAULT_ENCODING
from agent.models.base import estimate_tokens
from agent.words import plural

MOST_RELEVANT = 12
MOST_DETAILED = 300
MOST_SCANNED = 256 * 2**10  # bytes of each file
MOST_BODY_LINES = 80  # of a definition, in which the request's words are looked for
LONGEST_SHOWN = 50  # characters of a signature
MINIFIED = 500  # bytes in the average line


@dataclass(frozen=True, slots=True)
class Survey:
    outline: str
    relevant: list[str]  # best first
    files: int
    language: str | None
    conventions: str  # in a budget of its own


def survey(
    folder: Path,
    request: str,
    budget: int,
    encoding: str = DEFAULT_ENCODING,
    *,
    rules_budget: int | None = None,
    files: list[str] | None = None,
) -> Survey:
    """Blocks. Every source file is scanned for names, and only those that are shown are read for signatures.

    The budgets are in tokens: one for the outline, and one for the conventions, by default half as many.
    """
    project, every = ProjectText(folder, encoding), project_files(folder) if files is None else files
    paths = [path for path in every if path.isprintable()]  # a name with a line end in it could pose as other lines
    defined = {path: _names(project, path) for path in paths}
    terms = RequestTerms.of(request)
    order = ranked(terms, defined)
    relevant = order[:MOST_RELEVANT]
    rest = sorted(defined.keys() - order, key=lambda path: (is_secondary(path), path.count("/"), path))
    others = [path for path in order[MOST_RELEVANT:] + rest if defined[path]][:MOST_DETAILED]

    tree = Tree(paths, relevant)
    details = _details(project, terms, relevant, others, budget - _cost(tree.lines(budget // 4)) - 2)
    lines = tree.lines(budget - _cost(details) - 2)
    if details:
        lines = [*details, "", *lines]
    while lines and estimate_tokens("\n".join(lines)) > budget:  # the estimates of lines need not add up exactly
        lines.pop()
    own = [path for path in paths if not FOREIGN.search(path)] or paths
    counts = Counter(filter(None, map(language_of, own)))
    language = max(counts, key=lambda one: (one != "Shell", counts[one]), default=None)
    rules = conventions(project, own, relevant, language, budget // 2 if rules_budget is None else rules_budget)
    return Survey("\n".join(lines), relevant, len(every), language, rules)


def _cost(lines: list[str]) -> int:
    return estimate_tokens("\n".join(lines)) + 1 if lines else 0


def _names(project: ProjectText, path: str) -> list[str]:
    if not (language := language_of(path)):
        return []
    start = read_start(f"{project.folder}/{path}", MOST_SCANNED)
    if len(start) > MINIFIED * (start.count(b"\n") + 4) and b"\r" not in start:
        return []
    if b"\0" in start or b"\n" not in start:
        return names(project.start_of(path, MOST_SCANNED), language)
    return names(start.decode("utf-8-sig", "replace"), language)  # much quicker, and most names are ASCII


class OutlinedFile:
    """One file in the outline. It grows by its symbols and their lines, those that the request names first."""

    def __init__(self, project: ProjectText, path: str, terms: RequestTerms, *, is_relevant: bool) -> None:
        self.path = path
        language = language_of(path)
        source = project.start_of(path, MOST_SCANNED) if _names(project, path) else ""
        self._symbols = symbols(source, language) if language else []
        self._shown: set[int] = set()
        texts = bodies(source, self._symbols, MOST_BODY_LINES if is_relevant else 0)
        priorities = [_priority(symbol, text, terms) for symbol, text in zip(self._symbols, texts, strict=True)]
        self._waiting = sorted(range(len(priorities)), key=priorities.__getitem__)[::-1]
        self.cost = _cost(self.lines())

    def grow(self, limit: int) -> None:
        while self._waiting:
            added = [at for at in self._with_parents(self._waiting[-1]) if at not in self._shown]
            cost = sum(estimate_tokens(self._line(at) + "\n") for at in added)
            if self.cost + cost > limit:
                return
            self._waiting.pop()
            self._shown.update(added)
            self.cost += cost

    def lines(self) -> list[str]:
        hidden = len(self._symbols) - len(self._shown)
        return [self.path + (f" (+{hidden} symbols)" if hidden else ""), *map(self._line, sorted(self._shown))]

    def _with_parents(self, at: int) -> list[int]:
        chain = [at]
        while (parent := self._symbols[chain[-1]].parent) is not None:
            chain.append(parent)
        return chain

    def _line(self, at: int) -> str:
        symbol = self._symbols[at]
        head, bracket, _ = symbol.signature.partition(f"{symbol.name}(")
        is_long = bracket and len(symbol.signature) > LONGEST_SHOWN  # its room is better spent on other names
        signature = f"{head}{bracket}...)" if is_long else symbol.signature
        return f"{' ' * len(self._with_parents(at))}{symbol.line} {signature}"


def _priority(symbol: Symbol, body: str, terms: RequestTerms) -> tuple[int, ...]:
    name, is_inner = symbol.name, symbol.parent is not None
    is_private = name.startswith("_") and name != "__init__"
    return name not in terms.code_names, -terms.weight_of(name, body), name.isupper(), is_private, is_inner


def _details(
    project: ProjectText, terms: RequestTerms, relevant: list[str], others: list[str], budget: int
) -> list[str]:
    entries: dict[str, OutlinedFile] = {}
    left = budget

    def give(path: str, share: int) -> bool:
        nonlocal left
        entry = entries.get(path) or OutlinedFile(project, path, terms, is_relevant=path in relevant)
        had = entry.cost if path in entries else 0
        if entry.cost - had > left:
            return False
        entry.grow(min(share, had + left))
        entries[path] = entry
        left -= entry.cost - had
        return True

    for rank, path in enumerate(relevant):
        give(path, max(budget // (rank + 3), 50))
    for path in others:
        if left < 30 or not give(path, max(budget // 60, 80)):
            break
    for path in list(entries):
        give(path, budget)
    return [line for entry in entries.values() for line in entry.lines()]


class Tree:
    """A line for each folder that there is room to open: those above relevant files first, then from the top down."""

    def __init__(self, paths: list[str], relevant: list[str]) -> None:
        self._files: dict[str, list[str]] = defaultdict(list)
        self._folders: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        for path in paths:
            self._files[_parent(path)].append(path)
        for folder, files in self._files.items():
            for one in _lineage(folder):
                if one and one not in self._counts:
                    self._folders[_parent(one)].append(one)
                self._counts[one] += len(files)
        self._near = {one for path in relevant[:4] for one in _lineage(path)}

    def lines(self, budget: int) -> list[str]:
        opened: dict[str, str] = {}
        waiting = [(False, 0, "")] if self._counts else []
        left = budget
        while waiting and left > 10:
            *_, folder = heapq.heappop(waiting)
            is_last = not waiting and not self._folders[folder]
            if line := self._line(folder, left if is_last else min(left, max(budget // 4, 60))):
                opened[folder] = line
                left -= _cost([line])
                for child in map(self._past_empty, self._folders[folder]):
                    heapq.heappush(waiting, (child not in self._near, child.count("/"), child))
        return [opened[folder] for folder in sorted(opened, key=lambda folder: folder.split("/"))]

    def _past_empty(self, folder: str) -> str:
        """src/main/java/com is one step."""
        while len(self._folders[folder]) == 1 and not self._files[folder]:
            folder = self._folders[folder][0]
        return folder

    def _line(self, folder: str, budget: int) -> str | None:
        start = len(folder) + bool(folder)
        folders = sorted(
            map(self._past_empty, self._folders[folder]), key=lambda one: (one not in self._near, -self._counts[one])
        )
        items = [(f"{one[start:]}/ ({self._counts[one]})", self._counts[one]) for one in folders]
        items += [(path[start:], 1) for path in self._files[folder]]
        hidden = self._counts[folder]
        head = f"{folder or '.'}/ ({hidden} {plural(hidden, 'file')}): "
        budget -= _cost([f"{head}+{hidden} more"])
        shown = []
        for text, count in items:
            if (budget := budget - estimate_tokens(f"{text}, ")) < 0:
                break
            shown.append(text)
            hidden -= count
        if folder and not shown:
            return None
        if hidden:
            shown.append(f"+{hidden} more")
        return head + ", ".join(shown)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _lineage(path: str) -> list[str]:
    parts = path.split("/") if path else []
    return ["/".join(parts[:size]) for size in range(len(parts) + 1)]
