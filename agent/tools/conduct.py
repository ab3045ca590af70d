"""What a tool declares about itself, so that no other module needs a list of tool names."""

from dataclasses import dataclass
from enum import Enum, auto


class Does(Enum):
    READS = auto()  # looks at files or at memory, and changes nothing
    WRITES = auto()  # puts the text that it is given into files
    COMPUTES = auto()  # works a result out from the run's inputs, the same each time
    ASKS = auto()  # puts a question to a person
    ACTS = auto()  # anything else, such as a request or a command


class Gives(Enum):
    DATA = auto()
    TABLE = auto()  # `columns` and `rows`
    METRIC = auto()  # a table with its name, definition and statement
    CHART = auto()
    PAGE = auto()  # part of one file, and the offset of the next part
    MATCHES = auto()  # lines from several files
    WEB_PAGE = auto()  # what a server replied: its text is prose, not printed data
    NO_FACTS = auto()  # nothing that a figure may be traced to


@dataclass(frozen=True)
class Conduct:
    does: Does = Does.ACTS
    gives: Gives = Gives.DATA
    script: str | None = None  # the argument that holds a query, code or a command
    draws_to: str | None = None  # the argument without which it writes no file
    needs_tables: bool = False  # it is SQL over the input tables
    writes_whole_file: bool = False  # so a step's product can be made with it
    only_lists: bool = False  # it gives the names of files, and nothing of what they hold
    checks_an_input: bool = False  # it gives `Findings`, and that input is then no source of figures
    takes_back: bool = False  # a call keeps what it replaces in `ToolContext.undo`, until its outcome is durable
    is_default: bool = False  # a model step in a workflow file has it unless the step names its tools

    @property
    def gives_rows(self) -> bool:
        return self.gives in (Gives.TABLE, Gives.METRIC)
