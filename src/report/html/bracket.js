// Reveals a knockout's results round by round. With the URL fragment #reveal, all rounds start hidden.
"use strict";

{
  const rounds = [...document.querySelectorAll(".round")];
  const button = document.getElementById("reveal");
  let revealedCount = rounds.length;

  /** @type {(count: number) => void} */
  const revealRounds = (count) => {
    revealedCount = Math.max(0, Math.min(count, rounds.length));
    const isComplete = revealedCount === rounds.length;
    rounds.forEach((round, index) => round.classList.toggle("concealed", index >= revealedCount));
    document.getElementById("winner")?.classList.toggle("concealed", !isComplete);
    if (button) button.textContent = isComplete ? "Reveal by round (R)" : "Next round (→)";
  };

  button?.addEventListener("click", () => revealRounds(revealedCount === rounds.length ? 0 : revealedCount + 1));
  document.addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
    const isSpace = event.key === " " && !(event.target instanceof HTMLButtonElement);
    // A presentation remote sends PageDown.
    const isForward = isSpace || event.key === "ArrowRight" || event.key === "PageDown";
    if (event.key.toLowerCase() === "r") revealRounds(0);
    else if (event.key === "ArrowLeft") revealRounds(revealedCount - 1);
    else if (isForward && revealedCount < rounds.length) revealRounds(revealedCount + 1);
    else return;
    event.preventDefault();
  });
  if (location.hash === "#reveal") revealRounds(0);
}
