// Keeps the page current by asking for it again, and changing only what differs.
// So the focus, the scroll position, a selection and an opened list all stay as they are.

const EVERY_MS = 3000;
const SLOWEST_MS = 60000;
const indicator = document.getElementById("live");
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
let tag = null;
let pause = EVERY_MS;
let timer = null;

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = moments.format(new Date(time.dateTime));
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
  return `${node.nodeName} ${node.id || link?.getAttribute("href") || ""}`;
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh) || old.nodeName === "FORM") return;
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
  if (followed && (document.activeElement !== focused || focused.getAttribute("href") !== followed)) {
    main.querySelector(`[href="${CSS.escape(followed)}"]`)?.focus({ preventScroll: true });
  }
}

async function update() {
  const response = await fetch(location.href, {
    cache: "no-store",
    headers: tag ? { "If-None-Match": tag } : {},
    signal: AbortSignal.timeout(SLOWEST_MS),
  });
  // The session or the access has ended, or GitHub has gone or come back. Nothing of this page may stay.
  const outage = response.headers.has("Merge-Train-Outage");
  const waiting = document.getElementById("outage") !== null;
  if (outage && waiting) return;
  if (outage || response.status === 404 || (waiting && response.status < 500)) return location.reload();
  if (response.status === 304) return;
  if (!response.ok) throw new Error(response.statusText);
  show(await response.text());
  tag = response.headers.get("ETag");
}

function indicate(state) {
  if (indicator.className === state) return;
  indicator.className = state;
  indicator.textContent = indicator.dataset[state];
}

async function tick() {
  try {
    if (!document.hidden) await update();
    pause = EVERY_MS;
    indicate("on");
  } catch {
    pause = Math.min(pause * 2, SLOWEST_MS);
    indicate("off");
  }
  again(pause);
}

function again(delay) {
  clearTimeout(timer);
  timer = setTimeout(tick, delay);
}

showLocalTimes(document);
indicate("on");
again(EVERY_MS);
document.addEventListener("visibilitychange", () => again(0));
