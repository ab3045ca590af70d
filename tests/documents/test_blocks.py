import random

import pytest
from bs4 import BeautifulSoup

from agent.documents.blocks import MOST_UNMARKED_RUNS, blocks, parser, sections, title
from agent.documents.export.html import render
from agent.documents.export.source import parse
from agent.documents.figures import Evidence, check, remove
from agent.documents.figures.text.layout import outline, passages

SHAPES = {
    "setext headings": "Update\n======\n\nAll about\nthe costs\n---\n\nThey fell.\n",
    "closed headings": "# Update #\n\n## Costs ##\n",
    "nested lists": "- Costs\n    - Rent\n      1. Berlin\n - Income\n\n   It rose.\n",
    "indented code": "The query:\n\n    SELECT 45 FROM sales\n\n- Item\n\n      total = 77\n",
    "an indented line that goes on with a paragraph": "It was\n    total = 77 at most.\n",
    "tilde fences": "~~~sql\n# 45\n```\n~~~\n\n~~~~py\n~~~\n- 77\n~~~~\n\nDone.\n",
    "a table without outer pipes": "Plan | Seats\n--- | ---\nPro \\| Max | 45\nFree | 77\n",
    "a table in a quotation and in a list": "> a | b\n> -|-\n> c | 4\n\n- Item\n\n  | d | e |\n  |-|-|\n  | f | 5 |\n",
    "a line right under a table": "| Plan |\n|---|\n| Pro |\nRevenue grew.\n",
    "a rule with too few columns": "| Plan | Seats |\n|---|\n| Pro | 45 |\n",
    "a heading in a quotation": "> ## Note\n> It rose.\n",
}


def squeezed(text):
    return " ".join(text.replace("\\|", "|").split())


def as_exported(document, folder):
    """Each piece of text in the HTML copy, with what it is and how many lists it is in."""
    page = BeautifulSoup(render(parse(document, folder)), "html.parser")
    seen = []
    for text in page.find_all(string=lambda text: text.strip()):
        kind = {"th": "cell", "td": "cell", "code": "code", "li": "p"}.get(text.parent.name, text.parent.name)
        seen.append((kind, len(text.find_parents("li")), "" if kind == "code" else squeezed(text)))
    return seen


def as_checked(document):
    seen = []
    for block, found in outline(document):
        texts = [squeezed(document[passage.start : passage.end]) for passage in found]
        if block.kind == "table":
            seen += [("cell", block.depth, text) for text in texts]
        else:
            kind = {"heading": f"h{block.level}", "paragraph": "p"}.get(block.kind, "code")
            seen.append((kind, block.depth, " ".join(texts)))
    return seen


def flagged(document):
    return [figure for figure in check(document, Evidence(has_history=False)) if figure.is_unsupported]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_check_and_the_export_see_the_same_blocks(shape, ending, tmp_path):
    document = SHAPES[shape].replace("\n", ending)
    assert as_checked(document) == as_exported(document, tmp_path)


@pytest.mark.parametrize(
    "document",
    [
        "Costs:\n\n    $4,500 went on rent.\n",
        "~~~\nRent was $4,500.\n~~~\n",
        "```md\n" * 9 + "Rent was $4,500.\n",
        ">" * 40 + " Rent was $4,500.\n",
        "| a |\n|-|\n| b | $4,500 |\n",
        '[rent]: https://example.com "It was $4,500"\n',
        "\ufeff# Rent was $4,500\n",
        "Rent\rwas\r\r- $4,500\r",
    ],
)
def test_no_kind_of_block_hides_prose_from_the_check(document):
    assert [document[figure.start : figure.end] for figure in flagged(document)] == ["$4,500"]


def test_a_number_that_opens_a_line_is_a_figure_only_if_it_numbers_no_item():
    assert [figure.text for figure in flagged("7043. That is all of them.\n")] == ["7043"]
    assert not flagged("**Later**\n13. Hire\n14. Launch\n")


def test_indentation_in_a_source_is_never_code():
    known = Evidence()
    known.add_text("Notes\n\n    seats = 417\n", label="notes", origin="notes.txt")
    assert [figure.status for figure in check("We have 417 seats.", known)] == ["sourced"]


def test_an_item_is_led_by_the_one_that_it_is_nested_in():
    document = "Targets:\n\n- Sales\n    - Spain\n - Costs\n"
    assert [passage.lead for passage in passages(document)] == ["", "Targets:", "Sales", "Targets:"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Hi.\n\nCosts\n-----\n\nRent is $450.\n\nNext\n----\n\nBye.\n", "Hi.\n\nNext\n----\n\nBye.\n"),
        ("Hi.\n\nCosts:\n\na | b\n-|-\nx | 45\n", "Hi.\n"),
        ("## A\n\nRent is $450.\n\n~~~sh\n# run\n~~~\n", "## A\n\n~~~sh\n# run\n~~~\n"),
        ("- Rent is $450.\n    - Berlin\n", "- Berlin\n"),
    ],
)
def test_removing_a_figure_goes_by_the_same_blocks(before, after):
    assert remove(before, flagged(before)) == after


def test_sections_and_title():
    document = "Update\n===\n\n## Costs\n\n~~~\n## no heading\n~~~\n\n### Rent\n\nRisks\n---\nNone.\n"
    assert title(document).text(document) == "Update"
    assert sections(document) == {"Costs": "~~~\n## no heading\n~~~\n\n### Rent", "Risks": "None."}
    assert title("Hello.\n\n# Update\n") is None


def test_the_blocks_of_any_text_are_in_order_and_leave_no_word_out():
    chance = random.Random(3)
    pieces = [*"\n\n\n\t >#|-•\r\0\xa0\x0c", "a", "7. ", "- ", "    ", "```", "~~~", "|-|\n", "==", "[a]: "]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=25))
        done = 0
        for block in blocks(text):
            assert done <= block.start <= block.text_start <= block.text_end <= block.end, repr(text)
            assert "a" not in text[done : block.start], repr(text)
            done = block.end
        assert "a" not in text[done:], repr(text)
        remove(text, flagged(text))


@pytest.mark.parametrize(
    "quoted",
    ["> # h", "> ---", "> ```", ">     code", "> h\n> ==", "> a|b\n> -|-", "> - # h", "> > # h", "> [a]: b", "> -"],
)
@pytest.mark.parametrize("between", ["text", "> > # h\n> text"])
def test_many_quotations_with_no_blank_line_between_them_take_linear_work(quoted, between):
    def parsed(repeats, *, limited=True):
        markdown, looked_at = parser(), []
        markdown.block.ruler.before("fence", "count", lambda *call: looked_at.append(call), {"alt": ["blockquote"]})
        if not limited:
            markdown.disable("end_quotation")
        return markdown.render(f"{quoted}\n{between}\n" * repeats), len(looked_at)

    html, work = parsed(60)
    assert parsed(180)[1] < 4 * work
    assert html == parsed(60, limited=False)[0]


def test_a_quotation_takes_in_only_so_many_runs_of_unmarked_lines():
    def quoted(document):
        return [block.is_quoted for block in blocks(document)]

    assert quoted("> one\n" + "long run\n" * 500) == [True]
    assert quoted("> marked\nunmarked\n" * MOST_UNMARKED_RUNS) == [True]
    assert quoted("> marked\nunmarked\n" * (MOST_UNMARKED_RUNS + 1)) == [True, False]


def test_the_limit_on_quotations_does_not_end_a_table():
    (table,) = blocks("a | b\n-|-\n" + "1 | 2\n" * 100)
    assert len(table.rows) == 101
