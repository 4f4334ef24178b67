// Opens the replays embedded in the page. Opening one pushes a history entry, so that Back closes it.
/* global viewer */
"use strict";

{
  /** @type {Replay[]} */
  const replays = JSON.parse(document.getElementById("replays")?.textContent ?? "[]");

  /** @type {(step?: number) => void} */
  const syncWithHistory = (step) => {
    const replay = replays[history.state?.replay];
    if (replay) viewer.open(replay, { step, onClose: () => history.state && history.back() });
    else viewer.close();
  };

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement) || !target.dataset.replay) return;
    history.pushState({ replay: Number(target.dataset.replay) }, "");
    // `data-plays` starts playback at step 0, for presentations.
    const isAutoplay = "plays" in target.dataset;
    syncWithHistory(isAutoplay ? 0 : undefined);
    if (isAutoplay) viewer.play();
  });
  window.addEventListener("popstate", () => syncWithHistory());
  syncWithHistory();
}
