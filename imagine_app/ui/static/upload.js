// A field that uploads one file. Its value is "ID/NAME", and `input` is triggered when the user changes it.
// The server keeps the file only while the field keeps asking it to. This is the body of Gradio's `js_on_load`.

const [box, input, name, note, bar, remove] = [".upload", "input", ".name", ".note", "progress", "button"].map((selector) =>
  element.querySelector(selector),
);
const address = () => `api/uploads/${props.value.split("/")[0]}`;
let chosen, sending;

function show(state = props.value && "uploaded", text = props.value.replace(/^.*?\//, ""), problem = "") {
  box.className = `upload ${state}`;
  name.textContent = name.ariaLabel = text;
  note.textContent = problem;
}

function change(value) {
  if (value === props.value) return;
  props.value = value;
  setTimeout(() => trigger("input")); // once Gradio has the value
}

function discard() {
  sending?.abort();
  if (props.value) fetch(address(), { method: "DELETE" }).catch(() => {});
  chosen = undefined;
  change("");
  show();
}

function request(method, url, body) {
  return new Promise((resolve, reject) => {
    sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    sending.onerror = () => reject(new Error("The connection was lost. Choose the file again."));
    sending.onload = ({ target: { status, response } }) =>
      status === 200 ? resolve(response) : reject(new Error(response?.error ?? `The server answered ${status}.`));
    sending.open(method, imagine.inProject(url));
    sending.send(body);
  });
}

async function send(file) {
  if (!file) return;
  discard();
  bar.value = 0;
  show("uploading", file.name);
  try {
    await request("GET", `api/uploads?size=${file.size}`);
    const { id } = await request("POST", `api/uploads?name=${encodeURIComponent(file.name)}`, file);
    chosen = file;
    change(`${id}/${file.name}`);
    show();
  } catch ({ message }) {
    show("failed", file.name, message);
  }
}

// After a long sleep or a restart the server has lost the file, and it is sent again.
async function keep() {
  const value = props.value;
  const reply = value && (await fetch(address(), { method: "PUT" }).catch(() => {}));
  if (reply?.status !== 404 || value !== props.value) return;
  if (chosen) return send(chosen);
  const lost = name.textContent;
  discard();
  show("failed", lost, "It is no longer on the server. Choose the file again.");
}

input.addEventListener("change", () => {
  send(input.files[0]);
  input.value = "";
});
remove.addEventListener("click", discard);
watch("value", () => box.matches(".uploading, .failed") || (show(), keep()));
document.addEventListener("visibilitychange", keep);
setInterval(keep, 30000);
show();
keep();
