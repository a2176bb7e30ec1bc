// What every PDF shares.
// Everything that is printed comes from data.json as plain strings, which Typst never reads as markup.
#let data = json("data.json")
#let (ink, muted, rule, alarm) = ("#17202e", "#5b6778", "#dde2e9", "#b42318").map(rgb)

#let clipped(words, most) = {
  let letters = words.replace("\n", " ").clusters()
  letters.slice(0, calc.min(most, letters.len())).join() + if letters.len() > most { "…" } else { "" }
}

#let paged(body) = {
  set document(title: data.title, author: data.author)
  set text(
    font: ("Inter", "Segoe UI", "Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans", "Libertinus Serif"),
    size: 8.5pt, fill: ink, number-width: "tabular",
  )
  set page(paper: data.paper, margin: (x: 16mm, top: 16mm, bottom: 20mm), footer: context {
    set text(size: 7pt, fill: muted)
    grid(columns: (1fr, auto), column-gutter: 1em, clipped(data.title, 90), [Page #counter(page).display("1 of 1", both: true)])
  })
  show heading.where(level: 1): set text(size: 14pt)
  show heading.where(level: 2): set text(size: 9.5pt)
  show heading: set block(above: 1.9em, below: 0.9em)
  set table(stroke: (x, y) => (bottom: 0.5pt + rule), inset: (x: 3.5pt, y: 4pt))
  show table.cell.where(y: 0): set text(fill: muted)
  body
}

// A long name has no spaces to break at, and would run over its neighbours.
#let breakable(body) = {
  show regex("[^\s]{26,}"): it => it.text.clusters().map(box).join()
  show regex("[\d.,]+ (mm|px)\b"): it => box(it)  // a number stays with its unit
  body
}
#let facts(pairs) = grid(
  columns: (24mm, 1fr), row-gutter: 0.85em, column-gutter: 3mm,
  ..pairs.map(((label, value)) => (text(fill: muted, label), breakable(value))).flatten(),
)
#let hatched(paint, angles) = box(width: 11pt, height: 5pt, stroke: 0.5pt + paint, clip: true, {
  for angle in angles {
    place(center + horizon, rotate(-angle * 1deg, stack(spacing: 2pt, ..(line(length: 14pt, stroke: 0.4pt + paint),) * 7)))
  }
})
