#import "page.typ": *
#show: paged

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
  fill: fill.transparentize(15%), inset: (x: 2pt, y: 1.5pt), radius: 1.5pt, text(fill: white, size: 5.5pt, body),
)
#let scale-bar(bar, width) = stack(
  spacing: 2.5pt,
  box(width: bar.share * width, grid(
    columns: (1fr,) * 4, rows: 3pt, stroke: 0.5pt + ink, fill: (x, _) => if calc.even(x) { ink } else { white }, [], [], [], [],
  )),
  text(size: 6.5pt, bar.label),
)

#let close-up(crack, with-source: false) = layout(space => {
  let (width, height) = (space.width, space.width * 3 / 4)
  set block(spacing: 4.5pt)
  set par(spacing: 4.5pt)
  if crack.picture != none {
    block(width: width, height: height, clip: true, radius: 2pt, {
      image(crack.picture, width: width, height: height, fit: "stretch")
      for (colour, pen) in ((ink, 1.6pt), (rgb("#fbe34d"), 0.8pt)) {
        place(top + left, dx: crack.at.at(0) * width - 12pt, dy: crack.at.at(1) * height - 12pt, circle(radius: 12pt, stroke: pen + colour))
      }
      place(bottom + left, box(fill: white, inset: 3pt, scale-bar(crack.bar, width)))
    })
  }
  set text(size: 7.5pt)
  par[#strong(crack.width) #h(1fr) #text(fill: rgb(crack.colour), crack.grade)]
  par(text(fill: muted, breakable(if with-source { crack.name + ", " + crack.source } else { crack.name })))
  if crack.photo != none { par(text(fill: muted, size: 6.5pt, breakable("From " + crack.photo))) }
})
#let close-ups(cracks, ..options) = grid(columns: (1fr,) * 4, gutter: 3mm, ..cracks.map(crack => close-up(crack, ..options)))

#block(fill: ink, width: 100%, inset: 6mm, radius: 3pt, {
  set text(fill: white)
  text(size: 7.5pt, fill: rgb("#fbe34d"), tracking: 0.08em, "CRACK INSPECTION REPORT")
  block(above: 3mm, below: 5mm, text(size: 19pt, weight: "bold", breakable(data.title)))
  grid(
    columns: (20mm, 1fr), row-gutter: 0.75em,
    ..data.title_data.map(((label, value)) => (text(fill: rgb("#a5b1c4"), label), breakable(value))).flatten(),
  )
})

#grid(
  columns: (1fr,) * if data.figures.len() > 5 { calc.ceil(data.figures.len() / 2) } else { data.figures.len() }, gutter: 2.5mm, inset: 2.5mm,
  ..data.figures.map(figure => grid.cell(stroke: 0.5pt + rule, stack(
    spacing: 5.5pt,
    text(fill: muted, size: 7.5pt, figure.label),
    text(size: 12.5pt, weight: "bold", fill: if figure.is_alarming { alarm } else { ink }, figure.value),
    text(fill: muted, size: 6.5pt, breakable(figure.remark)),
  ))),
)

#if data.notices.len() > 0 {
  block(fill: rgb("#fffaeb"), stroke: (left: 2pt + rgb("#d9a520")), inset: 3mm, width: 100%, {
    data.notices.map(notice => notice.heading).join(". ") + ". "
    context [See Notices, on page #counter(page).at(<notices>).first().]
  })
}

#if data.worst.len() > 0 [
  == The worst cracks, at their widest
  #close-ups(data.worst, with-source: true)
]

#v(2mm)
#grid(columns: (1fr, 1fr), column-gutter: 8mm, row-gutter: 6mm, ..data.breakdowns.map(each => block(breakable: false)[
  #heading(level: 2, each.heading)
  #table(
    columns: (auto, 1fr, auto, auto), align: (left, left + horizon, right, right),
    each.columns.first(), [], ..each.columns.slice(1),
    ..each.rows.map(row => (row.label, box(width: row.share * 100%, height: 5pt, fill: rgb(row.colour)), ..row.cells)).flatten(),
  )
]))

#for (title, columns, rows) in data.group_tables [
  #heading(level: 2, title)
  #table(
    columns: (1fr,) + (auto,) * (columns.len() - 1), align: (x, _) => if x == 0 { left } else { right }, inset: (x: 5pt, y: 4pt),
    table.header(..columns), ..rows.slice(0, -1).flatten().map(breakable), ..rows.last().map(strong),
  )
]

#if data.notices.len() > 0 [
  = Notices <notices>
  #for notice in data.notices [
    #heading(level: 2, text(fill: if notice.level == "fault" { alarm } else { ink }, notice.heading))
    #list(..notice.lines.map(breakable))
  ]
]

