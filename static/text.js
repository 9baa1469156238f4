// Puts a message or a reply on the page, always as text, with its placeholders as chips.

const SLOTS =
  "name|area|type|reference|phone|food|id|address|price|postcode|car|stars|time|duration|" +
  "price range|leave at|arrive by";
const PLACEHOLDER = new RegExp(`\\[((?:[a-z]+_)+[a-z]+|${SLOTS})\\]`);
const WORDS = {
  count: "number",
  choice: "number",
  pricerange: "price range",
  food: "cuisine",
  id: "ID",
  trainid: "ID",
  "leave at": "departure time",
  "arrive by": "arrival time",
  leaveat: "departure time",
  arriveby: "arrival time",
};

export const $ = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function write(target, text) {
  if (!text.trim()) return target.append(element("em", "muted", words("empty")));
  // Splitting on a pattern with one group leaves the placeholders at the odd indices.
  text.split(PLACEHOLDER).forEach((part, index) => {
    if (index % 2 === 0) return target.append(part);
    const parts = part.replace(/^value_/, "").split("_");
    const label = parts.map((word) => (Object.hasOwn(WORDS, word) ? WORDS[word] : word)).join(" ");
    target.append(element("span", "chip", label));
  });
}

/** A phrase from the page, where the server has translated it. */
export function words(id, values = {}) {
  const phrase = $("words").content.getElementById(id).textContent;
  return phrase.replace(/{(\w+)}/g, (_, name) => values[name]);
}
