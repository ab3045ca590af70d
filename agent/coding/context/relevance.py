"""Which of a project's files a request is about."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.coding.context.symbols import language_of
from agent.memory.words import STOP_WORDS, word_set
from agent.words import singular

LONGEST_REQUEST = 40_000  # characters; of a longer one, the start and the end count
MOST_WORDS = 40
MOST_NAMESAKES = 4  # a name that more files share points to none of them in particular
INSTRUCTIONS = word_set("""
    add fix make create write change update implement bug function method class file line code use new work
    traceback recent call last module def self return test get set one now need want
""")
TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?)/|(?:^|/)(?:test_|conftest\.)|[._](?:test|spec)\.\w+$|Tests?\.\w+$"
)
FOREIGN = re.compile(r"(?:^|/)(?:vendor|_vendor|third_party|node_modules|dist|build|generated)/|\.min\.")
PYTHON_FRAME = re.compile(r'File "([^"\n]{1,500})", line \d')
NODE_FRAME = re.compile(r"(?m)^[ \t]*+at (?:[^(\n]{1,200}+\(|async )?([^\n]{1,500}?):\d+:\d+\)?(?: \{)?[ \t\r]*$")
INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|node_modules)/")
STANDARD = re.compile(r"(?i)/lib/python[\d.]+/|/python[\d.]*/lib/|^node:|^<")


@dataclass(frozen=True)
class RequestTerms:
    """A request, as what it may call things in the code."""

    text: str
    names: frozenset[str]  # every identifier
    code_names: frozenset[str]  # those that cannot be ordinary words
    words: dict[str, re.Pattern[str]]  # a stem, and how it looks as the start of a part of a name

    @classmethod
    def of(cls, request: str) -> "RequestTerms":
        half = LONGEST_REQUEST // 2
        text = request if len(request) <= LONGEST_REQUEST else f"{request[:half]}\n{request[-half:]}"
        prose = NODE_FRAME.sub(lambda frame: frame[0].replace(frame[1], ""), PYTHON_FRAME.sub("", text))
        prose = prose.replace("__init__.py", "")  # or every constructor would count as named
        names = re.findall(r"\b[^\W\d]\w*+", prose)
        marked = re.findall(
            r"`(\w++)|\b(\w++)[(`]|(?:\w\.|, in |\bat |\bclass )(\w++)|\b(\w++) (?:function|class|method)", prose
        )
        code_names = {name for name in names if re.search(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]", name)}
        parts = (part.lower() for name in names for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name))
        meant = (
            part
            for part in parts
            if 2 < len(part) < 40 and part not in STOP_WORDS and singular(part) not in INSTRUCTIONS
        )
        stems = list(dict.fromkeys(map(_stem, meant)))[:MOST_WORDS]
        words = {stem: _as_part(stem) for stem in stems}
        return cls(text, frozenset(names), frozenset(code_names | set(map("".join, marked))), words)

    def weight_of(self, name: str, body: str) -> int:
        """How much a definition has of the request's words. Those in its name count twice more."""
        return 2 * len(self.words_in(name)) + len(self.words_in(body))

    def words_in(self, text: str) -> list[str]:
        lowered = text.lower()
        return [stem for stem, pattern in self.words.items() if stem in lowered and pattern.search(text)]


def ranked(terms: RequestTerms, defined: Mapping[str, Sequence[str]]) -> list[str]:
    """The files that have to do with the request, best first. `defined` has every file, with the names in it."""
    definers: dict[str, list[str]] = defaultdict(list)
    for path, names in defined.items():
        for name in terms.names.intersection(names):
            definers[name].append(path)
    scores = _scores(terms, defined, definers)

    def best(paths: Sequence[str]) -> list[str]:
        return sorted(paths, key=lambda path: (-scores.get(path, 0), path.count("/"), path))

    finder = PathFinder(list(defined))
    # The innermost frame first: Python prints it last, and Node first.
    frames = [*reversed(PYTHON_FRAME.findall(terms.text)), *NODE_FRAME.findall(terms.text)]
    traced = [path for frame in dict.fromkeys(frames) for path in best(finder.find(frame))[:1]]
    mentions = re.findall(r"[\w.@+~/\\-]++", NODE_FRAME.sub("", PYTHON_FRAME.sub("", terms.text)))
    named = [path for one in dict.fromkeys(mentions) for path in best(finder.mentioned(one))[:MOST_NAMESAKES]]
    # Helpers and stand-ins in tests often have the name of the real thing.
    homes = (
        [path for path in definers[name] if not is_secondary(path)] or definers[name]
        for name in terms.code_names & definers.keys()
    )
    defining = best([path for paths in homes if len(paths) <= MOST_NAMESAKES for path in paths])
    return list(dict.fromkeys([*traced, *named, *defining, *best(list(scores))]))


