// The slider over the log's positions, which the timeline and the runs share.

import { get } from "./api.js";
import { fill, h, number } from "./dom.js";

// `point` is a position, a tag or a time. With none, it keeps up with the log.
export function timeSlider(point, onchange) {
  const input = h("input", { type: "range", min: 0, "aria-label": "Position in the log", oninput: () => slider.rewind(+input.value) });
  const tags = h("div.values");
  const slider = {
    point,
    end: 0,
    parts: [input, tags],

    place(position) {
      slider.point = position === slider.end ? null : String(position);
      input.value = position;
    },

    rewind: (position) => onchange(slider.place(position)),

    // Returns the name of the position that a point turned out to stand for.
    found(asked, position) {
      if (asked === slider.point && !/^\d+$/.test(asked)) input.value = position;
      return h("strong", position >= slider.end ? "Now" : `Position ${number(position)} of ${number(slider.end)}`);
    },

    async refresh() {
      const log = await get("timeline");
      input.max = slider.end = log.position;
      input.value = slider.point ?? slider.end;
      fill(tags, log.tags.map((tag) => h("button.chip", { onclick: () => slider.rewind(tag.position) }, tag.name, h("span.dim", ` ${number(tag.position)}`))));
    },
  };
  return slider;
}
