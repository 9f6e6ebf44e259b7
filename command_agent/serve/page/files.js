// Bringing files into the working folder, and taking out what a run wrote.

import { request } from "./api.js";
import { button, confirmed, el, notify } from "./dom.js";

const MAX_FILE_BYTES = 100_000_000;
const MAX_PICTURE_BYTES = 5_000_000;
const MOST_PICTURES = 6;
const PICTURES = { png: "image/png", svg: "image/svg+xml" };

const address = (path) => `files/${encodeURIComponent(path)}`;
const content = async (path) => (await request(address(path))).blob();
const complain = (error) => notify(error.message, "failed");
const pictureType = ({ path, size }) => size <= MAX_PICTURE_BYTES && PICTURES[path.toLowerCase().match(/\.(png|svg)$/)?.[1]];

function sized(bytes) {
  const [size, unit] = bytes < 1e3 ? [bytes, "bytes"] : bytes < 1e6 ? [bytes / 1e3, "kB"] : [bytes / 1e6, "MB"];
  return `${size.toLocaleString([], { maximumFractionDigits: 1 })} ${unit}`;
}

/** A button that opens the browser's file dialog, and gives `take` the file. */
export function filePicker(label, take, accept = "") {
  const picker = el("input", { type: "file", accept, hidden: true });
  picker.onchange = () => picker.files[0] && take(picker.files[0]).catch(complain).finally(() => (picker.value = ""));
  return [button(label, () => picker.click()), picker];
}

/** Whether the file is now in the working folder, under its own name. */
export async function upload(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over the limit of ${sized(MAX_FILE_BYTES)}.`);
  const put = (replace) => request(`${address(file.name)}?replace=${replace}`, { method: "PUT", body: file });
  try {
    await put(false);
  } catch (error) {
    if (error.status !== 409) throw error;
    const detail = "The working folder has a file of that name. Replacing it cannot be undone.";
    if (!(await confirmed(`Replace ${file.name}?`, detail, "Replace"))) return false;
    await put(true);
  }
  notify(`Uploaded ${file.name}.`);
  return true;
}

async function download(path) {
  const href = URL.createObjectURL(await content(path));
  el("a", { href, download: path.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// No script runs in an <img>, and a data: address has no access to this page even if it is opened by itself.
function picture(file) {
  const [image, reader] = [el("img.chart", { alt: file.path }), new FileReader()];
  reader.onload = () => (image.src = reader.result);
  content(file.path).then((blob) => reader.readAsDataURL(blob.slice(0, blob.size, pictureType(file))), () => image.remove());
  return image;
}

export function showFiles(files) {
  const entry = ({ path, size }) => {
    const take = button(["↓ ", path, el("small", sized(size))], () => download(path).catch(complain), "file");
    return Object.assign(take, { ariaLabel: `Download ${path}` });
  };
  return el("div.stack", files.filter(pictureType).slice(0, MOST_PICTURES).map(picture), el("div.row", files.map(entry)));
}
