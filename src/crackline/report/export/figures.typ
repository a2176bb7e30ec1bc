// The pictures of report.typ.
#import "page.typ": *

#let swatch(colour, kind) = {
  let paint = rgb(colour)
  if type(kind) == array { return hatched(paint, kind) }
  box(width: 11pt, height: 5pt, align(center + horizon, (
    line: box(width: 100%, height: 3.5pt, radius: 2pt, fill: paint, stroke: 0.3pt + muted),
    dashed: line(length: 100%, stroke: (paint: paint, thickness: 1.5pt, dash: (2.5pt, 1.75pt))),
    dotted: line(length: 100%, stroke: (paint: paint, thickness: 1.2pt, dash: "dotted")),
    ring: circle(radius: 3pt, stroke: 0.7pt + paint),
    outline: box(width: 100%, height: 100%, stroke: 0.5pt + paint),
    shaded: box(width: 100%, height: 100%, fill: paint),
  ).at(kind)))
}
#let key(legend) = text(size: 7pt, legend.map(((label, ..look)) => box[#swatch(..look) #label]).join(h(1em, weak: true)))
#let tag(body, fill: ink) = box(
  fill: fill, inset: (x: 2pt, y: 1.5pt), radius: 1.5pt, text(fill: white, size: 6pt, body),
)
#let scale-bar(bar, width) = stack(
  spacing: 2.5pt,
  box(width: bar.share * width, grid(
    columns: (1fr,) * 4, rows: 3pt, stroke: 0.5pt + ink, fill: (x, _) => if calc.even(x) { ink } else { white }, [], [], [], [],
  )),
  text(size: 6.5pt, bar.label),
)

#let close-up(crack, is-repeat: false) = block(breakable: false, layout(space => {
  let (width, height) = (space.width, space.width * 3 / 4)
  set block(spacing: 4.5pt)
  set par(spacing: 4.5pt, leading: 3.5pt)
  set text(size: 7.5pt)
  if not is-repeat [#metadata(none)#label(crack.anchor)]
  block(width: width, height: height, clip: true, radius: 2pt, fill: rule, if crack.picture == none {
    align(center + horizon, text(fill: muted, "The picture is missing."))
  } else {
    image(crack.picture, width: width, height: height, fit: "stretch")
    let (yellow, edges) = (rgb("#fbe34d"), crack.edges.map(((x, y)) => (x * width.pt(), y * height.pt())))
    if edges.dedup().len() == 2 {
      // Two arrows, from outside the crack to the edges that a person chose.
      for (tip, other) in (edges, edges.rev()) {
        let turn = calc.atan2(tip.first() - other.first(), tip.last() - other.last())
        let arrow = polygon(fill: yellow, stroke: 0.4pt + ink, (0pt, 0pt), (8pt, 2.5pt), (8pt, -2.5pt))
        place(top + left, dx: tip.first() * 1pt, dy: tip.last() * 1pt, rotate(turn, origin: top + left, arrow))
      }
    } else if crack.at != none {
      let (radius, (x, y)) = (width / 10, crack.at)
      for (colour, pen) in ((ink, 1.6pt), (yellow, 0.8pt)) {
        place(top + left, dx: x * width - radius, dy: y * height - radius, circle(radius: radius, stroke: pen + colour))
      }
    }
    let side = if crack.at != none and crack.at.first() < 0.45 and crack.at.last() > 0.6 { right } else { left }
    place(bottom + side, box(fill: white, inset: 3pt, scale-bar(crack.bar, width)))
  })
  par[#strong(crack.name) #h(1fr) #box(text(fill: rgb(crack.colour), crack.grade))]
  par[#strong(crack.width)#if crack.interval != "" { text(fill: muted, size: 6.5pt)[ (90%: #crack.interval)] }]
  set text(fill: muted, size: 6.5pt)
  if is-repeat { par(breakable(crack.source)) }
  par(breakable(crack.origin))
}))
#let close-ups(cracks, ..options) = grid(
  columns: (1fr,) * if cracks.len() > 3 { 4 } else { 3 }, column-gutter: 3mm, row-gutter: 4.5mm,
  ..cracks.map(crack => close-up(crack, ..options)),
)

