export function Counter({ el, props, emit }) {
  const button = el.appendChild(document.createElement("button"));
  // For the tests, which act as the widget's own code.
  window.emit = emit;
  const update = ({ count }) => {
    button.textContent = `At ${count}`;
    button.onclick = () => emit("Click", { count: count + 1 });
  };
  update(props);
  return update;
}

export function Fragile({ el, props }) {
  if (props.count === 13) throw new Error("unlucky");
  el.append(`Drawn for ${props.count}`);
}

export function Label({ el, props }) {
  el.append(props.title);
}
