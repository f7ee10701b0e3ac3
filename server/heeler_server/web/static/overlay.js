// Draws one picture together with what was estimated and detected in it.

const TRUSTED = "#2fe08d";
const DOUBTS = {
  coasting: ["Coasting", "#ffc04d"],
  unconfirmed: ["Unconfirmed", "#ffc04d"],
  unverified: ["Unverified", "#ffc04d"],
  disputed: ["Disputed", "#ff8b87"],
};
const PARTICLE = "#ff7bdcb0";
const DETECTIONS = { face: ["#6ccbff", [3, 3]], body: ["#dccfff", [9, 5]], object: ["#dccfff", [9, 5]] };
const CHOICE = "#ffffff";
const INK = "#0a0e13";

const boxOf = ([x, y, w, h]) => ({ x, y, w, h });

/** An overlay of the API, in the form that is drawn and pointed at. */
export function frameOf({ frame_size: [width, height], estimate: { state, box, confidence }, detections, ...rest }) {
  const found = detections.map(({ box, kind }) => ({ ...boxOf(box), kind })).sort((a, b) => a.x - b.x);
  return { ...rest, width, height, state, confidence, box: box && boxOf(box), found };
}

/** `size` is the part of `bitmap` that holds the picture; `choice` is a box being marked, or null. */
export function paint(canvas, { bitmap, size, frame }, choice) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pixels = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;

  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(bitmap, 0, 0, size[0], size[1] - 0.5, 0, 0, width, height); // Or the stamp below bleeds in.

  const scale = width / frame.width;
  const onScreen = (box) => [box.x, box.y, box.w, box.h].map((value) => value * scale);

  for (const box of frame.found) {
    const [colour, dashes] = DETECTIONS[box.kind];
    outline(pen, onScreen(box), colour, 2, dashes);
  }
  const radius = Math.max(0.8, width / 520);
  pen.fillStyle = PARTICLE;
  for (const [x, y] of frame.particles) {
    pen.beginPath();
    pen.arc(x * scale, y * scale, radius, 0, 2 * Math.PI);
    pen.fill();
  }
  if (frame.box) {
    const box = onScreen(frame.box);
    const [name, colour] = DOUBTS[frame.lock] ?? DOUBTS[frame.state] ?? [frame.person ?? "Target", TRUSTED];
    outline(pen, box, colour, 2.5);
    label(pen, `${name} ${Math.round(frame.confidence * 100)}%`, box, colour, width);
  }
  if (choice) outline(pen, onScreen(choice), CHOICE, 2.5);
}

function outline(pen, box, colour, thickness, dashes = []) {
  pen.beginPath();
  pen.roundRect(...box, 3);
  pen.setLineDash(dashes);
  pen.lineWidth = thickness + 2;
  pen.strokeStyle = `${INK}90`;
  pen.stroke();
  pen.lineWidth = thickness;
  pen.strokeStyle = colour;
  pen.stroke();
}

function label(pen, text, [x, y, , h], colour, pictureWidth) {
  pen.font = `600 12px ${getComputedStyle(pen.canvas).fontFamily}`;
  const width = pen.measureText(text).width + 12;
  const left = Math.max(0, Math.min(x - 1, pictureWidth - width));
  const top = y > 24 ? y - 23 : y + h + 4;
  pen.beginPath();
  pen.roundRect(left, top, width, 19, 4);
  pen.fillStyle = colour;
  pen.fill();
  pen.fillStyle = INK;
  pen.fillText(text, left + 6, top + 14);
}
