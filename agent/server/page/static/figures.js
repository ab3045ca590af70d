// A figure's verdict and source, shown at the figure. They come from its entry in the column of sources.

import { $, make } from "./dom.js";

const panel = $("#figure");
const GAP = 8; // px

function show(link) {
  const entry = document.getElementById(link.getAttribute("href").slice(1));
  const { verdict, reason, label, expected } = entry.dataset;
  const figure = $("strong", entry), source = $("pre", entry.parentElement);
  const close = make("button", { type: "button", class: "small", popovertarget: panel.id }, "Close");
  const lines = [reason || link.closest(".checked").dataset[verdict], expected && !reason.includes(expected) && `It should read ${expected}.`];
  panel.replaceChildren(
    make("header", {}, figure.cloneNode(true), make("b", {}, verdict), close),
    ...lines.filter(Boolean).map((line) => make("p", {}, line)),
    ...(source ? [make("p", { class: "soft" }, label ? `Source: ${label}` : "Source"), source.cloneNode(true)] : []),
  );
  link.focus({ preventScroll: true }); // closing the panel gives the focus back
  panel.showPopover();
  place(link.getBoundingClientRect());
  close.focus({ preventScroll: true });
}

function place({ left, top, bottom }) {
  const { clientWidth: width, clientHeight: height } = document.documentElement;
  const fitsBelow = bottom + GAP + panel.offsetHeight < height;
  panel.style.left = `${scrollX + Math.max(GAP, Math.min(left - 40, width - panel.offsetWidth - GAP))}px`;
  panel.style.top = `${scrollY + (fitsBelow ? bottom + GAP : Math.max(GAP, top - 2 * GAP - panel.offsetHeight))}px`;
}

addEventListener("click", (event) => {
  const marked = event.target.closest(".checked article :is(span:has(+ sup), sup)");
  const link = marked && $("a[href^='#']", marked.matches("sup") ? marked : marked.nextElementSibling);
  if (!link) return;
  event.preventDefault();
  show(link);
});
// The panel is last in the page, so Tab goes back to its figure and on from there.
panel.addEventListener("keydown", ({ key }) => key === "Tab" && panel.hidePopover());
addEventListener("popstate", () => panel.hidePopover());
