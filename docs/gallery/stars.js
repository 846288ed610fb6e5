export function Stars({ el, props, emit }) {
  const buttons = [1, 2, 3, 4, 5].map((stars) => {
    const button = document.createElement("button");
    button.ariaLabel = `${stars} of 5`;
    button.style.cssText = "border: 0; background: none; color: inherit; font-size: 1.75rem; cursor: pointer";
    button.onclick = () => emit("rate", { stars });
    return button;
  });
  el.append(...buttons);
  const update = ({ value }) => buttons.forEach((button, at) => (button.textContent = at < value ? "★" : "☆"));
  update(props);
  return update;
}
