"use strict";
// Text from inputs enters the page only through append(), which never parses it.
const PAGE = 100;
const findings = JSON.parse(document.getElementById("data").textContent);
const [form, list, count, more] = ["filters", "findings", "count", "more"].map((id) => document.getElementById(id));
let matching = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function link(text, url) {
  return url ? Object.assign(element("a", "", text), { href: url, rel: "noreferrer" }) : element("span", "", text);
}

function draw(finding) {
  const lines = finding.code.map(([number, text]) => {
    const line = element("span", "", text);
    line.dataset.line = number ?? "";
    return line;
  });
  const notes = finding.notes.flatMap(([label, text, literal]) => [
    element("dt", "", label),
    element("dd", literal && "literal", text),
  ]);
  return element(
    "details",
    "card finding",
    element(
      "summary",
      "",
      element("span", `tag ${finding.severity}`, finding.severity),
      element("span", "title", finding.title),
      finding.blocks && element("span", "unmet", "blocks"),
      element("span", "place dim", finding.where.length > 44 ? `…${finding.where.slice(-43)}` : finding.where),
    ),
    finding.description && element("p", "text", finding.description),
    element("p", "place", link(finding.where, finding.url), link(finding.rule, finding.docs)),
    lines.length && element("pre", "frame", ...lines),
    element("dl", "", ...notes),
  );
}

function showMore() {
  const drawn = matching.slice(list.childElementCount, list.childElementCount + PAGE).map(draw);
  list.append(...drawn);
  const [shown, found, all] = [list.childElementCount, matching.length, findings.length];
  const words = (n) => n.toLocaleString("en");
  count.textContent = `${words(found)} of ${words(all)} match.${shown < found ? ` The first ${words(shown)} are shown.` : ""}`;
  more.hidden = shown === found;
  return drawn;
}

function filter() {
  const chosen = new FormData(form);
  const severities = new Set(chosen.getAll("severity"));
  const reviewer = chosen.get("reviewer");
  const path = chosen.get("path").trim().toLowerCase();
  matching = findings.filter(
    (each) =>
      severities.has(each.severity) &&
      (!reviewer || each.sources.includes(reviewer)) &&
      each.path.toLowerCase().includes(path),
  );
  list.replaceChildren();
  showMore();
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => showMore()[0].firstChild.focus());
// A browser restores the form's values before this event, on a reload or on going back.
window.addEventListener("pageshow", (event) => event.persisted || filter());