class PathFinder:
    """The project's files for a path that may come from another folder or machine."""

    def __init__(self, paths: list[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2].lower()].append(path)

    def mentioned(self, word: str) -> list[str]:
        word = word.rstrip(".")
        if "." not in word and "/" not in word:  # Makefile, but not "the build script"
            return [path for path in self.find(word) or self.find(f"{word}.md") if not word.islower() and word in path]
        if found := self.find(word):
            return found
        parts = word.split(".")[:8]  # a module, perhaps with something in it
        modules = ("/".join(parts[:size]) + end for size in range(len(parts), 1, -1) for end in (".py", "/__init__.py"))
        return next(filter(None, (self._ending_in(module.lower()) for module in modules)), [])

    def find(self, text: str) -> list[str]:
        text = re.sub(r"\\+", "/", text).lower()
        # The project itself may be installed, but a library's utils.py is not the project's.
        if installed := INSTALLED.match(text):
            return self._ending_in(text[installed.end() :])
        if STANDARD.search(text):
            return []
        parts = text.split("/")[-30:]
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            if found := self._ending_in(ending):
                return [path for path in found if path.lower() == ending and len(parts) > 1] or found
        return []

    def _ending_in(self, ending: str) -> list[str]:
        namesakes = self._by_name.get(ending.rpartition("/")[2], [])
        return [path for path in namesakes if f"/{path.lower()}".endswith(f"/{ending}")]


def _scores(
    terms: RequestTerms, defined: Mapping[str, Sequence[str]], definers: dict[str, list[str]]
) -> dict[str, float]:
    """A word counts for more the fewer files have it, and most in a file's own name."""
    hits = {path: found for path, names in defined.items() if (found := _word_weights(terms, path, names))}
    spread = Counter(word for found in hits.values() for word in found)

    def rarity(files: int) -> float:
        return math.log(1 + len(defined) / files)

    scores = {
        path: sum(weight * rarity(spread[word]) for word, weight in found.items()) for path, found in hits.items()
    }
    for name, paths in definers.items():
        if weight := _name_weight(terms, name):
            for path in paths:
                scores[path] = scores.get(path, 0) + rarity(len(paths)) * weight
    for path in scores:
        if is_secondary(path) or not language_of(path):
            scores[path] *= 0.5
    return scores


def _word_weights(terms: RequestTerms, path: str, names: Sequence[str]) -> dict[str, float]:
    """The request's words that the file has, in its path or in the names that it defines."""
    # A file with hundreds of names has most words somewhere.
    weights = dict.fromkeys(terms.words_in(" ".join(names)), 1 / (1 + len(names) / 100))
    title = path.rpartition("/")[2].partition(".")[0].strip("_")
    for word in terms.words_in(path):
        if terms.words[word].fullmatch(title):
            weight = 3
        elif terms.words[word].search(title):
            weight = 2
        else:  # it is in the name of a folder
            weight = 1
        weights[word] = weights.get(word, 0) + weight
    return weights


def _name_weight(terms: RequestTerms, name: str) -> float:
    """For a name that a file defines and the request has: less if it could be an ordinary word."""
    if name in terms.code_names:
        return 1
    return 0.3 if _stem(name.lower()) in terms.words else 0


def is_secondary(path: str) -> bool:
    return bool(TEST.search(path) or FOREIGN.search(path))


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(?:ing|ed|ie|e|y)$", "", singular(word))


def _as_part(stem: str) -> re.Pattern[str]:
    whole = "s?(?![a-z])" if len(stem) < 4 else "[a-z]{0,3}s?(?![a-z])"
    return re.compile(f"(?:{stem}(?<![A-Za-z]{stem})|{stem.capitalize()}|{stem.upper()}){whole}")