#let schedule((columns, rows)) = if rows.len() > 0 {
  set text(size: 7pt)
  let numbers = ("Crack", "Widest", "90% interval", "Length", "Spacing", "Area", "Size", "Extent")
  let shares = (Source: 2fr, Place: 1.7fr, "Crossed by": 1fr)
  table(
    columns: columns.map(title => shares.at(title, default: auto)), inset: (x: 4.5pt, y: 3.2pt),
    align: columns.map(title => if title in numbers { right } else { left }),
    table.header(..columns),
    ..rows.map(row => {
      let cells = columns.map(title => {
        if title in ("Grade", "Kind") { text(fill: rgb(row.colour), row.at(title)) } else if title in shares { breakable(row.at(title)) } else { row.at(title) }
      })
      if row.remark == "" { return cells }
      cells.map(table.cell.with(stroke: (bottom: none))) + (
        table.cell(colspan: columns.len(), align: left, inset: (top: 0pt, left: 12pt), text(fill: muted, breakable(row.remark))),
      )
    }).flatten(),
  )
}

= Crack schedule
#block(sticky: true, text(fill: muted, if data.schedule.rows.len() == 0 { "No cracks are recorded." } else { ("Worst first.", ..data.cut).join(" ") }))
#schedule(data.schedule)
#if data.area_schedule.rows.len() > 0 [
  = Area schedule
  #block(sticky: true, text(fill: muted, "Largest first."))
  #schedule(data.area_schedule)
]

#if data.plan != none {
  pagebreak()
  heading(level: 1, "Tunnel plan")
  par(text(fill: muted, data.plan.caption))
  key(data.plan.legend)
  for strip in data.plan.strips {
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
}

// A long picture is cut into strips, one below another. `marks` are what to show, each with its place as shares.
#let picture(sheet, files, marks, width) = {
  let (whole, height) = (width * sheet.strips, width * sheet.strips / sheet.aspect)
  for strip in range(sheet.strips) {
    align(center, block(width: width, height: height, clip: true, below: 2mm, above: 2mm, {
      for file in files.filter(file => file != none) {
        place(top + left, dx: -strip * width, box(width: whole, image(file, width: whole, height: height, fit: "stretch")))
      }
      for (body, x, y, dx, dy) in marks.filter(((_, x, ..)) => calc.floor(x * sheet.strips) == strip) {
        place(top + left, dx: calc.min(x * whole - strip * width + dx, width - 14pt), dy: calc.max(y * height + dy, 0pt), body)
      }
    }))
  }
}
#let fitted(sheet, width, height) = calc.min(width, (height / sheet.strips - 2mm) * sheet.aspect / sheet.strips)

#let overview(sheet, width) = {
  let areas = sheet.area_labels.map(((name, colour, x, y)) => (tag(name, fill: rgb(colour)), x, y, -5pt, -4pt))
  picture(sheet, (sheet.picture, sheet.lines), areas + sheet.labels.map(((number, x, y)) => (tag(number), x, y, 4pt, -11pt)), width)
  let bar = sheet.bar + (label: sheet.bar.label + if sheet.bar.even { "" } else { " at the picture's middle" })
  grid(columns: (auto, 1fr), column-gutter: 5mm, align: (left, right), scale-bar(bar, width), key(sheet.legend))
  close-ups(sheet.close_ups)
}

// Each number on the key plan leads to its photo.
#let photo-log(sheet, width) = {
  let numbered = sheet.photos.enumerate(start: 1).map(((number, photo)) => (tag(str(number), fill: rgb("#0f766e")), photo))
  block(breakable: false, width: 100%, {
    heading(level: 2, breakable("The photos of " + sheet.source))
    let marks = numbered.map(((number, photo)) => (link(label("photo " + photo.source), number), ..photo.at, -4pt, -4pt))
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

#for sheet in data.sheets {
  pagebreak()
  [#heading(level: 1, breakable(sheet.source))#label("sheet " + sheet.source)]
  par(text(fill: muted, breakable(sheet.facts)))
  if sheet.remarks != "" { par(text(fill: rgb("#713f12"), breakable(sheet.remarks))) }
  if sheet.photos.len() > 0 {
    layout(space => overview(sheet, fitted(sheet, space.width, 160mm)))
    let is-small = sheet.photos.len() <= 5 and sheet.aspect > 2
    if not is-small { pagebreak() }
    layout(space => photo-log(sheet, fitted(sheet, space.width, if is-small { 50mm } else { 130mm })))
  } else {
    let below = if sheet.close_ups.len() > 0 { 63mm } else { 17mm }
    block(height: 1fr, layout(space => overview(sheet, fitted(sheet, space.width, calc.max(space.height - below, 40mm)))))
  }
}

#pagebreak()
= Method and limits
== Method
#facts(data.method)
#if data.standard != none [
  #heading(level: 2, data.standard.label)
  #facts(data.standard.facts)
]
== Limits
#list(spacing: 1em, ..data.limits)
