// Fetches the page again every second. The server has already escaped everything in it.
const connection = document.getElementById("connection");

async function refresh() {
  // Replacing the page would drop a selection that someone is about to copy.
  const isSelecting = !getSelection().isCollapsed;
  let notice = isSelecting ? "Paused while text is selected" : "";
  if (!isSelecting && !document.hidden) {
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(5000) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      document.querySelector("main").replaceChildren(...page.querySelector("main").childNodes);
    } catch {
      notice = "The process does not answer; these figures are old";
    }
  }
  connection.textContent = notice;
  setTimeout(refresh, 1000);
}

setTimeout(refresh, 1000);
