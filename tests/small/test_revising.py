from agent.run.steps import Revision
from agent.small.furnishing import DEFINITIONS, KEY_FIGURES, NO_DATES, without_figures
from agent.small.revising import GivenDaysOnly, OneTextReviser
from agent.writing.placeholders import Placeholders


def test_only_the_document_that_the_request_means_is_shown():
    def shown(request):
        revision = Revision(prompt=request, request=request, revises=[], doubted=[])
        texts = {"plan.md": "Risks\n=====\n", "update.md": "# News\n", "deck.docx": "# Risks and news\n"}
        return OneTextReviser(None, None, revision).documents_to_show(texts)

    assert shown("Add a risk") == shown("Shorten the plan") == ["plan.md"]
    assert shown("Make it warmer") == ["update.md"]


def test_what_is_put_in_by_rule_is_taken_out_and_the_models_own_table_stays():
    table = "| Metric | Value |\n| --- | ---: |\n| Seats | 417 |"
    furnished = [KEY_FIGURES, table, NO_DATES, "![Seats](seats.png)", "## Next", table, DEFINITIONS, "- **Seats**: all"]
    left = without_figures("\n\n".join(["# Update", *furnished, "Thanks."]))
    assert left.split() == f"# Update ## Next {table} Thanks.".split()


def test_even_a_deadline_is_to_confirm():
    def made_up(placeholders):
        return [one.text for one in placeholders.made_up("a.md", "Hire 2 engineers by November 15.")]

    assert made_up(GivenDaysOnly("", "", "")) == ["November 15"]
    assert made_up(Placeholders("", "", "")) == made_up(GivenDaysOnly("by 15 november", "", "")) == []
