// Answers wait here until the server has acknowledged them. Each has its own entry, so tabs never overwrite each other.

export class Outbox {
  #last = 0;

  constructor(namespace) {
    this.prefix = `${namespace}:outbox:`;
  }

  add(answer, card) {
    const random = [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");
    this.#last = Math.max(Date.now(), this.#last + 1);
    const key = `${this.#last}-${random}`;
    localStorage.setItem(this.prefix + key, JSON.stringify({ answer: { ...answer, key }, card }));
  }

  // Oldest first.
  entries() {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(this.prefix));
    return names.sort().map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
  }

  remove(key) {
    localStorage.removeItem(this.prefix + key);
  }

  // The answer stays, with the server's reason, until its author has corrected it.
  refuse(key, reason) {
    const entry = JSON.parse(localStorage.getItem(this.prefix + key));
    if (entry) localStorage.setItem(this.prefix + key, JSON.stringify({ ...entry, refused: reason }));
  }
}
