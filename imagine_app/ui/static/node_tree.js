// A taxonomy's nodes as a tree, and searching them. A node's key is its ids from the genre down, joined by tabs.

const PLAIN = /[\p{M}\p{Cf}'’]/gu;
const BETWEEN_WORDS = /[^\p{L}\p{N}]+/gu;

// Without case and accents, and with a space before each word, so that `includes(" wor")` finds a word's beginning.
const spaced = (text) => ` ${text.normalize("NFKD").toLowerCase().replace(PLAIN, "").replace(BETWEEN_WORDS, " ").trim()}`;

// An id that people know, as in Thema, or "".
const codeOf = ({ id, name }) => (/^[\p{Lu}\p{N}][\p{Lu}\p{N}.-]*$/u.test(id) && id !== name ? id : "");

export class NodeTree {
  nodes = new Map(); // by key; a parent comes before its children

  constructor({ categories, genres, subgenres }) {
    const [entries, uses] = [new Map(), new Map()];
    for (const entry of subgenres) entries.get(entry.parent)?.push(entry) ?? entries.set(entry.parent, [entry]);
    const add = (entry, parent) => {
      const allowed = (parent?.categories ?? categories.map(({ id }) => id)).filter((id) => !entry.categories.length || entry.categories.includes(id));
      if (!allowed.length || parent?.path.some(({ id }) => id === entry.id)) return [];
      const node = { ...entry, parent, categories: allowed, key: parent ? `${parent.key}\t${entry.id}` : entry.id, words: spaced(entry.name) };
      node.path = [...(parent?.path ?? []), node];
      [node.letters, node.lowerName] = [node.words.replaceAll(" ", ""), entry.name.toLowerCase()];
      node.pathWords = (parent?.pathWords ?? "") + node.words;
      node.codeList = [...new Set([entry.id, ...Object.values(entry.codes)].map((code) => code.toLowerCase()))];
      this.nodes.set(node.key, node);
      uses.set(node.name, (uses.get(node.name) ?? 0) + 1);
      node.children = (entries.get(entry.id) ?? []).flatMap((child) => add(child, node));
      return [node];
    };
    this.genres = [...genres].sort((a, b) => (codeOf(a) + a.name).localeCompare(codeOf(b) + b.name)).flatMap((genre) => add(genre));
    this.isDeep = this.nodes.size > this.genres.length;
    for (const node of this.nodes.values()) {
      node.label = node.parent && uses.get(node.name) > 1 ? `${node.parent.name} › ${node.name}` : node.name;
      node.code = codeOf(node);
    }
  }

  // The nodes that are `allowed` and match, best first. Among equals, those whose parent is `chosen` come first.
  search(text, allowed, chosen) {
    const [typed, code] = [spaced(text), text.trim().toLowerCase()];
    const [words, joined] = [typed.match(/ \S+/g) ?? [], typed.replaceAll(" ", "")];
    const anywhere = code.length > 2 || !/^[a-z\d]+$/.test(code); // some scripts have no spaces
    const hasAll = (within) => words.length > 0 && words.every((word) => within.includes(word));
    const startsName = (node) => joined && node.letters.startsWith(joined);
    const tests = [
      (node) => node.code && node.codeList[0] === code,
      (node) => !node.parent && startsName(node),
      (node) => !node.parent && hasAll(node.words),
      (node) => node.words === typed || node.codeList.includes(code),
      startsName,
      (node) => hasAll(node.words),
      (node) => anywhere && node.lowerName.includes(code),
      (node) => code.length > 1 && node.codeList.some((own) => own.startsWith(code)),
      (node) => words.some((word) => node.words.includes(word)) && hasAll(node.pathWords),
      (node) => code.length > 2 && hasAll((node.allWords ??= node.words + spaced(node.definition))),
    ];
    const found = [];
    for (const node of this.nodes.values()) {
      const rank = allowed(node) ? tests.findIndex((test) => test(node)) : -1;
      if (rank >= 0) found.push({ node, order: 1000 * rank + (node.parent && !chosen(node.parent) ? 100 : 0) + node.path.length });
    }
    return found.sort((a, b) => a.order - b.order).map(({ node }) => node);
  }
}
