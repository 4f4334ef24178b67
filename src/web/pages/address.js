// Stores the open replay and its move in the URL, so that the page can be shared or reloaded.
/* global setErrorMessage, viewer */
"use strict";

{
  /** Browsers rate-limit `history.replaceState`, so URL updates are debounced. */
  const DEBOUNCE_MS = 150;
  let timerId = 0;

  /** @type {(name: string) => string?} */
  const getParameter = (name) => new URLSearchParams(location.search).get(name);

  /** @type {(replay: string?, move?: number) => URL} */
  const buildUrl = (replay, move) => {
    const url = new URL(location.href);
    for (const name of ["replay", "move"]) url.searchParams.delete(name);
    if (replay) url.searchParams.set("replay", replay);
    if (move !== undefined) url.searchParams.set("move", String(move));
    return url;
  };

  /** @type {(move: number) => void} */
  const onMove = (move) => {
    clearTimeout(timerId);
    timerId = window.setTimeout(() => history.replaceState(history.state, "", buildUrl(getParameter("replay"), move)), DEBOUNCE_MS);
  };

  // A replay opened directly by its URL has no previous history entry.
  const onClose = () => {
    clearTimeout(timerId);
    if (history.state?.hasPreviousEntry) history.back();
    else history.replaceState(null, "", buildUrl(null));
  };

  /** Opens or closes the viewer to match the URL. Returns whether a replay is open. @type {() => Promise<boolean>} */
  const syncWithUrl = async () => {
    clearTimeout(timerId);
    const [replay, move] = ["replay", "move"].map(getParameter);
    if (!replay) {
      viewer.close();
      return false;
    }
    try {
      const response = await fetch(`./replay?${new URLSearchParams({ replay })}`);
      if (!response.ok) throw new Error(await response.text());
      const replayData = await response.json();
      // The URL may have changed during the fetch.
      if (getParameter("replay") !== replay) return false;
      setErrorMessage("");
      viewer.open(replayData, { step: move && /^\d+$/.test(move) ? Number(move) : undefined, onMove, onClose });
      return true;
    } catch (error) {
      setErrorMessage(`The replay cannot be shown. ${error instanceof Error ? error.message : ""}`);
      onClose();
      return false;
    }
  };

  document.addEventListener("click", async (event) => {
    const link = event.target instanceof Element && event.target.closest("a.replay");
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // A second click may occur before the first replay has loaded.
    const method = getParameter("replay") ? "replaceState" : "pushState";
    history[method]({ hasPreviousEntry: true }, "", buildUrl(new URL(link.href).searchParams.get("replay")));
    // A match opened from the bracket plays automatically, for presentations.
    if ((await syncWithUrl()) && link.closest(".bracket")) viewer.play();
  });
  window.addEventListener("popstate", syncWithUrl);
  syncWithUrl();
}
