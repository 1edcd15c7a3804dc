// Keeps the page current by asking for it again, and changing only what differs.
// So the focus, the scroll position, a selection and an opened list all stay as they are.

const EVERY_MS = Number(document.querySelector("main").dataset.everyMs ?? 3000);
const TYPING_MS = 250;
const SLOWEST_MS = 60000;
const indicator = document.getElementById("live");
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const hours = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
let tag = null;
let pause = EVERY_MS;
let timer = null;

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const today = moment.toDateString() === new Date().toDateString();
    const words = (today ? hours : moments).format(moment);
    if (time.textContent !== words) time.textContent = words;
  }
}

function patchAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// A row is known by its link, so that the focus never slides to another pull request.
function identity(node) {
  const link = node.matches?.("li") ? node.querySelector("a") : null;
  return `${node.nodeName} ${node.id || link?.getAttribute("href") || (node.nodeName === "OPTION" ? node.value : "")}`;
}

function patch(old, fresh) {
  // What someone has typed, or is choosing from, is theirs.
  const inUse = old.nodeName === "INPUT" || (old.nodeName === "SELECT" && old === document.activeElement);
  if (inUse || old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  patchAttributes(old, fresh);
  const spare = new Map();
  for (const child of old.childNodes) {
    const key = identity(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const children = [...fresh.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const child of children) {
    // Moving an element would reset its focus and its scroll position, so white space gives way.
    while (child !== next && next?.nodeType === Node.TEXT_NODE && !next.data.trim()) {
      const space = next;
      next = next.nextSibling;
      space.remove();
    }
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const main = document.querySelector("main");
  const focused = document.activeElement;
  const followed = focused?.getAttribute("href");
  showLocalTimes(fresh);
  document.title = fresh.title;
  patch(main, fresh.querySelector("main"));
  document.getElementById("json")?.setAttribute("href", fresh.getElementById("json").getAttribute("href"));
  if (followed && (document.activeElement !== focused || focused.getAttribute("href") !== followed)) {
    main.querySelector(`[href="${CSS.escape(followed)}"]`)?.focus({ preventScroll: true });
  }
}

async function update() {
  const asked = location.href;
  const response = await fetch(asked, {
    cache: "no-store",
    headers: tag ? { "If-None-Match": tag } : {},
    signal: AbortSignal.timeout(SLOWEST_MS),
  });
  // The session or the access has ended, or GitHub has gone or come back. Nothing of this page may stay.
  const outage = response.headers.has("Merge-Train-Outage");
  const waiting = document.getElementById("outage") !== null;
  if (outage && waiting) return;
  if (outage || response.status === 404 || (waiting && response.status < 500)) return location.reload();
  if (response.status === 304) return showLocalTimes(document);
  if (!response.ok) throw new Error(response.statusText);
  const html = await response.text();
  if (asked !== location.href) return; // The filters have changed meanwhile.
  show(html);
  tag = response.headers.get("ETag");
}

function indicate(state) {
  if (indicator.className === state) return;
  indicator.className = state;
  indicator.textContent = indicator.dataset[state];
}

async function tick() {
  const asked = location.href;
  try {
    if (!document.hidden) await update();
    pause = EVERY_MS;
    indicate("on");
  } catch {
    pause = Math.min(pause * 2, SLOWEST_MS);
    indicate("off");
  }
  again(asked === location.href ? pause : TYPING_MS);
}

function again(delay) {
  clearTimeout(timer);
  timer = setTimeout(tick, delay);
}

// A filter is in force as soon as it is typed or chosen, so the form and the list cannot disagree.
function applyFilters(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
  history.replaceState(null, "", location.pathname + (query && `?${query}`));
  again(TYPING_MS);
}

document.getElementById("filters")?.addEventListener("input", (event) => applyFilters(event.currentTarget));
showLocalTimes(document);
indicate("on");
again(EVERY_MS);
document.addEventListener("visibilitychange", () => again(0));
