// What makes report.typ a firm's own: the cover to sign, the head of each page, and the engineer's words.
#import "page.typ": *
#import "figures.typ": fitted, marked

#let (firm, is-draft) = (data.firm, data.draft != "")
#let logo(width, height) = context {
  let natural = measure(image(firm.logo, height: 1pt))
  image(firm.logo, width: calc.min(width, height * (natural.width / natural.height)))
}
#let draft-tag = box(stroke: 0.7pt + alarm, inset: (x: 4pt), outset: (y: 2.5pt), text(fill: alarm, weight: "bold", "DRAFT"))

#let running-head = context if here().page() > 1 {
  set text(size: 7pt, fill: muted)
  let issue = data.issue.map(pair => box(clipped(pair.join(" "), 70))).join([ · ])
  block(stroke: (bottom: 0.5pt + rule), inset: (bottom: 2mm), grid(
    columns: (1fr, 2fr), column-gutter: 4mm, align: (left + bottom, right + bottom),
    if firm.logo != none { logo(35mm, 6mm) } else { clipped(firm.name, 40) },
    [#issue#if is-draft [#h(1em)#draft-tag]],
  ))
}
#let watermark = if is-draft {
  place(center + horizon, rotate(-52deg, text(size: 130pt, weight: "bold", fill: luma(110).transparentize(89%), "DRAFT")))
}

#let letterhead = if firm.logo != none or firm.name + firm.details != "" {
  let words = {
    if firm.name != "" { block(below: 0.9em, text(size: 11pt, weight: "bold", breakable(firm.name))) }
    text(size: 7.5pt, fill: muted, breakable(firm.details))
  }
  block(width: 100%, stroke: (bottom: 1pt + ink), inset: (bottom: 4mm), if firm.logo == none { words } else {
    grid(columns: (auto, 1fr), column-gutter: 8mm, align: (left + horizon, right + horizon), logo(62mm, 22mm), words)
  })
}

#let signatures = block(breakable: false, above: 6mm, grid(
  columns: (1fr, 1fr), column-gutter: 10mm,
  ..data.signers.map(((role, _)) => block(below: 0pt, strong(role))),
  ..data.signers.map(((_, name)) => grid.cell(inset: (top: 2.5mm), if name == "" {
    block(inset: (top: 4mm), text(size: 7pt, fill: muted, stack(spacing: 3pt, line(length: 100%, stroke: 0.5pt + ink), [Name])))
  } else { breakable(name) })),
  ..data.signers.map(_ => grid.cell(inset: (top: 13mm), grid(
    columns: (2.2fr, 1fr), column-gutter: 4mm, inset: (top: 3pt), stroke: (top: 0.5pt + ink),
    ..("Signature", "Date").map(each => text(size: 7pt, fill: muted, each)),
  ))),
))

#let cover = {
  letterhead
  block(above: 9mm, below: 4mm, text(size: 8pt, fill: muted, tracking: 0.08em, "CRACK INSPECTION REPORT"))
  let size = if data.title.clusters().len() > 80 { 14pt } else { 22pt }
  block(below: 7mm, par(leading: 0.45em, text(size: size, weight: "bold", breakable(data.title))))
  grid(
    columns: (1.5fr, 1fr), column-gutter: 10mm,
    facts(data.issue + data.title_data.map(((name, value)) => (if name == "Date" { "Inspected" } else { name }, value))),
    {
      show outline.entry: set block(above: 0.85em)
      set outline.entry(fill: repeat(text(fill: muted, "."), gap: 2pt))
      outline(title: none, depth: 1)
    },
  )
  if is-draft {
    block(above: 6mm, width: 100%, inset: 3mm, stroke: 0.7pt + alarm, fill: white, {
      text(fill: alarm, weight: "bold", "DRAFT, not for issue. ")
      breakable(data.draft)
    })
  }
  // The picture takes what the words leave, so that the signatures stay on the first page.
  block(height: 1fr, width: 100%, above: 8mm, layout(space => if data.cover != none and space.height > 60mm {
    let sheet = data.cover
    align(center + horizon, {
      marked(sheet, fitted(sheet, space.width, space.height - 6mm))
      text(size: 7pt, fill: muted, clipped(sheet.source, 90))
    })
  }))
  signatures
}

#let prose(paragraphs) = {
  set text(size: 9.5pt)
  set par(leading: 0.7em, spacing: 1.3em)
  let is-below-number = false
  for (marker, words) in paragraphs {
    if marker != "•" { is-below-number = marker != "" }
    let indent = if marker == "•" and is-below-number { 8mm } else { 0mm }
    if marker == "" { par(breakable(words)) } else {
      block(spacing: 1em, inset: (left: indent), grid(columns: (8mm, 1fr), marker, breakable(words)))
    }
  }
}
