// Connects the page's controls to its table. The answer is shown as the server's report.

import { Table } from "./table.js";

const find = (id) => document.getElementById(id);
const report = find("report").attachShadow({ mode: "open" });
const table = new Table((step) => (find("status").textContent = step));
let work = Promise.resolve();

/** Runs the user's actions in turn. One may return text to announce. */
function act(action) {
  find("error").textContent = "";
  work = work.then(async () => {
    find("progress").hidden = false;
    const done = await action().catch(complain);
    find("status").textContent = done ?? "";
    find("progress").hidden = true;
  });
}

function complain({ message }) {
  find("error").textContent += `${message[0].toUpperCase()}${message.slice(1)}.\n`;
}

function showReport(page) {
  const parts = page ? new DOMParser().parseFromString(page, "text/html").querySelectorAll("head style, main") : [];
  report.replaceChildren(...parts);
  document.body.classList.toggle("answered", Boolean(page));
}

/** An answer about other views would mislead, so it goes. */
function showViews() {
  const item = (part, label, file) => {
    const item = find("view").content.cloneNode(true);
    const [image, text, button] = item.firstElementChild.children;
    if (file) image.src = URL.createObjectURL(file);
    text.textContent = label;
    button.ariaLabel = `Remove ${label}`;
    button.onclick = () => {
      find("question").focus();
      act(() => table.remove(part).finally(showViews));
    };
    return item;
  };
  const items = table.photos.map((photo) => item(photo, photo.label, photo.file));
  if (table.capture) {
    const { files, labels } = table.capture;
    const picture = [...files].find(([path, file]) => file.type.startsWith("image/") && !/depth|mask/i.test(path));
    items.unshift(item(table.capture, `Capture, ${labels.length} view${labels.length > 1 ? "s" : ""}`, picture?.[1]));
  }
  for (const image of find("views").querySelectorAll("img")) URL.revokeObjectURL(image.src);
  find("views").replaceChildren(...items);
  showReport(null);
}

async function addPhotos(files) {
  for (const file of files) {
    await table.add(file).then(showViews, ({ message }) => complain({ message: `cannot add ${file.name}: ${message}` }));
  }
}

/** A folder of nothing but pictures is so many photographs. */
async function addFolder(entries) {
  const files = new Map(entries.filter(([, file]) => !file.name.startsWith(".")).sort(([a], [b]) => a.localeCompare(b)));
  if (![...files.keys()].some((path) => /\.(json|txt|bin)$/i.test(path))) return addPhotos(files.values());
  await table.openCapture(files);
  showViews();
  find("question").value ||= table.capture.question ?? "";
  return table.capture.notes.join("\n");
}

/** The path and file of everything in a dropped file or folder. */
async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of batch) found.push(...(await walk(child)));
  }
  return found;
}

async function ask() {
  if (!table.photos.length && !table.capture) throw new Error("add a photograph first");
  showReport(null);
  const reply = await table.ask(find("question").value);
  showReport(reply.report);
  find("report").scrollIntoView({ behavior: "smooth" });
  return `Answer: ${reply.answer}`;
}

for (const button of document.querySelectorAll("[data-for]")) {
  const input = find(button.dataset.for);
  button.onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    act(() => (input.webkitdirectory ? addFolder(files.map((file) => [file.webkitRelativePath, file])) : addPhotos(files)));
  };
}

find("example").onclick = () =>
  act(async () => {
    const load = async (name) => new File([await (await fetch(name)).blob()], name);
    const files = await Promise.all(["example-1.png", "example-2.png"].map(load));
    table.close();
    [table.photos, table.capture] = [[], null];
    await addPhotos(files);
    find("question").value = "How many mugs are on the table?";
    return ask();
  });

find("asking").onsubmit = (event) => {
  event.preventDefault();
  act(ask);
};

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  act(async () => addFolder((await Promise.all(entries.map(walk))).flat()));
});
addEventListener("pagehide", () => table.close());
