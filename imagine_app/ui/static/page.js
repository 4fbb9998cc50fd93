// What the pages' listeners do in the browser alone.

window.imagine = (() => {
  const project = new URLSearchParams(location.search).get("project") ?? "";
  const restored = new Set();
  const pause = () => new Promise((resolve) => setTimeout(resolve, 100));
  const shown = (selector) => [...document.querySelectorAll(selector)].some((element) => element.checkVisibility());
  // `.uploading` is also Gradio's class. An uploaded cover is ready once the server has sent it back as a data URL.
  const uploading = () => shown(".uploading, #cover img[src*='/file=']");
  const scrolling = () => (matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth");
  let waiting = false;

  function scrollTo(id) {
    const element = document.getElementById(id);
    const top = element?.getBoundingClientRect().top;
    if (top > 0.6 * innerHeight) element.scrollIntoView({ behavior: scrolling(), block: "start" });
  }

  // Gradio runs nothing that comes after a listener which throws.
  function stopUnless(condition) {
    if (!condition) throw new Error("Stopped.");
  }

  // A second press is dropped, and so is one whose file was refused.
  async function uploadsDone(id) {
    stopUnless(!waiting);
    if (uploading()) {
      waiting = true;
      document.body.classList.add("waiting-for-upload");
      while (uploading() || (await pause(), uploading())) await pause();
      document.body.classList.remove("waiting-for-upload");
      waiting = false;
      stopUnless(!shown(".upload.failed"));
    }
    scrollTo(id);
  }

  function press(id) {
    const button = document.getElementById(id);
    if (button.getBoundingClientRect().top < 0) button.scrollIntoView({ block: "center" });
    button.click();
  }

  function hash(form) {
    const text = JSON.stringify(form.map((value) => value?.url ?? (value || "")));
    let sum = 0;
    for (let index = 0; index < text.length; index++) sum = (Math.imul(sum, 31) + text.charCodeAt(index)) | 0;
    return String(sum);
  }

  // Whether a panel shows no answer, or the answer for these values of the form.
  const isAbout = (html, form) => [undefined, hash(form)].includes(html.match(/data-form="(.*?)"/)?.[1]);

  function save(key, value) {
    if (!restored.has(key)) return;
    sessionStorage.removeItem(project + key);
    try {
      if (!value?.path) sessionStorage.setItem(project + key, JSON.stringify(value)); // a path names a file that is about to go
    } catch {} // too large for the browser's storage
  }

  // What was typed while the page loaded wins over what was saved.
  function restore(keys, values) {
    return keys.map((key, index) => {
      restored.add(key);
      const typed = typeof values[index] === "string" && values[index] === document.activeElement.value && values[index];
      return typed || (JSON.parse(sessionStorage.getItem(project + key)) ?? { __type__: "update" });
    });
  }

  // The choices of `column_choices.py`, by the table's layout. This runs before the panel reports the change.
  function rememberColumn({ target }) {
    if (!target.dataset.layout) return;
    const { [target.dataset.layout]: own, ...others } = JSON.parse(localStorage.columns ?? "{}");
    const latest = [...Object.entries(others).slice(-50), [target.dataset.layout, { ...own, [target.name]: target.value }]];
    localStorage.columns = JSON.stringify(Object.fromEntries(latest));
  }
  document.addEventListener("change", rememberColumn, true);

  // A tab stays in the project that its address names, so its links and requests name it too.
  function inProject(address) {
    const url = new URL(address, document.baseURI);
    if (project && url.origin === location.origin && !url.searchParams.has("project")) url.searchParams.set("project", project);
    return url.href;
  }
  function keepProject({ target }) {
    const link = target.closest?.("a[href]");
    if (project && link?.protocol.startsWith("http")) link.href = inProject(link.href);
  }
  for (const kind of ["pointerover", "focusin", "click"]) document.addEventListener(kind, keepProject, true);
  document.addEventListener("click", ({ target }) => target.closest(".switcher") || document.querySelector(".switcher")?.removeAttribute("open"));

  return { inProject, scrolling, scrollTo, stopUnless, uploadsDone, press, hash, isAbout, save, restore };
})();
