// The server's table for the page's files. The page keeps them, so a table that has closed is opened again.

const key = new URLSearchParams(location.hash.slice(1)).get("key") ?? sessionStorage.getItem("key");
if (key) {
  sessionStorage.setItem("key", key);
  history.replaceState(null, "", location.pathname);
}

async function call(method, path, fields) {
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const request = { method, headers, body: JSON.stringify(fields), keepalive: method === "DELETE" };
  const response = await fetch(path, request).catch(() => {
    throw new Error("the server cannot be reached");
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.error?.message ?? `the server says ${response.status}`), reply.error);
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result),
      onerror: () => reject(new Error(`${file.name} cannot be read`)),
    });
    reader.readAsDataURL(file);
  });
}

/** Refuses files that are too large before it reads them. Base64 adds a third. */
async function admit(files) {
  const limit = Math.floor(0.75 * (await call("GET", "limits")).max_body_mb);
  const megabytes = files.reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
  if (megabytes > limit) throw new Error(`that is ${Math.ceil(megabytes)} MB, and the server takes ${limit} MB at once`);
}

export class Table {
  /** Each has a `file`, and a `label` once the server has it. */
  photos = [];
  /** Its `files` by their paths, and what the server has found in them. */
  capture = null;
  #id = null;

  /** `tell` gets a line of text for each step. */
  constructor(tell) {
    this.tell = tell;
  }

  close() {
    if (this.#id) call("DELETE", `tables/${this.#id}`).catch(() => {});
    this.#id = null;
  }

  async openCapture(files) {
    await admit([...files.values()]);
    const capture = { files };
    const id = await this.#open(capture);
    this.close();
    [this.#id, this.capture, this.photos] = [id, capture, []];
  }

  async add(file) {
    const photo = { file };
    await admit([file]);
    await this.#whileOpen(() => this.#send(photo));
    this.photos.push(photo);
  }

  /** Removes a photograph, or the capture. */
  async remove(part) {
    this.close();
    this.photos = this.photos.filter((photo) => photo !== part);
    if (this.capture === part) this.capture = null;
    if (this.photos.length) await this.#whileOpen(() => {});
  }

  ask(question) {
    return this.#whileOpen(() => {
      this.tell("Answering…");
      return call("POST", `tables/${this.#id}/questions`, { question: question.trim() || null, report: true });
    });
  }

  async #open(capture) {
    if (!capture) return (await call("POST", "tables")).id;
    this.tell("Reading the capture…");
    const files = [];
    for (const [path, file] of capture.files) files.push([path, await dataUrl(file)]);
    return Object.assign(capture, await call("POST", "tables", { capture: Object.fromEntries(files) })).id;
  }

  async #send(photo) {
    this.tell(`Reading ${photo.file.name}…`);
    Object.assign(photo, await call("POST", `tables/${this.#id}/views`, { image: await dataUrl(photo.file) }));
  }

  async #whileOpen(act) {
    try {
      if (this.#id) return await act();
    } catch (error) {
      // With no reply, nothing says which views the table has.
      if (!error.code) this.close();
      if (error.code !== "unknown_table") throw error;
    }
    try {
      this.#id = await this.#open(this.capture);
      for (const photo of this.photos) await this.#send(photo);
    } catch (error) {
      // A table that lacks some of the views must not answer.
      this.close();
      throw error;
    }
    return act();
  }
}
