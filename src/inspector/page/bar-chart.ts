import { svg } from "./dom.js";

export interface Segment {
  kind: string;
  from: number;
  /** Absent for a moment, which is drawn as a tick. */
  to?: number;
  title: string;
}

/** Segments along one line that runs from 0 to `length`. */
export function barChart(label: string, length: number, segments: Segment[]): SVGElement {
  const percent = (ms: number) => `${((100 * Math.max(0, ms)) / (length || 1)).toFixed(2)}%`;
  const marks = segments.map(({ kind, from, to, title }) =>
    svg(
      "rect",
      { class: kind, x: percent(from), width: to === undefined ? 1 : percent(to - from), height: "100%" },
      svg("title", {}, title),
    ),
  );
  return svg("svg", { class: "bar-chart", role: "img", "aria-label": label }, ...marks);
}
