// The live picture, and choosing a target in it by pointer or keyboard.

import { byId, setText } from "./dom.js";
import { paint } from "./overlay.js";
import { duration, STALE_AFTER_S } from "./words.js";

const DRAG_FROM_PX = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const centre = (box) => ({ x: box.x + box.w / 2, y: box.y + box.h / 2 });
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The face within `reach` of `point`, or else the body or object: of several, the one whose middle is nearest. */
function foundAt(frame, point, reach) {
  const away = (box) => Math.hypot((centre(box).x - point.x) / box.w, (centre(box).y - point.y) / box.h);
  return frame.found
    .filter((box) => Math.abs(centre(box).x - point.x) <= box.w / 2 + reach)
    .filter((box) => Math.abs(centre(box).y - point.y) <= box.h / 2 + reach)
    .sort((a, b) => (b.kind === "face") - (a.kind === "face") || away(a) - away(b))[0];
}

export class Stage {
  #canvas = byId("picture");
  #shot = null;
  #held = null; // The newest shot, kept back while a press holds the picture still.
  #press = null;
  #choice = null;
  #onFound = false; // The keyboard's box is on a detection, and moves with it.
  #fault = null;
  #choose;
  #miss;

  /** `choose(frame, box)` gets the very frame that the operator saw, and `miss(why)` a press that chose nothing. */
  constructor(choose, miss) {
    [this.#choose, this.#miss] = [choose, miss];
    const canvas = this.#canvas;
    canvas.onpointerdown = (event) => this.#pressed(event);
    canvas.onpointermove = (event) => this.#moved(event);
    canvas.onpointerup = (event) => this.#released(event);
    canvas.onpointercancel = canvas.onblur = () => this.#letGo();
    canvas.onkeydown = (event) => this.#typed(event);
    const toggle = byId("draw-box");
    toggle.onclick = () => toggle.setAttribute("aria-pressed", toggle.getAttribute("aria-pressed") !== "true");
    new ResizeObserver(() => this.#paint()).observe(canvas);
    setInterval(() => this.#showAge(), 250);
  }

  clear() {
    this.#letGo();
    this.#shot?.bitmap.close();
    this.#shot = this.#fault = null;
    this.#canvas.getContext("2d").reset();
    delete this.#canvas.dataset.frame;
    this.#showAge();
  }

  /** Says why there is no video. */
  fail(reason) {
    this.#fault = reason;
  }

  /** `shot` is `{bitmap, size, frame, route, seenAt}`, the last being when the server got it, on our clock. */
  show(shot) {
    this.#fault = null;
    if (this.#press) {
      this.#held?.bitmap.close();
      this.#held = shot;
      return;
    }
    this.#shot?.bitmap.close();
    this.#shot = shot;
    if (this.#onFound) {
      const alike = shot.frame.found.filter(({ kind }) => kind === this.#choice.kind);
      this.#choice = foundAt({ found: alike }, centre(this.#choice), this.#choice.w / 2) ?? this.#choice;
    }
    byId("stage").style.setProperty("--aspect", shot.frame.width / shot.frame.height);
    this.#canvas.dataset.frame = shot.frame.frame_index;
    setText(byId("route"), shot.route);
    this.#paint();
    this.#showAge();
  }

  /** The frame on the screen, unless it is too old to act on. */
  get frame() {
    return this.#shot && this.#ageS() < STALE_AFTER_S ? this.#shot.frame : null;
  }

  #ageS() {
    return (performance.now() - (this.#held ?? this.#shot).seenAt) / 1000;
  }

  #showAge() {
    const live = this.frame !== null;
    byId("stage").toggleAttribute("data-stale", !live);
    byId("veil").hidden = live;
    byId("route").hidden = !live;
    if (live) return;
    const age = this.#shot ? `No new picture for ${duration(this.#ageS())}` : "Waiting for a picture";
    setText(byId("veil"), this.#fault ?? age);
  }

  #paint() {
    if (this.#shot) paint(this.#canvas, this.#shot, this.#choice);
  }

  /** Where the pointer is, in the frame's pixels, and how many of those make one on the screen. */
  #locate(event) {
    const { left, top, width } = this.#canvas.getBoundingClientRect();
    const { frame } = this.#shot;
    const unit = frame.width / width;
    const x = clamp((event.clientX - left) * unit, 0, frame.width);
    const y = clamp((event.clientY - top) * unit, 0, frame.height);
    return { x, y, unit };
  }

  #foundUnder(event) {
    const point = this.#locate(event);
    return foundAt(this.#shot.frame, point, point.unit * (event.pointerType === "touch" ? 18 : 4));
  }

  #pressed(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    if (!this.frame) return this.#miss("There is no live picture to choose from.");
    this.#letGo();
    this.#press = this.#locate(event);
    this.#canvas.setPointerCapture(event.pointerId);
  }

  #moved(event) {
    if (!this.#shot || !event.isPrimary) return;
    if (!this.#press) {
      this.#canvas.toggleAttribute("data-over-found", Boolean(this.#foundUnder(event)));
      return;
    }
    const [from, to] = [this.#press, this.#locate(event)];
    const [w, h] = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    const dragged = Math.min(w, h) >= DRAG_FROM_PX * to.unit;
    this.#choice = dragged ? { x: Math.min(from.x, to.x), y: Math.min(from.y, to.y), w, h } : null;
    this.#paint();
  }

  #released(event) {
    if (!this.#press || !event.isPrimary) return;
    const stayed = distance(this.#press, this.#locate(event)) < 2 * DRAG_FROM_PX * this.#press.unit;
    const box = this.#choice ?? (stayed ? this.#foundUnder(event) : null);
    if (!box) this.#miss(stayed ? "Nobody is detected there. To follow something else, draw a box round it." : "That box is too thin.");
    this.#finish(box);
  }

  #typed(event) {
    if (event.key === "Escape") return this.#letGo();
    const { frame } = this;
    if (!frame || this.#press || event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.key === "Enter") this.#finish(this.#choice);
    else if (event.key === " ") this.#markNext(frame);
    else if (event.key in ARROWS) this.#nudge(frame, ARROWS[event.key], event.shiftKey);
    else return;
    event.preventDefault();
    this.#paint();
  }

  #markNext({ found }) {
    this.#choice = found[(found.indexOf(this.#choice) + 1) % found.length] ?? null;
    this.#onFound = this.#choice !== null;
  }

  #nudge({ width, height }, [dx, dy], resize) {
    const step = width / 64;
    const side = Math.min(width, height) / 5;
    let { x, y, w, h } = this.#choice ?? { x: (width - side) / 2, y: (height - side) / 2, w: side, h: side };
    if (resize) [w, h] = [clamp(w + dx * step, step, width - x), clamp(h + dy * step, step, height - y)];
    else [x, y] = [clamp(x + dx * step, 0, width - w), clamp(y + dy * step, 0, height - h)];
    this.#choice = { x, y, w, h };
    this.#onFound = false;
  }

  #finish(box) {
    if (box) {
      this.#choose(this.#shot.frame, box);
      byId("draw-box").setAttribute("aria-pressed", false);
    }
    this.#letGo();
  }

  #letGo() {
    const held = this.#held;
    this.#press = this.#choice = this.#held = null;
    this.#onFound = false;
    if (held) this.show(held);
    else this.#paint();
  }
}
