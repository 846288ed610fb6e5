import "./till.css";
import { price } from "./price.ts";

export function Till({ el, props }) {
  el.textContent = `In the till: ${price(props.value)}`;
}
