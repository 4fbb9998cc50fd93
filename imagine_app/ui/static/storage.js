// What the labelling screen keeps in localStorage. Each entry has its own key, so tabs never overwrite each other's.

let lastTime = 0;
const increasingTime = () => (lastTime = Math.max(Date.now(), lastTime + 1));

// The [key, value] pairs under a prefix, in the order of their keys.
function stored(prefix) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  return keys.sort().map((key) => [key, JSON.parse(localStorage.getItem(key))]).filter(([, value]) => value);
}

// Answers that the server has not acknowledged yet.
export class Outbox {
  constructor(namespace) {
    this.prefix = `${namespace}:outbox:`;
  }

  // Gives the answer its key, and returns the card with that answer.
  add(fields, card) {
    const random = [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");
    const answer = { ...fields, key: `${increasingTime()}-${random}` };
    localStorage.setItem(this.prefix + answer.key, JSON.stringify({ answer, card }));
    return { ...card, answer };
  }

  // Oldest first. An entry's `card` is the book with the answer that it had before.
  entries() {
    return stored(this.prefix).map(([, entry]) => entry);
  }

  remove(key) {
    localStorage.removeItem(this.prefix + key);
  }

  // The answer stays, with the server's reason and any `newer` answer, until its author has saved or cancelled it.
  refuse(key, reason, newer) {
    const entry = JSON.parse(localStorage.getItem(this.prefix + key));
    if (!entry) return;
    this.removeRefused(entry.answer.book);
    const card = { ...entry.card, answer: newer ?? entry.card.answer };
    localStorage.setItem(this.prefix + key, JSON.stringify({ ...entry, card, refused: reason }));
  }

  removeRefused(book) {
    for (const { answer, refused } of this.entries()) if (refused && answer.book === book) this.remove(answer.key);
  }
}

// Books that were begun or reopened and not saved, each as its card with a `draft`.
export class Drafts {
  constructor(namespace) {
    this.prefix = `${namespace}:draft`;
  }

  // The most recent first.
  cards() {
    return stored(this.prefix).map(([, card]) => card).sort((a, b) => b.keptAt - a.keptAt);
  }

  keep(card) {
    localStorage.setItem(`${this.prefix}:${card.id}`, JSON.stringify({ ...card, keptAt: increasingTime() }));
  }

  remove(book) {
    for (const [key, card] of stored(this.prefix)) if (card.id === book) localStorage.removeItem(key);
  }
}
