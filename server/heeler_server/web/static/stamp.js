// Reads the number that the server writes beneath each WebRTC picture. stamp.py describes it.

const BITS = 8;
const CELL_PX = 16;
const WIDTH_PX = 2 * BITS * CELL_PX;

const copier = new OffscreenCanvas(1, 1).getContext("2d");
const reader = new OffscreenCanvas(WIDTH_PX, 1).getContext("2d", { willReadFrequently: true });

/** A copy of what `video` shows now, and the number in that copy, which is null if it is damaged. */
export function grab(video) {
  Object.assign(copier.canvas, { width: video.videoWidth, height: video.videoHeight });
  copier.drawImage(video, 0, 0);
  const bitmap = copier.canvas.transferToImageBitmap();
  return { bitmap, stamp: readStamp(bitmap) };
}

function readStamp(bitmap) {
  reader.drawImage(bitmap, 0, bitmap.height - CELL_PX / 2, WIDTH_PX, 1, 0, 0, WIDTH_PX, 1);
  const { data } = reader.getImageData(0, 0, WIDTH_PX, 1);
  const isWhite = (cell) => data[(cell + 0.5) * CELL_PX * 4] > 127;
  let stamp = 0;
  for (let bit = 0; bit < BITS; bit++) {
    if (isWhite(bit) === isWhite(BITS + bit)) return null;
    stamp |= isWhite(bit) << bit;
  }
  return stamp;
}
