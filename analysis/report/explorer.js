// The word explorer. The address is its only state, and every part is drawn from that, so the parts always agree.
// Users' text reaches the page only as text nodes, never as HTML.

const data = JSON.parse(byId("data").textContent);
const [WIDTH, HEIGHT, MARGIN, GRID] = [600, 440, 24, 999];
const SHAPES = [
  "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  "M0-6.2L6 4.6H-6Z",
  "M-4.5-4.5h9v9h-9Z",
  "M0-6.2L6.2 0L0 6.2L-6.2 0Z",
  "M0 6.2L6-4.6H-6Z",
  "M-2-6h4v4h4v4h-4v4h-4v-4h-4v-4h4Z",
];
const GREY = "#8A8A8A";
const MENUS = ["word", "model", "method", "place", "colour"];
const PLACES = {
  method: "the method's space",
  word: "valence, arousal (word)",
  sentence: "valence, arousal (sentence)",
  towards: "feeling towards it, sentence's valence",
};

let wanted; // what the address asks for, which is kept even where this word lacks it
let view; // what is shown

function svg(tag, attributes, ...children) {
  const made = document.createElementNS(byId("plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const distinct = (values) => [...new Set(values)];
const present = (facet) => distinct(facet.codes).sort((a, b) => (a < 0) - (b < 0) || a - b);
const nameOf = (facet, code) => facet.values[code] ?? "no value";
const colourOf = (facet, code) => facet.colours[code] ?? GREY;
const shapeOf = (facet, code) => SHAPES[facet.shapes?.[code] ?? Math.max(code, 0) % SHAPES.length];
const partsOf = (use) => view.word.texts?.[use] ?? ["… ", view.word.name, " …"];

// From the address to a view

function facetsOf(word, model, placed) {
  const facets = new Map(Object.entries(data.facets).map(([key, facet]) => [key, { ...facet, codes: word.codes[key] }]));
  const label = facets.get("label");
  const agreement = (name, emotionOf) => ({
    name: `${name} and label`,
    values: ["agree", "disagree"],
    colours: ["#B8B4C2", "#E0218A"],
    codes: label.codes.map((code, use) => (code < 0 ? -1 : Number(emotionOf(use) !== label.values[code]))),
  });
  if (placed.clusters) {
    const values = data.clusterColours.map((_, number) => `cluster ${number}`);
    facets.set("cluster", { name: "cluster", values, colours: data.clusterColours, codes: placed.clusters, matched: placed.matched });
  }
  if (placed.matched) facets.set("cluster agrees", agreement("cluster", (use) => placed.matched[placed.clusters[use]]));
  if (Object.hasOwn(data.readers, model)) {
    const [reader, read] = [data.readers[model], word.read[model]];
    for (const key of ["word", "sentence"]) facets.set(key, { ...reader, name: `reader (${key})`, codes: read[key].codes });
    if (label) facets.set("reader agrees", agreement("reader", (use) => reader.values[read.word.codes[use]]));
  }
  return new Map([...facets].filter(([, facet]) => facet.codes.some((code) => code >= 0)));
}

function resolve() {
  const choices = {};
  const pick = (menu, options) => {
    choices[menu] = options;
    return [wanted.get(menu), data.opening[menu], options[0]].find((each) => options.includes(each));
  };
  const name = pick("word", data.words.map((each) => each.name));
  const word = data.words.find((each) => each.name === name);
  const model = pick("model", distinct(data.methods.map((each) => each.model)));
  const method = pick("method", data.methods.flatMap((each, at) => (each.model === model && word.methods[at] ? [each.name] : [])));
  const index = data.methods.findIndex((each) => each.model === model && each.name === method);
  const placed = word.methods[index];
  const isRead = (each) => Object.hasOwn(data.readers, model) && (each !== "towards" || word.read[model].word.towards);
  const place = pick("place", Object.keys(PLACES).filter((each) => each === "method" || isRead(each)));
  const facets = facetsOf(word, model, placed);
  if (!facets.size) facets.set("word itself", { name: "word", values: [name], colours: [GREY], codes: word.sentences.map(() => 0) });
  const colour = pick("colour", [...facets.keys()]);

  const filters = new Map();
  for (const [key, facet] of facets) {
    const code = present(facet).find((each) => nameOf(facet, each) === wanted.get(`only ${key}`));
    if (code !== undefined) filters.set(key, code);
  }
  const search = wanted.get("search") ?? "";
  const found = word.sentences.map((id, use) => (word.texts?.[use].join("") ?? `${id}`).toLowerCase().includes(search.toLowerCase()));
  const passes = (use, ...ignored) => found[use] && [...filters].every(([key, code]) => ignored.includes(key) || facets.get(key).codes[use] === code);
  const shown = [...word.sentences.keys()].filter((use) => passes(use));
  const settings = { word: name, model, method, place, colour };
  return { word, placed, axes: data.methods[index].axes, settings, choices, facets, filters, search, passes, shown };
}

// Drawing

function drawControls() {
  const option = (value, text = value) => new Option(text, value);
  const kinds = ["test words", "dev words", "one emotion", "words"];
  const options = {
    word: kinds.flatMap((kind) => {
      const own = data.words.filter((each) => each.kind === kind).map((each) => option(each.name));
      return own.length ? [element("optgroup", { label: kind }, ...own)] : [];
    }),
    model: view.choices.model.map((each) => option(each)),
    method: view.choices.method.map((each) => option(each)),
    place: view.choices.place.map((each) => option(each, PLACES[each])),
    colour: view.choices.colour.map((each) => option(each, view.facets.get(each).name)),
  };
  for (const menu of MENUS) {
    byId(menu).replaceChildren(...options[menu]);
    byId(menu).value = view.settings[menu];
    byId(menu).disabled = view.choices[menu].length < 2;
  }
  if (byId("search").value !== view.search) byId("search").value = view.search;
  const menus = [...view.facets].map(([key, facet]) => {
    const names = present(facet).map((code) => nameOf(facet, code));
    const menu = element("select", { id: `only ${key}` }, option("", "all"), ...names.map((each) => option(each)));
    menu.value = view.filters.has(key) ? nameOf(facet, view.filters.get(key)) : "";
    return element("label", {}, facet.name, menu);
  });
  byId("filters").replaceChildren(...menus);
  byId("clear").hidden = !view.filters.size && !view.search;
}

function drawPlot() {
  const { place, model, colour } = view.settings;
  const across = (share) => MARGIN + share * (WIDTH - 2 * MARGIN);
  const up = (share) => HEIGHT - MARGIN - share * (HEIGHT - 2 * MARGIN);
  const guides = [];
  if (place === "method") {
    view.places = view.placed.x.map((x, use) => [across(x / GRID), up(view.placed.y[use] / GRID)]);
  } else {
    // Both axes include 0, which is neutral. The data holds hundredths.
    const read = view.word.read[model];
    const isTowards = place === "towards";
    const [xs, ys] = isTowards ? [read.word.towards, read.sentence.valence] : [read[place].valence, read[place].arousal];
    const poles = isTowards ? ["against", "in favour", "unpleasant", "pleasant"] : ["unpleasant", "pleasant", "calm", "excited"];
    const ends = (values) => [Math.min(-20, ...values), Math.max(20, ...values)];
    const [[left, right], [bottom, top]] = [ends(xs), ends(ys)];
    const at = (x, y) => [across((x - left) / (right - left)), up((y - bottom) / (top - bottom))];
    view.places = xs.map((x, use) => at(x, ys[use]));
    const [x, y] = at(0, 0);
    const label = (text, value, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor, fill: GREY }, `${text} ${(value / 100).toFixed(1)}`);
    guides.push(
      svg("path", { d: `M${x} ${MARGIN}V${HEIGHT - MARGIN}M${MARGIN} ${y}H${WIDTH - MARGIN}`, stroke: GREY, "stroke-opacity": 0.5 }),
      label(poles[0], left, 6, y - 6, "start"),
      label(poles[1], right, WIDTH - 6, y - 6, "end"),
      label(poles[2], bottom, x, HEIGHT - 7, x > WIDTH / 2 ? "end" : "start"),
      label(poles[3], top, x, 16, x > WIDTH / 2 ? "end" : "start"),
    );
  }
  const facet = view.facets.get(colour);
  const points = view.places.map(([x, y], use) =>
    svg("path", {
      d: shapeOf(facet, facet.codes[use]),
      fill: colourOf(facet, facet.codes[use]),
      opacity: view.passes(use) ? 1 : 0.12,
      transform: `translate(${x} ${y}) scale(${innerWidth < WIDTH ? 1.5 : 1})`,
    }),
  );
  byId("guides").replaceChildren(...guides);
  byId("points").replaceChildren(...points);
  const axes = place === "towards" ? "The feeling towards what the word names (across) and its sentence's valence (up)" : `The ${place}'s valence (across) and arousal (up)`;
  byId("axes").textContent = place === "method" ? view.axes : `${axes}, by the reader. Lines mark neutral.`;
}

// A button that keeps only the uses with these codes of these facets, or all again if it is pressed already.
function filterButton(id, codes, ...children) {
  const pressed = codes.every(([key, code]) => view.filters.get(key) === code);
  const changes = codes.map(([key, code]) => [`only ${key}`, pressed ? "" : nameOf(view.facets.get(key), code)]);
  return element("button", { id, type: "button", ariaPressed: pressed, onclick: () => go(Object.fromEntries(changes)) }, ...children);
}

const marker = (facet, code) => svg("svg", { viewBox: "-7 -7 14 14" }, svg("path", { d: shapeOf(facet, code), fill: colourOf(facet, code) }));
const fullName = (facet, code) => nameOf(facet, code) + (facet.matched ? ` (matched to ${facet.matched[code]})` : "");

function drawLegend() {
  const key = view.settings.colour;
  const facet = view.facets.get(key);
  const buttons = present(facet).map((code) => filterButton(`legend ${code}`, [[key, code]], marker(facet, code), fullName(facet, code)));
  byId("legend").replaceChildren(...buttons);
}

// The colour's values against the facet that says most beside it.
function drawCounts() {
  const rowKey = view.settings.colour;
  const telling = view.facets.has("label") ? ["label", "cluster"] : [view.settings.place];
  const columnKey = [...telling, "word", "cluster"].find((key) => key !== rowKey && view.facets.has(key));
  const [rows, columns] = [view.facets.get(rowKey), view.facets.get(columnKey)];
  const cell = (row, column) => {
    const inside = (use) => view.passes(use, rowKey, columnKey) && rows.codes[use] === row && columns.codes[use] === column;
    const count = [...view.places.keys()].filter(inside).length;
    const button = filterButton(`cell ${row} ${column}`, [[rowKey, row], [columnKey, column]], count);
    button.ariaLabel = `${count}: ${nameOf(rows, row)}, ${nameOf(columns, column)}`;
    return element("td", {}, count ? button : "0");
  };
  const header = (scope, text) => element("th", { scope, className: scope === "row" ? "text" : "" }, text);
  byId("counts").replaceChildren();
  if (columns) {
    byId("counts").append(
      element("caption", {}, `Rows: ${rows.name}. Columns: ${columns.name}.`),
      element("tr", {}, element("td", {}), ...present(columns).map((code) => header("col", nameOf(columns, code)))),
      ...present(rows).map((row) => element("tr", {}, header("row", nameOf(rows, row)), ...present(columns).map((column) => cell(row, column)))),
    );
  }
  const [rate, majority, chance] = (view.placed.scores ?? []).map((score) => score.toFixed(2));
  byId("scores").textContent = [
    rate && `Match rate ${rate}, against ${majority} for the commonest emotion and ${chance} by chance.`,
    view.word.kind === "dev words" && "A dev word: it helped to choose the layer.",
    !view.placed.clusters && "This word was not clustered.",
    view.word.total > view.places.length && `Showing ${view.places.length} of its ${view.word.total} uses.`,
  ].filter(Boolean).join(" ");
}

function sentence(use) {
  const [before, written, after] = partsOf(use);
  const facet = view.facets.get(view.settings.colour);
  const mark = element("mark", {}, written);
  mark.style.setProperty("--colour", colourOf(facet, facet.codes[use]));
  return element("p", { dir: "auto" }, before, mark, after);
}

function drawList() {
  const prefixes = { label: "labelled ", cluster: "", word: "word: ", sentence: "sentence: " };
  const told = [...view.facets].filter(([key]) => !key.endsWith(" agrees") || key.startsWith("column "));
  const items = view.shown.map((use) => {
    const about = told.map(([key, facet]) => (prefixes[key] ?? `${facet.name}: `) + nameOf(facet, facet.codes[use]));
    const details = element("small", {}, [`#${view.word.sentences[use]}`, ...about].join(" · "));
    return element("li", { id: `use-${use}`, role: "option", onclick: () => select(use) }, sentence(use), details);
  });
  byId("list").replaceChildren(...items);
  byId("list").scrollTop = 0;
  const all = `${view.places.length} use${view.places.length === 1 ? "" : "s"}`;
  byId("count").textContent = items.length < view.places.length ? `${items.length} of ${all}` : all;
}

function drawSelection() {
  const use = view.shown.find((each) => `${each}` === wanted.get("use"));
  const [list, item] = [byId("list"), byId(`use-${use}`)];
  list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  byId("ring").setAttribute("r", item ? 11 : 0);
  for (const owner of [list, byId("plot")]) owner.setAttribute("aria-activedescendant", item?.id ?? "");
  view.use = use;
  if (!item) return;
  item.ariaSelected = true;
  byId("ring").setAttribute("transform", `translate(${view.places[use].join(" ")})`);
  const [top, bottom] = [item.offsetTop, item.offsetTop + item.offsetHeight];
  if (top < list.scrollTop || bottom > list.scrollTop + list.clientHeight) list.scrollTop = top - 40;
}

function draw() {
  const focused = document.activeElement?.id;
  wanted = new URLSearchParams(location.hash.slice(1));
  view = resolve();
  byId("tip").hidden = true;
  for (const part of [drawControls, drawPlot, drawLegend, drawCounts, drawList, drawSelection]) part();
  byId(focused)?.focus({ preventScroll: true });
}

// From an action to the address

function remember(changes, step) {
  for (const menu of MENUS) if (!wanted.has(menu)) wanted.set(menu, data.opening[menu]);
  for (const [key, value] of Object.entries(changes)) value === "" ? wanted.delete(key) : wanted.set(key, value);
  history[step ? "pushState" : "replaceState"](null, "", `#${wanted}`);
}

function go(changes, step = true) {
  remember(changes, step);
  draw();
}

// The list is not drawn again, so that text which is being copied stays selected.
function select(use) {
  remember({ use }, false);
  drawSelection();
}

const cleared = (test) => Object.fromEntries([...wanted.keys()].filter(test).map((key) => [key, ""]));

function changeMenu({ target: { id, value } }) {
  if (id === "search") return;
  // A cluster's number means nothing for another word, model or method.
  const stale = (key) => (id === "word" && key === "use") || (["word", "model", "method"].includes(id) && key === "only cluster");
  go({ ...cleared(stale), [id]: value });
}

// The nearest point answers, so that a finger need not land on one.
function nearest(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("plot").getScreenCTM().inverse());
  const distances = view.shown.map((use) => Math.hypot(view.places[use][0] - x, view.places[use][1] - y));
  const least = Math.min(...distances);
  return least < 30 ? view.shown[distances.indexOf(least)] : undefined;
}

function preview(use) {
  byId("tip").hidden = use === undefined;
  if (use === undefined) return;
  byId("tip").replaceChildren(sentence(use));
  byId("tip").className = view.places[use][1] < HEIGHT / 2 ? "below" : "above";
}

// In the plot, keys walk through the points along an axis, which also reaches those that lie on top of each other.
function step(event) {
  const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1], Home: [0, -Infinity], End: [0, Infinity] };
  if (!Object.hasOwn(moves, event.key) || event.altKey || event.ctrlKey || event.metaKey || !view.shown.length) return;
  event.preventDefault();
  const [axis, move] = moves[event.key];
  const order = [...view.shown];
  if (event.currentTarget.id === "plot") order.sort((a, b) => view.places[a][axis] - view.places[b][axis]);
  select(order[Math.max(0, Math.min(order.length - 1, order.indexOf(view.use) + move))]);
}

