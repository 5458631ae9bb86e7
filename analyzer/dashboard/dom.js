// Building elements. Text only ever becomes text nodes and attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | number | boolean | null | undefined | ((event: any) => unknown)} Attribute */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Attribute>} [attributes] a function under `onclick` listens for `click`
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (name === 'style') element.style.cssText = String(value);
    else if (name.startsWith('aria-') && value != null) element.setAttribute(name, String(value));
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));
}

/**
 * Replaces an element's children. An element with a `data-key` passes its scroll position and
 * keyboard focus on to the new one with the same key.
 * @param {HTMLElement} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const keyed = () => parent.querySelectorAll('[data-key]');
  const before = new Map();
  for (const old of keyed()) {
    const focused = old === document.activeElement;
    before.set(old.getAttribute('data-key'), { top: old.scrollTop, left: old.scrollLeft, focused });
  }
  parent.replaceChildren(...present(children));
  for (const element of keyed()) {
    const { top, left, focused } = before.get(element.getAttribute('data-key')) ?? {};
    if (top || left) element.scrollTo(left, top);
    if (focused && element instanceof HTMLElement) element.focus({ preventScroll: true });
  }
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Record<string, Attribute>} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return el('button', { type: 'button', 'data-key': label, onclick, ...attributes }, label);
}

/**
 * Sets a menu's options and choice. Unchanged options are left alone, so an open menu stays open.
 * @param {HTMLSelectElement} menu
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 */
export function setOptions(menu, options, chosen) {
  const current = [...menu.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(current) !== JSON.stringify(options))
    menu.replaceChildren(...options.map(([value, label]) => el('option', { value }, label)));
  if (menu.value !== chosen) menu.value = chosen;
}

/** @param {string} name a custom property of the theme, without its dashes */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * A name is wrapped and never cut, since what is cut may be what tells it from another.
 * @param {string} name
 */
export function breakable(name) {
  return el(
    'bdi',
    { class: 'breakable' },
    name.split(/(?<=::|@)/).flatMap((piece) => [piece, el('wbr')]),
  );
}
