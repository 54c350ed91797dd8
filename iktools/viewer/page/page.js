// What viser's page lacks. Events go to the server as values of the hidden input `channel`.
function start({ channel, title }) {
  const viewer = window.__viserMutable;
  const send = viewer.sendMessage;
  document.title = title;

  // A removed node is null here, on which viser 1.1 crashes as it clears up a skinned mesh.
  viewer.nodeRefFromName = new Proxy(viewer.nodeRefFromName, {
    get: (nodes, name) => nodes[name] ?? undefined,
  });

  // The first word makes each value a new one, or viser would drop it.
  const tell = (what, which) =>
    send({
      type: "GuiUpdateMessage",
      uuid: channel,
      updates: { value: `${Math.random()} ${what} ${which}` },
    });

  let pressed = null;
  const press = (event) => {
    pressed = event.target.closest?.(".mantine-Slider-root")?.id;
    if (pressed) tell("press", pressed);
  };
  const letGo = () => {
    if (pressed) tell("release", pressed);
    pressed = null;
  };
  addEventListener("pointerdown", press, true);
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, letGo, true);

  addEventListener("click", (event) => {
    const row = event.target.closest?.("[data-fault]");
    if (row) tell("fault", row.dataset.fault);
  });

  // viser swaps `sendMessage` when the connection drops. It comes back only while the tab has the
  // focus, and then with the camera of the scene before, so the page is reloaded instead.
  const notice = document.createElement("div");
  notice.className = "iktools-stopped";
  notice.setAttribute("role", "alert");
  notice.textContent = "iktools view has stopped. This page reloads when it runs again.";
  notice.style.cssText =
    "position:fixed;inset:40% 20% auto;z-index:9999;padding:1em;text-align:center;" +
    "font:15px sans-serif;color:#222;background:#fff;border:2px solid #d21f1f;border-radius:6px";
  const watch = async () => {
    if (viewer.sendMessage !== send) {
      document.body.append(notice);
      const answer = await fetch("/", { cache: "no-store" }).catch(() => null);
      if (answer?.ok) return location.reload();
    }
    setTimeout(watch, 500);
  };
  watch();
}