// Saving

function savePlot() {
  const copy = byId("plot").cloneNode(true);
  for (const [name, value] of Object.entries({ width: 2 * WIDTH, height: 2 * HEIGHT, "font-family": "sans-serif" })) copy.setAttribute(name, value);
  copy.querySelector("#ring").remove();
  const facet = view.facets.get(view.settings.colour);
  const keys = present(facet).flatMap((code) => [["■", colourOf(facet, code)], [fullName(facet, code)]]);
  const caption = `Uses of “${view.word.name}”, ${view.settings.model}. ${byId("axes").textContent} ${byId("scores").textContent} Colour: ${facet.name}.`;
  saveWithCaption("explorer", `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`, [[caption], ...keys]);
}

function saveSentences() {
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const cell = (text) => `"${`${text}`.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const facets = [...view.facets.values()];
  const row = (use) => [view.word.name, view.word.sentences[use], view.word.texts?.[use].join("") ?? "", ...facets.map((each) => nameOf(each, each.codes[use]))];
  const rows = [["word", "sentence", "text", ...facets.map((each) => each.name)], ...view.shown.map(row)];
  save("sentences.csv", new Blob(["\ufeff", ...rows.map((each) => `${each.map(cell)}\r\n`)], { type: "text/csv" }));
}

byId("explorer").addEventListener("change", changeMenu);
byId("search").addEventListener("input", ({ target }) => go({ search: target.value }, !wanted.has("search")));
byId("clear").addEventListener("click", () => {
  byId("search").focus();
  go(cleared((key) => key === "search" || key.startsWith("only ")));
});
byId("plot").addEventListener("pointermove", (event) => preview(event.pointerType === "touch" ? undefined : nearest(event)));
byId("plot").addEventListener("pointerleave", (event) => event.pointerType === "touch" || preview());
byId("plot").addEventListener("click", (event) => {
  select(nearest(event) ?? "");
  preview(view.use); // on a phone, the list is out of sight
});
for (const id of ["plot", "list"]) byId(id).addEventListener("keydown", step);
byId("save-plot").addEventListener("click", savePlot);
byId("save-sentences").addEventListener("click", saveSentences);
// After Back, a browser puts its own remembered values into the menus.
for (const event of ["popstate", "pageshow"]) addEventListener(event, draw);
draw();
if (wanted.has("word")) byId("explorer").scrollIntoView();
