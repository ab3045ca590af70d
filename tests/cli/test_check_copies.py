"""A copy to send is judged as the document that it was made from."""

from agent.documents.export.files import export
from agent.documents.figures import Evidence, check
from tests.support.exports import bank, invoices
from tests.support.word_templates import letterhead, saved

UPDATE = """# October 2026

MRR was **$1,000** in October, from 10 customers. We have 873 offices.

## Cash

| Metric | October | September |
|---|---|---|
| Cash | $38,000 | $41,000 |
| Net burn | $3,000 | $3,500 |

- ARR is *$12K*.
  - Runway is 12.7 months.

> Cash fell 7.3% in October.
"""


def test_no_figure_changes_its_verdict_in_the_html_or_word_copy(journeyman, tmp_path):
    (tmp_path / "invoices.csv").write_text(invoices())
    (tmp_path / "bank.csv").write_text(bank())
    (tmp_path / "update.md").write_text(UPDATE)

    def verdicts(document):
        found = journeyman("check", document, "--input", "invoices.csv", "bank.csv", "--json").json["figures"]
        return [(figure["text"], figure["verdict"]) for figure in found]

    source, flags = verdicts("update.md"), check(UPDATE, Evidence())
    assert {verdict for _, verdict in source} == {"verified", "unsupported", "contradicted"}
    looks = {"docx": saved(letterhead())}
    html, word, _ = export(tmp_path / "update.md", flags, tmp_path / "out", ["html", "docx"], templates=looks)
    assert verdicts(html) == verdicts(word) == source
