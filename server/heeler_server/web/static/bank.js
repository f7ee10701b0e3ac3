// The people in the bank, with export and forget.

import { about, download, request } from "./api.js";
import { ask, byId, field, fill, setText, syncList, toast } from "./dom.js";
import { count, duration, percent } from "./words.js";

const SHOWN = 24;

export async function refreshBank() {
  const [note, box] = [byId("bank-note"), byId("bank-search")];
  const search = box.value.trim();
  try {
    const people = await request("GET", `people?${new URLSearchParams({ search, limit: SHOWN })}`);
    if (search !== box.value.trim()) return;
    const full = people.length === SHOWN;
    const empty = search ? "No name holds that." : "Nobody yet. Name a robot's target, and what is learned about them is kept here.";
    setText(note, full ? `These are the ${SHOWN} learned most recently. Search to find anyone else.` : empty);
    note.hidden = people.length > 0 && !full;
    box.hidden &&= !full;
    syncList(byId("people"), "person-card", people, (person) => person.name, showPerson);
    syncList(byId("known-people"), "known-person", people, (person) => person.name, (option, { name }) => {
      if (option.value !== name) option.value = name;
    });
  } catch (error) {
    setText(note, `The bank could not be read. ${error.message}`);
    note.hidden = false;
  }
}

function showPerson(card, person) {
  const age = duration(Math.max(0, Date.now() / 1000 - person.learned_at));
  const looks = [count(person.detections, "detection"), count(person.faces, "face"), count(person.bodies, "body look")];
  fill(card, {
    name: person.name,
    summary: `${looks.join(", ")}. Last learned ${age} ago.`,
  });
  field(card, "export").onclick = () =>
    download(about("person/export", person.name)).catch((error) => toast(`${person.name} was not exported. ${error.message}`));
  field(card, "export").ariaLabel = `Export ${person.name}`;
  field(card, "forget").onclick = () => askToForget(person.name);
  field(card, "forget").ariaLabel = `Forget ${person.name}`;
  syncList(field(card, "conditions"), "condition", person.conditions, (_, place) => place, (swatch, condition) => {
    swatch.style.setProperty("--scene", condition.colour);
    swatch.title = `A scene of brightness ${percent(condition.brightness)}: ${count(condition.support, "detection")}`;
  });
}

async function askToForget(name) {
  const text =
    "Their models and embeddings are erased from the server now, and from each robot when it next connects. " +
    "Only an export can bring them back.";
  if (!(await ask({ title: `Forget ${name}?`, text, no: "Keep", yes: "Forget" }))) return;
  await request("DELETE", about("person", name)).catch((error) => toast(`Forgetting ${name} failed. ${error.message}`));
  await refreshBank();
}
