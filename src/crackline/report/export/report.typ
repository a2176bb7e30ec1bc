#import "page.typ": *
#import "figures.typ": *
#import "front.typ": cover, prose, running-head, watermark
#show: paged
#set page(margin: (x: 16mm, top: 22mm, bottom: 20mm), header: running-head, foreground: watermark)
#set heading(numbering: (first, ..deeper) => if deeper.pos().len() == 0 { str(first) })
#show heading: it => block(sticky: true, if it.level == 1 [#counter(heading).display()#h(0.7em)#it.body] else { it.body })
#show heading.where(level: 3): set text(size: 9.5pt)

#cover
#pagebreak()

#for (title, paragraphs) in data.words {
  heading(level: 1, title)
  prose(paragraphs)
}

= Findings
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
  #close-ups(data.worst, is-repeat: true)
]

#v(2mm)
#let breakdown(each) = block(breakable: false, above: 6mm)[
  #heading(level: 2, each.heading)
  #table(
    columns: (auto, 1fr, auto, auto), align: (left, left + horizon, right, right),
    each.columns.first(), [], ..each.columns.slice(1),
    ..each.rows.map(row => (row.label, box(width: row.share * 100%, height: 5pt, fill: rgb(row.colour)), ..row.cells)).flatten(),
  )
]
#{
  let (sides, rows) = (([], []), (0, 0))
  for each in data.breakdowns {
    let shorter = int(rows.last() < rows.first())
    sides.at(shorter) += breakdown(each)
    rows.at(shorter) += each.rows.len() + 3
  }
  block(breakable: false, grid(columns: (1fr, 1fr), column-gutter: 8mm, ..sides))
}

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

#let page-of(anchor) = if anchor != "" { context link(label(anchor), str(locate(label(anchor)).page())) }
#let schedule((columns, rows)) = if rows.len() > 0 { layout(space => {
  set text(size: 7pt)
  let numbers = ("Crack", "Widest", "90% interval", "Length", "Spacing", "Area", "Size", "Extent", "Page")
  let shares = (Source: 2fr, Place: 1.7fr, "Crossed by": 1fr)
  let shown(row, title) = {
    let value = row.at(title)
    if title in ("Grade", "Kind") { text(fill: rgb(row.colour), value) }
    else if title == "Page" { page-of(value) }
    else if title in shares { breakable(value) }
    else { value }
  }
  // Spare room is shared by all columns. Where there is none, those that hold names wrap.
  let needs = columns.map(title => {
    let values = if title == "Page" { () } else { rows.map(row => row.at(title)) }
    measure((title, ..values).sorted(key: str.len).last()).width + 11pt
  })
  let widths = if needs.sum() < space.width { needs.map(need => need.pt() * 1fr) } else { columns.map(title => shares.at(title, default: auto)) }
  // An empty last cell spans a row and its remark, so that no page break parts them.
  let tie(row) = table.cell(rowspan: 2, breakable: row.remark.len() > 600, inset: 0pt, [])
  table(
    columns: (..widths, 0pt), inset: (x: 4pt, y: 3.2pt),
    align: (..columns.map(title => if title in numbers { right } else { left }), left),
    table.header(..columns.map(title => if title == "90% interval" { box(width: 32pt, title) } else { title }), []),
    ..rows.map(row => {
      let cells = columns.map(shown.with(row))
      if row.remark == "" { return (cells, []) }
      let remark = text(fill: muted, breakable(row.remark))
      (
        cells.map(table.cell.with(stroke: (bottom: none))), tie(row),
        table.cell(colspan: cells.len(), align: left, inset: (top: 0.5pt, left: 12pt), remark),
      )
    }).flatten(),
  )
}) }

= Crack schedule
#block(sticky: true, text(fill: muted, if data.schedule.rows.len() == 0 { "No cracks are recorded." } else {
  let notes = ("Worst first. Page is that of the close-up.",)
  if data.standard == none { notes.push("No standard was chosen, so the cracks are not graded.") }
  if data.schedule.rows.any(row => row.From.ends-with("est.")) {
    notes.push("Est. is a width under the picture's blur, estimated from the line's darkness.")
  }
  (notes + data.cut).join(" ")
}))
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
  data.plan.strips.map(plan-strip).join()
}

#let about(sheet) = {
  par(text(fill: muted, breakable(sheet.facts)))
  if sheet.remarks != "" { par(text(fill: rgb("#713f12"), breakable(sheet.remarks))) }
}
#let (walls, photos, clear) = (
  sheet => sheet.photos.len() > 0, sheet => sheet.photos.len() == 0 and not sheet.is_clear, sheet => sheet.is_clear,
).map(is-one => data.sheets.filter(is-one))

#for (title, sheets) in (("Elevations", walls), ("Pictures and close-ups", photos)) {
  for (index, sheet) in sheets.enumerate() {
    pagebreak()
    let head = {
      if index == 0 { heading(level: 1, title) }
      [#heading(level: 2, text(size: 11.5pt, breakable(sheet.source)))#label("sheet " + sheet.source)]
      about(sheet)
    }
    // A photo leaves room for up to two rows of close-ups. An elevation takes the page, and they follow it.
    let count = if sheet.photos.len() > 0 { 0 } else { sheet.close_ups.len() }
    let below = if count == 0 { 20mm } else if count in range(5, 9) { 132mm } else { 92mm }
    layout(space => {
      let height = calc.max(space.height - measure(head, width: space.width).height - below, 80mm)
      head
      block(breakable: false, width: 100%, overview(sheet, fitted(sheet, space.width, height)))
    })
    if sheet.close_ups.len() > 0 {
      let which = if sheet.close_ups.len() < sheet.cracks { "The worst cracks, each" } else { "Each crack" }
      heading(level: 3, which + " at its governing width")
      close-ups(sheet.close_ups)
    }
    if sheet.photos.len() > 0 {
      block(above: 8mm, breakable: sheet.photos.len() > 10, layout(space => photo-log(sheet, fitted(sheet, space.width, 120mm))))
    }
  }
}

#if clear.len() > 0 {
  pagebreak()
  heading(level: 1, "Pictures with no cracks recorded")
  grid(columns: (1fr,) * 3, column-gutter: 4mm, row-gutter: 6mm, ..clear.map(sheet => block(breakable: false, {
    set text(size: 7pt)
    set par(spacing: 5pt)
    layout(space => overview(sheet, fitted(sheet, space.width, 58mm)))
    [#block(above: 6pt, below: 5pt, strong(breakable(sheet.source)))#label("sheet " + sheet.source)]
    about(sheet)
  })))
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
