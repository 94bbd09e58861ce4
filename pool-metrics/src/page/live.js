// Fetches the page again every second. The server has already escaped everything in it.
const INTERVAL_MS = 1000;
const STALE_AFTER_MS = 2000;
const GIVE_UP_AFTER_MS = 10000;

// A proxy may serve the page under a prefix with no trailing slash, and links must stay below it.
const base = document.head.appendChild(document.createElement("base"));
base.href = location.pathname.replace(/\/?$/, "/");

const title = document.title;
let shownAt = new Date();

function setState(state) {
  const time = shownAt.toLocaleString();
  const notice = {
    live: "",
    paused: "Paused while text is selected",
    stale: `The process does not answer. These figures are from ${time}.`,
  }[state];
  const connection = document.getElementById("connection");
  // A screen reader would announce the same notice again.
  if (connection.textContent !== notice) connection.textContent = notice;
  document.body.className = state;
  document.title = state === "stale" ? `Stale: ${title}` : title;
}

// Changes only what differs, since a replaced element loses its scroll position.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!shown.cloneNode().isEqualNode(fresh.cloneNode())) return shown.replaceWith(fresh);
  const [old, children] = [[...shown.childNodes], [...fresh.childNodes]];
  children.forEach((child, i) => (old[i] ? update(old[i], child) : shown.append(child)));
  old.slice(children.length).forEach((child) => child.remove());
}

async function refresh() {
  const late = setTimeout(setState, STALE_AFTER_MS, "stale");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(GIVE_UP_AFTER_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // A proxy may answer in the process's place, with an error or a sign-in page.
    const pools = page.getElementById("pools");
    if (!pools) throw new Error(`not the live page: status ${response.status}`);
    // An update could change a selection that someone is about to copy.
    const isSelecting = !getSelection().isCollapsed;
    if (!isSelecting) {
      update(document.getElementById("pools"), pools);
      shownAt = new Date();
    }
    setState(isSelecting ? "paused" : "live");
  } catch {
    setState("stale");
  }
  clearTimeout(late);
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, INTERVAL_MS);
}

setTimeout(poll, INTERVAL_MS);
