// Preact and htm. Text only ever becomes a text node, so stored text cannot turn into markup.

import * as hooks from "./vendor/hooks.js";
import htm from "./vendor/htm.js";
import * as preact from "./vendor/preact.js";

export const { createContext, h, render } = /** @type {typeof import("preact")} */ (/** @type {unknown} */ (preact));

// Effects run as the page is drawn, so that a key never reaches the handler of what was there before.
export const {
  useContext,
  useLayoutEffect: useEffect,
  useMemo,
  useRef,
  useState,
} = /** @type {typeof import("preact/hooks")} */ (/** @type {unknown} */ (hooks));

// Characters that reorder or hide text, or pass for a space, are shown as escapes.
const INVISIBLE =
  /(?![\t\n])[\p{Cc}\u00a0\u061c\u200b\u200e\u200f\u2028-\u202f\u2060-\u206f\ufeff\u{e0000}-\u{e007f}]/gu;

/** @type {(child: any) => any} */
function visible(child) {
  if (typeof child === "string") return child.replace(INVISIBLE, (each) => `\\u{${each.codePointAt(0)?.toString(16)}}`);
  return Array.isArray(child) ? child.map(visible) : child;
}

/** @type {(tag: any, props: any, ...children: any[]) => Content} */
const element = (tag, props, ...children) => h(tag, props, ...visible(children));

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => Content} */
export const html = htm.bind(element);
