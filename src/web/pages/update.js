// Polls the server and patches only the DOM nodes that differ, which preserves scroll position and focus.
/* exported setErrorMessage */
"use strict";

/** An empty `text` clears the message. @type {(text: string) => void} */
const setErrorMessage = (text) => document.getElementById("error-message")?.replaceChildren(...(text ? [text] : []));

{
  const POLL_INTERVAL_MS = 1000;
  /** Selects the child that identifies an element, so that a bot keeps its row or list when ranks change. */
  const LABEL_SELECTOR = ":scope:is(details) > summary > b, :scope:is(tr) > th, :scope:is(section) > h2";
  let isDisconnected = false;

  /** @type {(node: Node) => string} */
  const getKey = (node) => {
    if (!(node instanceof Element)) return node.nodeName;
    const label = node.matches("a, option") ? node : node.querySelector(LABEL_SELECTOR);
    const replayUrl = node.querySelector(":scope > a.replay")?.getAttribute("href");
    return `${node.nodeName} ${node.getAttribute("data-key") ?? replayUrl ?? label?.textContent ?? ""}`;
  };

  /** Preserves the client-side state: `open` and the `concealed` class. @type {(current: Element, updated: Element) => void} */
  const copyAttributes = (current, updated) => {
    if (current instanceof HTMLDetailsElement) updated.toggleAttribute("open", current.open);
    if (current.classList.contains("concealed")) updated.classList.add("concealed");
    for (const name of current.getAttributeNames()) if (!updated.hasAttribute(name)) current.removeAttribute(name);
    for (const { name, value } of updated.attributes) if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  };

  /** @type {(current: Node, updated: Node) => void} */
  const patchNode = (current, updated) => {
    if (current.isEqualNode(updated)) return;
    if (!(current instanceof Element && updated instanceof Element)) {
      current.nodeValue = updated.nodeValue;
    } else if (current.id !== "reveal") {
      copyAttributes(current, updated);
      patchChildren(current, updated);
    }
  };

  /** @type {(current: Element, updated: Element) => void} */
  const patchChildren = (current, updated) => {
    const unmatchedNodes = Map.groupBy(current.childNodes, getKey);
    const children = [...updated.childNodes].map((node) => {
      const match = unmatchedNodes.get(getKey(node))?.shift();
      if (match) patchNode(match, node);
      return match ?? node;
    });
    for (const node of [...unmatchedNodes.values()].flat()) node.remove();
    let next = current.firstChild;
    for (const node of children) {
      if (node === next) next = node.nextSibling;
      else current.insertBefore(node, next);
    }
  };

  /** @type {(page: Document) => void} */
  const applyPage = (page) => {
    const [current, updated] = [document, page].map((root) => root.getElementById("live"));
    // A different event kind needs different styles and scripts.
    if (!current || !updated || page.body.dataset.kind !== document.body.dataset.kind) return location.reload();
    const focused = document.activeElement;
    patchNode(current, updated);
    // An element loses the focus when it is moved.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    document.body.dataset.version = page.body.dataset.version;
  };

  const updatePage = async () => {
    const response = await fetch(location.href, { headers: { "If-None-Match": document.body.dataset.version ?? "" } });
    if (response.status === 304) return;
    // Only a proxy's error page has no ETag.
    if (!response.headers.has("ETag")) throw new Error(response.statusText);
    applyPage(new DOMParser().parseFromString(await response.text(), "text/html"));
  };

  const pollServer = async () => {
    try {
      if (!document.hidden) await updatePage();
      if (isDisconnected) setErrorMessage("");
      isDisconnected = false;
    } catch {
      setErrorMessage("The server does not answer, so this page is not up to date.");
      isDisconnected = true;
    }
    setTimeout(pollServer, POLL_INTERVAL_MS);
  };
  setTimeout(pollServer, POLL_INTERVAL_MS);
}
