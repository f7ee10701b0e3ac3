// Logs in, keeps the live feed open, and hands each snapshot to the panels.

import { hasKey, logIn, logOut, openSocket, request } from "./api.js";
import { refreshBank } from "./bank.js";
import { byId, fill, save, setText, toast } from "./dom.js";
import { showFleet, showServer } from "./fleet.js";
import { command, RobotPanel } from "./robot.js";
import { described } from "./words.js";

const RETRY_MS = 1000;
const STALE_AFTER_MS = 2500;
const DEAD_AFTER_MS = 6000;
const BANK_EVERY_MS = 3000;
const DRIFT_MS = 0.1; // How far the two clocks may part between snapshots.

const panel = new RobotPanel();
let fleet = null;
let socket = null;
let heardAt = 0;
let takenAt = -Infinity; // When the server took the newest snapshot, on our clock.
let fault = "";
let addingRobot = false;
let loggedIn = false;

const fragment = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

function watch(name) {
  history.replaceState(null, "", `#${new URLSearchParams({ robot: name })}`);
  render();
}

function render() {
  if (!fleet) return;
  const robots = fleet.robots.map(described);
  const watched = robots.find(({ name }) => name === fragment("robot"));
  // Naming the first robot in the address keeps the buttons from passing to one that joins later.
  if (!watched && robots.length) return watch((robots.find(({ stale }) => !stale) ?? robots[0]).name);
  byId("server").hidden = false;
  showServer(fleet);
  showFleet(robots, watched?.name, watch);
  panel.show(document.hidden ? null : (watched ?? null));
  showHowToConnect();
}

function showHowToConnect() {
  const first = fleet.robots.length === 0;
  byId("connect").hidden = !first && !addingRobot;
  byId("add-robot").ariaExpanded = addingRobot;
  fill(byId("connect"), { title: first ? "Connect your first robot" : "Connect another robot" });
}

function showFreshness() {
  const stale = fleet ? performance.now() - takenAt > STALE_AFTER_MS : fault !== "";
  document.body.toggleAttribute("data-stale", stale);
  byId("unreachable").hidden = !stale;
  fill(byId("unreachable"), { why: fault || "No news from the server." });
  if (socket && performance.now() - heardAt > DEAD_AFTER_MS) reconnect("");
}

function connect() {
  if (!loggedIn || socket) return;
  let offset = Infinity; // Between the clocks, judged by the quickest snapshot, so that a backlog looks old.
  heardAt = performance.now();
  socket = openSocket("live");
  socket.onclose = ({ reason }) => reconnect(reason);
  socket.onmessage = ({ data }) => {
    const snapshot = JSON.parse(data);
    heardAt = performance.now();
    offset = Math.min(offset + DRIFT_MS, heardAt - snapshot.clock_s * 1000);
    if (fault) panel.reopen();
    fault = "";
    take(snapshot, snapshot.clock_s * 1000 + offset);
  };
}

function reconnect(reason) {
  disconnect();
  fault = reason || "The server does not answer.";
  setTimeout(connect, RETRY_MS);
  // A page that the live feed has no room for must still be able to stop a robot.
  request("GET", "fleet").then((snapshot) => take(snapshot, performance.now()), () => {});
}

function take(snapshot, at) {
  [fleet, takenAt] = [snapshot, at];
  render();
  showFreshness();
}

function disconnect() {
  if (!socket) return;
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
}

function setLoggedIn(value) {
  loggedIn = value;
  byId("login").hidden = loggedIn;
  byId("app").hidden = byId("log-out").hidden = !loggedIn;
}

async function start() {
  const token = fragment("token");
  if (token) history.replaceState(null, "", location.pathname);
  try {
    if (token) await logIn(token);
  } catch (error) {
    setText(byId("login-fault"), error.message);
    byId("login-fault").hidden = false;
  }
  setLoggedIn(hasKey() && (await request("GET", "fleet").then(() => true, ({ status }) => status !== 401)));
  if (!loggedIn) return;
  connect();
  refreshBank();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent);
  setText(button, navigator.clipboard ? "Copied" : "Selected");
  setTimeout(() => setText(button, "Copy"), 1500);
}

async function downloadJoin() {
  const { join } = await request("POST", "join-string");
  save(new Blob([`${join}\n`]), "join.txt");
}

for (const button of document.querySelectorAll("[data-copy]")) button.onclick = () => copy(button);
byId("toast").querySelector("button").onclick = () => toast(null);
byId("stop-all").onclick = () => fleet.robots.forEach(({ name }) => command(name, { action: "stop" }));
byId("log-out").onclick = logOut;
byId("download-join").onclick = () => downloadJoin().catch((error) => toast(error.message));
byId("add-robot").onclick = () => {
  addingRobot = !addingRobot;
  render();
};

// Reloading leaves no name or picture of the ended login in the page.
addEventListener("unauthorised", () => loggedIn && location.reload());
addEventListener("hashchange", () => (fragment("token") ? start() : render()));
document.addEventListener("visibilitychange", render);
addEventListener("keydown", ({ key, target, repeat, ctrlKey, altKey, metaKey }) => {
  if (key?.toLowerCase() === "s" && !target.matches("input") && !(repeat || ctrlKey || altKey || metaKey)) panel.stop();
});
setInterval(showFreshness, 500);
setInterval(() => loggedIn && !document.hidden && refreshBank(), BANK_EVERY_MS);
start();
