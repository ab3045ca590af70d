from agent import ToolRegistry, tools
from agent.tools.catalogue import builtins, conduct_of, names_where
from agent.tools.conduct import Conduct, Does


def test_each_tool_is_named_after_its_class():
    assert [tool.name for tool in builtins().values()] == list(tools.CLASS_NAMES)
    assert ToolRegistry.with_builtins().names() == list(tools.CLASS_NAMES)


def test_a_name_in_a_journal_gives_what_its_tool_declares():
    assert all(conduct_of(tool.name) == tool.conduct for tool in ToolRegistry.with_builtins())
    assert conduct_of("recall").does is Does.READS
    assert conduct_of("someones_own") == conduct_of(None) == Conduct()


def test_tools_are_found_by_what_they_do():
    assert names_where(lambda conduct: conduct.does is Does.WRITES) == ("write_file", "edit_file")
