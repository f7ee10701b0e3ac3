// Logs in, starts the live feed, and hands each snapshot to the panels.

import { hasKey, logIn, logOut, request } from "./api.js";
import { refreshBank } from "./bank.js";
import { keepDeliveringStops, stop, unsentStops } from "./commands.js";
import { byId, fill, save, setText, toast } from "./dom.js";
import { showFleet, showServer } from "./fleet.js";
import { live } from "./live.js";
import { RobotPanel } from "./robot.js";
import { described } from "./words.js";

const BANK_EVERY_MS = 3000;
const LOGOUT_FAULT = "heeler-logout-fault";

const panel = new RobotPanel();
let addingRobot = false;
let loggedIn = false;

const fragment = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

function watch(name) {
  history.replaceState(null, "", `#${new URLSearchParams({ robot: name })}`);
  render();
}

function render() {
  const { fleet, stale } = live;
  document.body.toggleAttribute("data-stale", stale);
  byId("unreachable").hidden = !stale;
  fill(byId("unreachable"), { why: live.fault || "No news from the server." });
  if (!fleet) return;

  const robots = fleet.robots.map((robot) => described(robot, live));
  // The address names the robot in view, so the buttons pass to another only when the operator picks it.
  const wanted = fragment("robot");
  if (wanted === null && robots.length) return watch((robots.find(({ stale }) => !stale) ?? robots[0]).name);
  const watched = robots.find(({ name }) => name === wanted);
  byId("revoked").hidden = Boolean(watched) || wanted === null;
  fill(byId("revoked"), { name: wanted ?? "" });
  byId("server").hidden = false;
  showServer(fleet);
  showFleet(robots, watched?.name, (name) => {
    watch(name);
    byId("stop").scrollIntoView({ block: "nearest" });
  });
  panel.show(document.hidden ? null : (watched ?? null));
  showHowToConnect(robots.length === 0);
}

function showHowToConnect(first) {
  byId("connect").hidden = !first && !addingRobot;
  byId("add-robot").ariaExpanded = addingRobot;
  fill(byId("connect"), { title: first ? "Connect your first robot" : "Connect another robot" });
}

function showLoginFault(text) {
  setText(byId("login-fault"), text);
  byId("login-fault").hidden = false;
}

async function start() {
  const token = fragment("token");
  if (token) history.replaceState(null, "", location.pathname);
  if (token) await logIn(token).catch((error) => showLoginFault(error.message));
  const wasLoggedIn = loggedIn;
  loggedIn = hasKey() && (await request("GET", "fleet").then(() => true, ({ status }) => status !== 401));
  byId("login").hidden = loggedIn;
  byId("app").hidden = byId("log-out").hidden = !loggedIn;
  if (!loggedIn && unsentStops().length) showLoginFault("A Stop has not reached the server. Log in to deliver it.");
  else if (sessionStorage.getItem(LOGOUT_FAULT)) showLoginFault(sessionStorage.getItem(LOGOUT_FAULT));
  sessionStorage.removeItem(LOGOUT_FAULT);
  if (!loggedIn || wasLoggedIn) return;
  keepDeliveringStops();
  live.start((returned) => {
    if (returned) panel.reopen();
    render();
  });
  refreshBank();
}

async function leave() {
  loggedIn = false;
  await logOut().catch((error) => {
    const advice = "This browser has dropped its key, but the server still takes it. `heeler robots rotate login` ends it.";
    if (error.status !== 401) sessionStorage.setItem(LOGOUT_FAULT, `${error.message} ${advice}`);
  });
  location.reload();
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
byId("stop-all").onclick = () => {
  for (const { name } of live.fleet.robots) stop(name);
  render();
};
byId("bank-search").oninput = refreshBank;
byId("log-out").onclick = leave;
byId("download-join").onclick = () => downloadJoin().catch((error) => toast(error.message));
byId("add-robot").onclick = () => {
  addingRobot = !addingRobot;
  render();
};

// Reloading leaves no name or picture of the ended login in the page.
addEventListener("unauthorised", () => loggedIn && location.reload());
addEventListener("beforeunload", (event) => loggedIn && live.stale && unsentStops().length && event.preventDefault());
addEventListener("hashchange", () => (fragment("token") ? start() : render()));
document.addEventListener("visibilitychange", render);
addEventListener("keydown", ({ key, target, repeat, ctrlKey, altKey, metaKey }) => {
  const plain = !(repeat || ctrlKey || altKey || metaKey);
  if (loggedIn && key?.toLowerCase() === "s" && plain && !target.matches("input")) panel.stop();
});
setInterval(() => loggedIn && !document.hidden && refreshBank(), BANK_EVERY_MS);
start();
