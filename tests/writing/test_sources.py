from agent.documents import figures
from agent.run.documents import PROPOSED, Citation
from agent.writing.sources import Sources, evidence_from

TEXT = "We sold 412 apples."


def evidence(*said):
    sources = Sources("run", has_history=True, period=None)
    for text in said:
        sources.add_text(text, label="Notes", origin="notes.md")
    return evidence_from(sources)


def test_a_text_is_checked_again_only_when_its_sources_or_citations_differ(monkeypatch):
    checked, check = [], figures.check
    monkeypatch.setattr(figures, "check", lambda *given: checked.append(given) or check(*given))

    def status(*said, citations=()):
        (figure,) = evidence(*said).check(TEXT, citations)
        return figure.status, len(checked)

    assert status("It rained.") == status("It rained.") == ("unsupported", 1)
    assert status("It rained.", TEXT) == ("sourced", 2)
    assert status("It rained.", "We sold 530 apples.") == ("unsupported", 3)
    assert status("It rained.", citations=[Citation(8, 11, PROPOSED)]) == ("proposed", 4)
