// Small helpers for updating the page in place. Data reaches the page only as text.

export const byId = (id) => document.getElementById(id);
export const field = (root, name) => root.querySelector(`[data-field="${name}"]`);

/** Leaves equal text alone, which keeps selections and keeps screen readers quiet. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Sets the text of each `data-field` named in `texts` that `root` has. */
export function fill(root, texts) {
  for (const [name, text] of Object.entries(texts)) {
    const element = field(root, name);
    if (element) setText(element, text);
  }
}

export function setToned(element, [text, tone]) {
  setText(element, text);
  element.dataset.tone = tone;
}

export function setMeter(element, share, tone) {
  element.style.setProperty("--share", Math.min(1, share));
  element.dataset.tone = tone;
}

/** Makes `list` hold one copy of a template for each item. Elements are reused, so focus survives. */
export function syncList(list, templateId, items, keyOf, update) {
  const wanted = new Set(items.map((item, place) => String(keyOf(item, place))));
  const existing = new Map();
  for (const child of [...list.children]) {
    if (wanted.has(child.dataset.key)) existing.set(child.dataset.key, child);
    else child.remove();
  }
  items.forEach((item, place) => {
    const key = String(keyOf(item, place));
    const element = existing.get(key) ?? byId(templateId).content.firstElementChild.cloneNode(true);
    element.dataset.key = key;
    update(element, item);
    if (list.children[place] !== element) list.insertBefore(element, list.children[place] ?? null);
  });
}

/** Hands `blob` to the browser as a download. */
export function save(blob, fileName) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

/** Shows a fault until it is dismissed; `null` takes it away. */
export function toast(text) {
  byId("toast").hidden = text === null;
  fill(byId("toast"), { text: text ?? "" });
}

/** Asks a question whose safe answer is `no`, and resolves to whether the answer was `yes`. */
export function ask(words) {
  const dialog = byId("question");
  fill(dialog, words);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
