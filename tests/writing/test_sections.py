import pytest

from agent.writing.sections import Basis, SectionRequest


@pytest.mark.parametrize(
    ("text", "basis", "needs_figures"),
    [
        ("State the figures.", Basis.FIGURES_ALONE, True),
        ("From the figures and the context, name two risks.", Basis.FIGURES, True),
        ("From the context, list the highlights.", Basis.CONTEXT, False),
        ("List the next steps.", Basis.EARLIER_DOCUMENTS, False),
    ],
)
def test_a_sections_request_says_what_it_is_written_from(text, basis, needs_figures):
    request = SectionRequest.read(text)
    assert (request.question, request.basis, request.needs_figures) == (text, basis, needs_figures)
