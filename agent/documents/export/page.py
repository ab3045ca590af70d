"""The shell and style of every HTML page. A page is one file: it loads nothing and runs no script."""

from html import escape

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
STYLE = """
:root { --ink: #1c2430; --soft: #5b6675; --line: #dde2e9; --wash: #f5f7fa; --accent: #1f5fa8;
  --good: #17663a; --good-wash: #e3f4e9; --warn: #7a5200; --warn-wash: #fdf1d0; --bad: #a3231b; --bad-wash: #fde5e2; }
* { box-sizing: border-box; }
body { margin: 0; background: #fff; color: var(--ink); overflow-wrap: break-word;
  font: 17px/1.6 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif; }
main { max-width: 46rem; margin: 0 auto; padding: 3.5rem 1.25rem 5rem; }
h1, h2, h3, h4, h5, h6 { line-height: 1.25; margin: 1.8em 0 .5em; break-after: avoid; }
h1 { font-size: 2rem; letter-spacing: -.02em; margin-top: 0; padding-bottom: .45em;
  border-bottom: 2px solid var(--ink); }
h2 { font-size: 1.35rem; letter-spacing: -.01em; }
h3 { font-size: 1.1rem; }
h4, h5, h6 { font-size: 1rem; color: var(--soft); }
p, ul, ol, pre, blockquote { margin: 0 0 1em; }
ul, ol { padding-left: 1.4em; }
li { margin: .25em 0; }
li > ul, li > ol { margin-bottom: 0; }
a { color: var(--accent); }
img { display: block; max-width: 100%; height: auto; margin: 1.5em auto; }
hr { border: 0; border-top: 1px solid var(--line); margin: 2em 0; }
blockquote { padding: .1em 0 .1em 1.1em; border-left: 3px solid var(--accent); color: var(--soft); }
blockquote > :last-child { margin-bottom: 0; }
code, pre { font: .85em/1.5 ui-monospace, "SF Mono", Menlo, Consolas, monospace; background: var(--wash); }
code { padding: .1em .3em; border-radius: 4px; }
pre { padding: .8em 1em; border-radius: 6px; white-space: pre-wrap; }
pre code { font: inherit; padding: 0; }
.scroll { overflow-x: auto; margin: 1.2em 0 1.5em; }
table { width: 100%; border-collapse: collapse; font-size: .92em; font-variant-numeric: tabular-nums; }
th, td { padding: .5em .75em; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line); }
th { background: var(--wash); border-bottom-color: var(--soft); }
.soft { color: var(--soft); }
.good, .warn, .bad { padding: .05em .3em; border-radius: 4px; }
.good { color: var(--good); background: var(--good-wash); }
.warn { color: var(--warn); background: var(--warn-wash); }
.bad { color: var(--bad); background: var(--bad-wash); }
@page { margin: 2cm; }
@media print {
  body { font-size: 10.5pt; print-color-adjust: exact; }
  main { max-width: none; padding: 0; }
  tr, img, pre { break-inside: avoid; }
}
"""


def page(title: str, body: str, *, style: str = "") -> str:
    """A whole page. `title` is text; `body` is HTML in which the caller has escaped all text; `style` is added CSS."""
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{STYLE}{style}</style>\n</head>\n"
        f"<body>\n<main>\n{body}</main>\n</body>\n</html>\n"
    )