#let plan-strip(strip) = {
  let (width, height) = (strip.width * 1mm, strip.height * 1mm)
  set text(size: 6pt, fill: muted)
  block(breakable: false, above: 6mm, inset: (left: 8mm, bottom: 4mm), box(width: width, height: height, {
    for file in (strip.picture, strip.lines) { place(top + left, image(file, width: width, height: height, fit: "stretch")) }
    for (name, y) in strip.hours { place(top + right, dx: -width - 1.5mm, dy: y * height - 2pt, name) }
    for (name, x) in strip.chainages { place(top + center, dx: (x - 0.5) * width, dy: height + 1.5mm, name) }
    for (name, x, y) in strip.names {
      let named = tag(name)
      let linked = if data.sheets.any(sheet => sheet.source == name) { link(label("sheet " + name), named) } else { named }
      context place(top + left, dx: calc.min(x * width, width - measure(named).width), dy: y * height - 8pt, linked)
    }
  }))
}

// A long picture is cut into strips, one below another. `marks` are what to show, each with its middle as shares.
#let picture(sheet, files, marks, width) = {
  let (whole, height) = (width * sheet.strips, width * sheet.strips / sheet.aspect)
  for strip in range(sheet.strips) {
    align(center, block(width: width, height: height, clip: true, below: 2mm, above: 2mm, {
      for file in files.filter(file => file != none) {
        place(top + left, dx: -strip * width, box(width: whole, image(file, width: whole, height: height, fit: "stretch")))
      }
      for (body, x, y) in marks.filter(((_, x, _)) => calc.floor(x * sheet.strips) == strip) {
        context {
          let size = measure(body)
          let dx = calc.max(calc.min(x * whole - strip * width - size.width / 2, width - size.width), 0pt)
          let dy = calc.max(calc.min(y * height - size.height / 2, height - size.height), 0pt)
          place(top + left, dx: dx, dy: dy, body)
        }
      }
    }))
  }
}
#let fitted(sheet, width, height) = calc.min(width, (height / sheet.strips - 2mm) * sheet.aspect / sheet.strips)

#let marked(sheet, width) = {
  let areas = sheet.area_labels.map(((name, colour, x, y)) => (tag(name, fill: rgb(colour)), x, y))
  picture(sheet, (sheet.picture, sheet.lines), areas + sheet.labels.map(((number, x, y)) => (tag(number), x, y)), width)
}
#let overview(sheet, width) = {
  marked(sheet, width)
  let bar = sheet.bar + (label: sheet.bar.label + if sheet.bar.even { "" } else { " at the picture's middle" })
  grid(columns: (auto, 1fr), column-gutter: 5mm, align: (left, right), scale-bar(bar, width), key(sheet.legend))
}

// Each number on the key plan leads to its photo.
#let photo-log(sheet, width) = {
  let numbered = sheet.photos.enumerate(start: 1).map(((number, photo)) => (tag(str(number), fill: rgb("#0f766e")), photo))
  block(breakable: false, sticky: true, width: 100%, {
    heading(level: 3, breakable("The photos of " + sheet.source))
    let marks = numbered.map(((number, photo)) => (link(label("photo " + photo.source), number), ..photo.at))
    picture(sheet, (sheet.picture, sheet.outlines), marks, width)
  })
  grid(columns: (1fr,) * 5, gutter: 3mm, ..numbered.map(((number, photo)) => block(breakable: false, {
    set text(size: 6.5pt)
    set par(spacing: 3.5pt, leading: 3pt)
    if photo.picture != none { block(below: 4pt, image(photo.picture, width: 100%, height: 25mm, fit: "contain")) }
    [#par[#box(baseline: 1.5pt, number) #breakable(photo.source)]#label("photo " + photo.source)]
    par(text(fill: muted, size: 6pt, photo.facts))
  })))
}
