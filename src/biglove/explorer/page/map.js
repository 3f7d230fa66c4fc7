// A map that zooms and pans. Earlier keys get their labels first, and labels never overlap.

import { element } from "./parts.js";
import { amend, go, keyState } from "./place.js";

const GRID = 5;
const [DEEPEST, REACH] = [400, 10];
const MARGIN = { x: 60, y: 24 };

// `marked` is the number of the key to point out, or -1. `state.at` is the centre and the zoom.
export function drawMap({ keys, places, phrases }, marked, state) {
  const label = `Map of ${keys.length} keys. Arrow keys pan, plus and minus zoom, Enter opens the middle key.`;
  const canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": label });
  const isLarge = keys.length > 500;
  const view = { x: 0.5, y: 0.5, zoom: 1 };
  if (isLarge && marked >= 0) Object.assign(view, { x: places[marked][0], y: places[marked][1], zoom: 14 });
  const [x, y, depth] = (state.at ?? "").split("_").map(Number);
  if (x >= 0 && x <= 1 && y >= 0 && y <= 1 && depth >= 1 && depth <= DEEPEST) Object.assign(view, { x, y, zoom: depth });
  const order = [...(marked >= 0 ? [marked] : []), ...keys.keys()];
  const widths = [];
  let boxes = [];
  let shown = [];
  let isDue = false;
  let saving;

  const scales = () => [
    (canvas.clientWidth - 2 * MARGIN.x) * view.zoom,
    (canvas.clientHeight - 2 * MARGIN.y) * view.zoom,
  ];

  function locator() {
    const [width, height, [across, down]] = [canvas.clientWidth, canvas.clientHeight, scales()];
    return (n) => [width / 2 + (places[n][0] - view.x) * across, height / 2 + (places[n][1] - view.y) * down];
  }

  function paint() {
    isDue = false;
    const [width, height, at] = [canvas.clientWidth, canvas.clientHeight, locator()];
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const [word, phrase, ink, paper, dot] = ["word", "phrase", "ink", "card", "dot"].map((name) => style.getPropertyValue(`--${name}`));
    shown = order.filter((n) => {
      const [x, y] = at(n);
      return x >= 0 && x < width && y >= 0 && y < height;
    });
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { globalAlpha: shown.length > 3000 ? 0.4 : 1, fillStyle: dot });
    for (const n of shown) {
      const [x, y] = at(n);
      const size = shown.length > 3000 ? 2 : 4;
      pen.fillRect(x - size / 2, y - size / 2, size, size);
    }

    Object.assign(pen, { globalAlpha: 1, textBaseline: "middle", strokeStyle: paper, lineWidth: 4, lineJoin: "round" });
    const columns = Math.ceil(width / GRID) + 1;
    const taken = new Uint8Array(columns * (Math.ceil(height / GRID) + 1));
    const gap = isLarge ? 7 : 1;
    function claim(left, top, right, bottom) {
      if (left < 0 || top < 0 || right > width || bottom > height) return false;
      const cells = [];
      for (let row = Math.floor(top / GRID); row * GRID < bottom; row++) {
        for (let column = Math.floor(left / GRID); column * GRID < right; column++) {
          if (taken[row * columns + column]) return false;
          cells.push(row * columns + column);
        }
      }
      for (const cell of cells) taken[cell] = 1;
      return true;
    }
    claim(width - buttons.offsetWidth, 0, width, buttons.offsetHeight);
    boxes = [];
    for (const n of new Set(shown)) {
      const [x, y] = at(n);
      const font = n === marked ? "bold 15px system-ui" : "13px system-ui";
      if (widths[n] === undefined) widths[n] = Object.assign(pen, { font }).measureText(keys[n]).width;
      const half = widths[n] / 2;
      const spots = [[-half, -10], [-half, 10], [5, 0], [-5 - 2 * half, 0]].slice(0, isLarge ? 1 : 4);
      const spot = spots.find(([a, b]) => claim(x + a - gap, y + b - 5 - gap, x + a + 2 * half + gap, y + b + 5 + gap));
      if (!spot) continue;
      Object.assign(pen, { font, fillStyle: n === marked ? ink : phrases[n] ? phrase : word });
      const size = n === marked ? 7 : 4;
      pen.fillRect(x - size / 2, y - size / 2, size, size);
      pen.strokeText(keys[n], x + spot[0], y + spot[1]);
      pen.fillText(keys[n], x + spot[0], y + spot[1]);
      boxes.push({ key: keys[n], x: x + spot[0] + half, y: y + spot[1], half });
    }
    canvas.dataset.view = centre();
  }

  function repaint() {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  }
  const centre = () => [view.x, view.y, view.zoom].map((value) => +value.toFixed(5)).join("_");
  function save() {
    if (saving) amend(state, { at: centre() });
    saving = clearTimeout(saving);
  }
  // Browsers limit how often the address may change, so it waits for a pause.
  function moved() {
    clearTimeout(saving);
    saving = setTimeout(save, 150);
    repaint();
  }
  function open(key) {
    save();
    if (key !== undefined) go(keyState(key));
  }
  function pan(x, y) {
    const [across, down] = scales();
    view.x = Math.min(Math.max(view.x - x / across, 0), 1);
    view.y = Math.min(Math.max(view.y - y / down, 0), 1);
    moved();
  }
  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const before = view.zoom;
    view.zoom = Math.min(Math.max(before * factor, 1), DEEPEST);
    const shift = 1 - view.zoom / before;
    pan((x - canvas.clientWidth / 2) * shift, (y - canvas.clientHeight / 2) * shift);
  }
  const reset = () => moved(Object.assign(view, { x: 0.5, y: 0.5, zoom: 1 }));
  // The key of the marked dot or the label under the pointer, or else of the nearest dot.
  function under({ offsetX, offsetY }) {
    const at = locator();
    if (marked >= 0 && Math.hypot(at(marked)[0] - offsetX, at(marked)[1] - offsetY) < 5) return keys[marked];
    let [key, least] = [undefined, REACH];
    for (const n of shown) {
      const [x, y] = at(n);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [key, least] = [keys[n], distance];
    }
    return boxes.find((box) => Math.abs(box.x - offsetX) <= box.half + 2 && Math.abs(box.y - offsetY) <= 7)?.key ?? key;
  }

  const fingers = new Map();
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
    dragged = 0;
  };
  canvas.onpointermove = (event) => {
    canvas.title = under(event) ?? "";
    canvas.style.cursor = canvas.title ? "pointer" : "";
    const [from, to] = [fingers.get(event.pointerId), [event.offsetX, event.offsetY]];
    if (!from) return;
    const other = [...fingers.values()].find((finger) => finger !== from);
    const reach = (point, start) => Math.hypot(point[0] - start[0], point[1] - start[1]);
    if (other) zoom(reach(to, other) / (reach(from, other) || 1), ...other);
    else pan(to[0] - from[0], to[1] - from[1]);
    dragged += reach(to, from);
    fingers.set(event.pointerId, to);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
  canvas.onclick = (event) => dragged < 5 && open(under(event));
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-Math.max(Math.min(event.deltaY, 200), -200) / 300), event.offsetX, event.offsetY);
  };
  canvas.onkeydown = (event) => {
    const fromMiddle = (box) => Math.hypot(box.x - canvas.clientWidth / 2, box.y - canvas.clientHeight / 2);
    const action = {
      ArrowLeft: () => pan(60, 0),
      ArrowRight: () => pan(-60, 0),
      ArrowUp: () => pan(0, 60),
      ArrowDown: () => pan(0, -60),
      "+": () => zoom(1.6),
      "=": () => zoom(1.6),
      "-": () => zoom(1 / 1.6),
      0: reset,
      Enter: () => boxes.length && open(boxes.reduce((a, b) => (fromMiddle(a) <= fromMiddle(b) ? a : b)).key),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  new ResizeObserver(repaint).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = repaint;

  const button = (text, name, onclick) => element("button", { "aria-label": name, onclick }, text);
  const buttons = element("div", {}, button("+", "Zoom in", () => zoom(1.6)), button("−", "Zoom out", () => zoom(1 / 1.6)), button("Fit", "Fit", reset));
  return element("div", { class: "map", onpointerleave: save, onfocusout: save }, canvas, buttons);
}
