// Talks to the server. The token lives in this tab's session storage, and never in an address that is requested.

export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  set: (value) => sessionStorage.setItem("token", value),
};

// Rejects with the server's own sentence, and its `status`.
async function request(path, body) {
  const headers = { Authorization: `Bearer ${token.get()}` };
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(path, { headers, cache: "no-store", ...sending }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, then try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("refused"));
  const { plain, detail } = await response.json().catch(() => ({}));
  const words = plain ?? detail ?? `The server answered with status ${response.status}. Its log may say why.`;
  throw Object.assign(new Error(words), { status: response.status });
}

export const call = async (path, body) => (await request(path, body)).json();

export async function download(path, name) {
  const response = await request(path);
  save(await response.blob(), name ?? decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]));
}

export function save(content, name) {
  // As plain bytes, a file that a model wrote can never open as a page of this origin.
  const bytes = new Blob([content], { type: "application/octet-stream" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(bytes), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Calls `changed` for each event after the first `after`, and whenever the connection opens or closes.
export function follow(run, after, changed) {
  let socket, timer, pause = 250;
  const connect = () => {
    const address = `${location.origin.replace(/^http/, "ws")}/runs/${run}/stream?after=${after}`;
    socket = new WebSocket(address, ["journeyman", `bearer.${token.get()}`]);
    socket.onopen = () => changed((pause = 250));
    socket.onmessage = ({ data }) => changed((after = JSON.parse(data).seq));
    socket.onclose = ({ code }) => {
      if (code !== 1000) timer = setTimeout(connect, (pause = Math.min(2 * pause, 5000)));
      changed();
    };
  };
  connect();
  return () => {
    clearTimeout(timer);
    const leave = () => socket.close();
    Object.assign(socket, { onopen: leave, onmessage: null, onclose: null });
    if (socket.readyState === WebSocket.OPEN) leave();
  };
}
