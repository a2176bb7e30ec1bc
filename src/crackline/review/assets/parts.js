// Tools for a part of the selected crack: leave a stretch out of its widths, delete one, split it, join it to another.

const onStretch = ({ points, viewer }) => ({ crack_id: viewer.selected.crack_id, points_px: points });
const STRETCH = { fewest: 1, most: 2, isOnCrack: true, edit: onStretch, paint: paintStretch };

Object.assign(TOOLS, {
  omit: {
    ...STRETCH, action: "leave out", finish: "Leave out ⏎",
    hint: "Click both ends of the stretch whose width is wrong, or once for a whole branch. Its length still counts.",
  },
  prune: {
    ...STRETCH, action: "delete", finish: "Delete ⏎",
    hint: "Click the branch that is no crack, or both ends of a stretch.",
  },
  split: {
    fewest: 1, most: 1, isOnCrack: true, edit: onStretch, finish: "Split ⏎",
    hint: "Click where it should part. Just beside a junction, that branch comes off.",
  },
  join: {
    fewest: 1, most: 1, finish: "Join ⏎",
    hint: "Click the crack that continues this one. The gap counts as length, and has no width.",
    edit: ({ points: [[lng, lat]], viewer }) => ({ crack_id: viewer.selected.crack_id, other_id: crackToJoin(viewer, { lng, lat }).crack_id }),
    paint(pen, at, { points: [point], viewer }) {
      const other = point && viewer.markAt({ lng: point[0], lat: point[1] });
      if (other?.crack_id) paintChosen(pen, at, other.lines.map(pointsOf));
    },
  },
});

function crackToJoin(viewer, place) {
  const other = viewer.markAt(place);
  if (!other?.crack_id || other === viewer.selected) throw new Error("Click on another crack.");
  return other;
}

const pointsOf = (line) => line.x.map((x, i) => [x, line.y[i]]);

/** The branch at one point, or the shortest way between two, as the server will take it. */
function stretchOf(crack, points) {
  const [from, to] = points.map((point) => nearestStation(stationsOf(crack).flat(), point));
  if (!to) return [pointsOf(from.line)];
  const part = (line, ...ends) => pointsOf(line).slice(Math.min(...ends), Math.max(...ends) + 1);
  const [node, last] = [(line, i) => `${line.x[i]} ${line.y[i]}`, (line) => line.x.length - 1];
  const step = (way, line, start, end) => ({
    node: node(line, end), parts: [...way.parts, part(line, start, end)], length: way.length + (line.length * Math.abs(end - start)) / last(line),
  });
  const [open, seen] = [[], new Set()];
  const enter = (way, line, i) => {
    if (line === to.line) open.push({ ...step(way, line, i, to.i), isThere: true });
    open.push(step(way, line, i, 0), step(way, line, i, last(line)));
  };
  enter({ parts: [], length: 0 }, from.line, from.i);
  while (open.length) {
    const way = open.sort((a, b) => b.length - a.length).pop();
    if (way.isThere) return way.parts;
    if (seen.has(way.node)) continue;
    seen.add(way.node);
    for (const line of crack.lines) for (const end of [0, last(line)]) if (node(line, end) === way.node) enter(way, line, end);
  }
  return [];
}

function paintStretch(pen, at, { points, viewer }) {
  if (points.length) paintChosen(pen, at, stretchOf(viewer.selected, points));
}

function paintChosen(pen, at, lines) {
  const path = new Path2D();
  for (const line of lines) line.forEach((point, i) => path[i ? "lineTo" : "moveTo"](...at(...point)));
  stroke(pen, path, "#17202e", 7);
  stroke(pen, path, "#5ef2ff", 4);
}

const CRACK_TOOLS = ["measure", "omit", "prune", "split", "join"];
CRACK_TOOLS.forEach((name, index) => offer(name, [`${index + 1}`], () => !byId(name).disabled && choose(name)));

whenSelected.push((mark) => {
  byId("crack-tools").hidden = Boolean(mark && !mark.crack_id);
  for (const name of CRACK_TOOLS) byId(name).disabled = !mark?.crack_id || mark.review === "rejected";
  if (CRACK_TOOLS.includes(toolbox.name) && byId(toolbox.name).disabled) choose("select");
  else if (CRACK_TOOLS.includes(toolbox.name) && mark !== toolbox.crack) choose(toolbox.name);
});
