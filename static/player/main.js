/**
 * The way into a study. The visit's token lives in the URL's fragment, which a browser never sends to
 * a server, so it is in no log and no Referer.
 */

import { button } from "./drawing/dom.js";
import { gettext } from "./drawing/words.js";
import { throughTheDoor } from "./host/door.js";
import { showEnd, showMessage } from "./host/endings.js";
import { recall, remember } from "./host/memory.js";
import { NotLoaded } from "./host/modules.js";
import { prefersReducedMotion } from "./host/playback.js";
import { logEvent, Refusal, reachable, request } from "./host/server.js";
import { takeVisit } from "./host/visit.js";
import { sendAnyWithdrawal } from "./host/withdrawal.js";

const slug = document.body.dataset.study;
const fragment = new URLSearchParams(location.hash.slice(1));
const entryPass = fragment.get("pass") ?? "";
const parameters = Object.fromEntries(new URLSearchParams(location.search));
// One key for every study, so that a study can bar those who took another.
const KEY = "key";
const MOST_RELOADS = 3;

/** @type {Record<string, string>} */
const TITLES = {
  not_open: gettext("This study is not open"),
  paused: gettext("This study is paused"),
  study_full: gettext("This study is full"),
  unsuitable_device: gettext("This screen is too small"),
  not_accepted: document.title,
};

const randomKey = () => crypto.getRandomValues(new Uint32Array(6)).join("-");

/**
 * @param {string} token
 * @param {boolean} isNew
 */
async function open(token, isNew) {
  await sendAnyWithdrawal(token);
  const [screen, wording] = await Promise.all([request("visit/", { token }), request("visit/wording/", { token })]);
  if (isNew && prefersReducedMotion()) logEvent(token, "reduced_motion");
  const query = `?wording=${wording.name}`;
  const isAskedFor = location.search === query;
  if (wording.name !== document.body.dataset.wording && !isAskedFor) {
    // The page came in the live version's language, and this visit is to another version.
    remember(`done:${token}`, recall(`done:${token}`) ?? screen.steps_done);
    location.replace(`${location.pathname}${query}#visit=${token}`);
    return;
  }
  // Without the link's query, so that a copied address gives away no platform id.
  history.replaceState(null, "", `${location.pathname}${isAskedFor ? query : ""}#visit=${token}`);
  if (!isNew && !screen.end) logEvent(token, "resumed");
  await takeVisit(token, screen);
}

/**
 * @param {boolean} begin False only asks whether this person has a visit, or could have one.
 * @returns {Promise<string | null>} The visit's token.
 */
async function enter(begin) {
  // The key is kept before it is sent, so a lost reply or a second tab finds the same visit.
  if (!entryPass) remember(KEY, recall(KEY) ?? randomKey());
  const body = {
    entry_key: entryPass ? randomKey() : recall(KEY),
    entry_pass: entryPass,
    parameters,
    screen_width: screen.width,
    screen_height: screen.height,
    automated: navigator.webdriver,
    begin,
  };
  return (await throughTheDoor(() => request(`studies/${slug}/visits/`, { body }))).token;
}

/**
 * @param {string} title
 * @param {string} message
 * @param {string[]} labels
 * @returns {Promise<number>} The index of the button that was pressed.
 */
function ask(title, message, ...labels) {
  return new Promise((resolve) => {
    const buttons = labels.map((label, index) => button(label, index ? "quiet" : "primary", () => resolve(index)));
    showMessage(title, message, ...buttons);
  });
}

/** A link copied from someone's address bar must not put a second person into their visit. */
async function tokenToResume() {
  const linked = fragment.get("visit");
  const isFromElsewhere = linked && recall(`done:${linked}`) === null && remember("storage-works", true);
  if (isFromElsewhere) {
    const message = gettext("This link continues a visit that was begun in another browser.");
    if (
      await ask(gettext("Is this your visit?"), message, gettext("Yes, continue it"), gettext("No, I am someone else"))
    ) {
      location.replace(location.pathname);
      await new Promise(() => undefined);
    }
  }
  return linked ?? (entryPass ? null : enter(false));
}

async function start() {
  const token = await tokenToResume();
  if (token) return open(token, false);
  if (!entryPass) await welcome();
  return open(/** @type {string} */ (await enter(true)), true);
}

async function welcome() {
  const card = /** @type {HTMLElement} */ (document.getElementById("welcome"));
  const beginButton = /** @type {HTMLButtonElement} */ (document.getElementById("begin"));
  card.hidden = false;
  await new Promise((resolve) => beginButton.addEventListener("click", resolve));
  beginButton.disabled = true;
}

/**
 * Returns whether the page may reload for this file's sake. One that is broken must not reload it for ever.
 * @param {string} url
 */
function mayReloadFor(url) {
  const name = `reloads:${url}:${location.hash}`;
  const reloads = (recall(name) ?? 0) + 1;
  return remember(name, reloads) && reloads <= MOST_RELOADS;
}

/** @param {unknown} error */
async function explain(error) {
  if (error instanceof NotLoaded && mayReloadFor(error.url)) {
    await reachable(error.url);
    location.reload();
  } else if (!(error instanceof Refusal)) {
    console.error(error);
    await ask(
      gettext("This page could not be loaded"),
      gettext("Your answers so far are saved. Check your connection."),
      gettext("Try again"),
    );
    location.reload();
  } else if (error.code === "no_such_visit") {
    await ask(
      gettext("We could not find your visit"),
      gettext("This link does not belong to a visit."),
      gettext("Go to the study"),
    );
    location.replace(location.pathname);
  } else {
    const title = TITLES[error.code] ?? gettext("This study cannot be started");
    if (error.end) showEnd(error.end, [title, error.message]);
    else showMessage(title, error.message);
  }
}

addEventListener("hashchange", () => location.reload());
// A held key is one press, or Enter would run through screen after screen.
addEventListener(
  "keydown",
  (event) => {
    if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  },
  true,
);
// The newest feature that the player needs, apart from its syntax. Without either, the page's own notice stays.
if ("HTMLDialogElement" in window) {
  document.getElementById("unsupported")?.remove();
  start().catch(explain);
}
