// What the check of an uploaded document found.

import { call, save } from "./api.js";
import { $, sending } from "./dom.js";
import { build } from "./sections.js";

export async function show(order) {
  $("#findings").replaceChildren();
  $("#findings").replaceChildren(build(await call("/page/check", order)));
  $("#annotated").onclick = ({ target }) =>
    sending(target, async () => {
      const { annotated } = await call("/check", { ...order, annotate: true });
      save(Uint8Array.from(atob(annotated.content_base64), (byte) => byte.charCodeAt(0)), annotated.name);
    });
  $("#verdict").focus();
  $("#verdict").scrollIntoView();
}
