// Draws `document.json`, which `pdf.py` writes. Its strings are only ever shown, and never evaluated.

#let data = json("document.json")
#let (ink, soft, rule, wash) = (rgb("1c2430"), rgb("5b6675"), rgb("cbd2db"), rgb("eef1f6"))
#let (accent, bad, bad-wash) = (rgb("1f5fa8"), rgb("a3231b"), rgb("fde5e2"))
#let text-width = 166mm

#set document(title: data.title, date: datetime.today())
#set page(
  paper: "a4",
  margin: (x: 22mm, top: 22mm, bottom: 24mm),
  footer: context align(center, text(8pt, soft, counter(page).display("1 / 1", both: true))),
)
// Ligatures would be read back from the file as other characters than were written.
#set text(font: "DejaVu Sans", size: 9.5pt, fill: ink, ligatures: false, hyphenate: false)
#set par(leading: 0.72em, spacing: 1.15em)
#set list(indent: 0.3em, body-indent: 0.7em, spacing: 0.85em, marker: ([•], [–]))
#set enum(indent: 0.3em, body-indent: 0.6em, spacing: 0.85em)
#show heading: set block(above: 1.8em, below: 0.9em)
#show heading.where(level: 1): set text(18pt)
#show heading.where(level: 2): set text(12pt)
#show heading.where(level: 3): set text(10.5pt)
#show heading.where(level: 1): it => block(width: 100%, stroke: (bottom: 1.2pt + ink), inset: (bottom: 0.6em), below: 1em, sticky: true, it)

#let span(one) = {
  let has(mark) = one.at(mark, default: false)
  let body = if has("break") { linebreak() } else { text(one.text) }
  if has("code") { body = text(font: "DejaVu Sans Mono", size: 0.92em, body) }
  if has("strong") { body = strong(body) }
  if has("em") { body = emph(body) }
  if has("s") { body = strike(body) }
  if has("flag") { body = highlight(fill: bad-wash, text(bad, weight: "bold", body)) }
  if "link" in one { body = link(one.link, text(accent, underline(body))) }
  body
}

#let directed(node, body) = {
  set text(dir: rtl) if node.rtl
  body
}

#let words(node) = node.spans.map(span).join()

#let ruled(node, columns, cells) = table(
  columns: columns,
  align: (x, _) => ("right": right, "center": center).at(node.align.at(x), default: start) + top,
  stroke: (_, y) => (bottom: 0.5pt + rule),
  fill: (_, y) => if y == 0 { wash },
  inset: (x: 0.6em, y: 0.62em),
  table.header(..node.header.map(cell => directed(cell, strong(words(cell))))),
  // A row stays on one page, unless it may be too long for any.
  ..cells.map(cell => table.cell(
    breakable: cell.spans.map(one => one.text.len()).sum(default: 0) > 400,
    directed(cell, words(cell)),
  )),
)

// A table of figures keeps each on one line, in smaller type if it must. One of sentences wraps them.
#let draw-table(node) = layout(room => {
  let (usual, count) = (8.8pt, node.weights.len())
  let widths = node.widest.zip(node.header).map(((cells, title)) => {
    let size(body) = measure(text(usual, body)).width
    calc.max(..cells.map(cell => size(words(cell))), size(strong(words(title)))) + 1.5 * usual
  })
  let fits = calc.min(1, room.width / widths.sum())
  let wraps = node.has_sentences and fits < 1
  set text(size: usual * if wraps { calc.min(1, 7 / count) } else { fits })
  set par(leading: 0.55em)
  let shares = if wraps { node.weights } else { widths.map(width => width / 1pt) }
  block(breakable: not node.is_short, ruled(node, shares.map(share => share * 1fr), node.cells))
})

#let draw-picture(node) = {
  let width = calc.min(text-width, node.width * 0.5pt, 200mm * node.width / node.height)
  align(center, block(above: 1.4em, below: 1.4em, image(node.file, width: width, alt: node.alt)))
}

#let draw(node) = {
  let all(blocks) = blocks.map(draw).join()
  if node.type == "heading" {
    directed(node, heading(level: node.level, words(node)))
  } else if node.type == "paragraph" {
    directed(node, block(width: 100%, sticky: node.sticky, par(words(node))))
  } else if node.type == "bullet_list" {
    directed(node, list(tight: false, ..node.items.map(all)))
  } else if node.type == "ordered_list" {
    directed(node, enum(tight: false, start: node.start, ..node.items.map(item => [#all(item)])))
  } else if node.type == "quote" {
    block(stroke: (left: 2pt + rule), inset: (left: 1em, y: 0.3em), text(soft, [#all(node.blocks)]))
  } else if node.type == "code" {
    block(width: 100%, fill: wash, inset: 0.8em, raw(node.text, block: true))
  } else if node.type == "table" {
    draw-table(node)
  } else if node.type == "picture" {
    draw-picture(node)
  } else {
    line(length: 100%, stroke: 0.5pt + rule)
  }
}

#data.blocks.map(draw).join()
