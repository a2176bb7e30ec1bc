#import "page.typ": *
#show: paged

#let chip(label, colour) = box(
  fill: rgb(colour).lighten(88%), inset: (x: 3.5pt), outset: (y: 2.5pt), radius: 4pt,
  text(fill: rgb(colour), weight: "semibold", label),
)
#let overlaid(picture, lines, width) = box(width: width, {
  image(picture, width: width)
  if lines != none { place(top + left, image(bytes(lines), width: width)) }
})
#let key = text(size: 7pt, data.key.map(((label, colour)) => box[
  #box(width: 11pt, height: 3.5pt, radius: 2pt, fill: rgb(colour), baseline: -0.5pt) #label
]).join(h(1em, weak: true)) + for look in data.area_looks [#h(1em)#box[#hatched(rgb(look.colour), look.angles_deg) #look.kind]])

#text(size: 18pt, weight: "semibold", breakable(data.title))

#facts((("Earlier visit", data.before), ("Later visit", data.after)))

#text(size: 12pt, weight: "semibold", data.headline)

#data.counts.map(((label, count, colour)) => chip([#count #label], colour)).join(h(0.6em))

#for warning in data.warnings { par(text(fill: alarm, breakable(warning))) }
#text(fill: muted, data.method)

= Every crack, worst first
#table(
  columns: (auto, 1fr, auto, auto, auto, auto), align: (left, left, left, right, right, right),
  table.header[Name][Where][Change][Longer by][Wider by][Smallest visible \ change of width],
  ..data.rows.map(row => (
    row.name,
    breakable([#row.place#if row.remark != "" { linebreak(); text(size: 7.5pt, fill: muted, row.remark) }]),
    chip(row.change, row.colour), row.length, row.width, row.smallest,
  )).flatten(),
)

#if data.areas.len() > 0 [
  = Every area, worst first
  #block(sticky: true, text(fill: muted, data.area_method))
  #table(
    columns: (auto, 1fr, auto, auto, auto), align: (left, left, left, right, right),
    table.header[Kind][Where][Change][Earlier][Later],
    ..data.areas.map(row => (
      breakable(row.kind),
      breakable([#row.place#if row.remark != "" { linebreak(); text(size: 7.5pt, fill: muted, row.remark) }]),
      chip(row.change, row.colour), row.earlier, row.later,
    )).flatten(),
  )
]

#for card in data.cards {
  block(breakable: false, above: 2em, {
    heading(level: 2)[#card.name #h(0.5em) #chip(card.change, card.colour)]
    text(fill: muted, breakable((card.place, card.rate, card.remark).filter(each => each != "").join(". ")))
    for shown in card.close_ups.slice(0, calc.min(2, card.close_ups.len())) {
      let width = calc.min(86mm, 70mm * shown.size.at(0) / shown.size.at(1))
      grid(
        columns: (1fr, 1fr), column-gutter: 4mm, row-gutter: 4pt,
        overlaid(shown.before, none, width), overlaid(shown.after, shown.lines, width),
        text(size: 7pt)[#box(width: shown.bar.share * width, height: 2.5pt, fill: ink) #shown.bar.label #h(1em) Earlier],
        text(size: 7pt)[Later],
      )
    }
    grid(
      columns: (1fr, 1fr), column-gutter: 4mm,
      if type(card.profile) == str { image(bytes(card.profile), width: 100%) },
      table(columns: (1fr, auto, auto, auto), table.header[Visit][Length][Widest][Change], ..card.history.flatten().map(breakable)),
    )
  })
}

#for drawing in data.drawings {
  block(breakable: false, above: 2em, {
    heading(level: 2, breakable(drawing.title))
    key
    parbreak()
    layout(space => overlaid(drawing.picture, drawing.lines, calc.min(space.width, 200mm * drawing.aspect)))
  })
}
