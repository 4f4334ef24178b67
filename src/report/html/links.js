// Expands a bot's details element when a link or the URL fragment targets it.
"use strict";

{
  /** @type {(hash: string) => void} */
  const expandTarget = (hash) => {
    const target = document.getElementById(hash.slice(1));
    if (target instanceof HTMLDetailsElement) target.open = true;
  };

  // A click on a link to the current fragment fires no `hashchange` event.
  document.addEventListener("click", ({ target }) => target instanceof Element && expandTarget(target.closest("a")?.hash ?? ""));
  window.addEventListener("hashchange", () => expandTarget(location.hash));
  expandTarget(location.hash);
}
