// What the whole page does: its menu, printing, and saving a picture with its caption.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function save(name, blob) {
  element("a", { download: name, href: URL.createObjectURL(blob) }).click();
}

// `parts` are the caption's runs of text, each with a colour if it is not black.
async function saveWithCaption(name, source, parts) {
  const picture = element("img", { src: source });
  await picture.decode();
  const [size, canvas] = [24, element("canvas", {})];
  const [pen, width] = [canvas.getContext("2d"), Math.max(picture.width, 800)];
  pen.font = `${size}px sans-serif`;
  let [x, y] = [size, picture.height + 2 * size];
  const placed = parts.flatMap(([text, colour = "#000"]) =>
    text.trim().split(/\s+/).map((word) => {
      const length = pen.measureText(`${word} `).width;
      if (x + length > width - size && x > size) [x, y] = [size, y + 1.4 * size];
      x += length;
      return [word, x - length, y, colour];
    }),
  );
  Object.assign(canvas, { width, height: y + size });
  Object.assign(pen, { font: `${size}px sans-serif`, fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, (width - picture.width) / 2, 0);
  for (const [word, left, top, colour] of placed) Object.assign(pen, { fillStyle: colour }).fillText(word, left, top);
  canvas.toBlob((blob) => save(`${name}.png`, blob));
}

for (const figure of document.querySelectorAll("figure[id]")) {
  const [source, caption] = [figure.querySelector("img").src, figure.querySelector(".caption").textContent];
  figure.querySelector("button").addEventListener("click", () => saveWithCaption(figure.id, source, [[caption]]));
}

// The address holds the explorer's view, so a link within the page scrolls and leaves the address alone.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = byId(link.hash.slice(1));
    target.scrollIntoView();
    Object.assign(target, { tabIndex: -1 }).focus({ preventScroll: true });
  });
}
