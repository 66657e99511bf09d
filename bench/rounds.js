const ROUNDS = 5;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function repeat(times, measure) {
  const results = [];
  for (let i = 0; i < times; i++) results.push(await measure());
  return results;
}

/** A round measures a figure and its baseline one after the other, so that both meet the same machine. */
export const rounds = (measure) => repeat(ROUNDS, measure);

/** One line of the report, from the rounds' `[figure, baseline]`. The ratio is the median of the rounds' ratios. */
export function row(name, against, unit, pairs, target = {}) {
  const ratio = median(pairs.map(([figure, baseline]) => figure / baseline));
  const excess = median(pairs.map(([figure, baseline]) => figure - baseline));
  const { atLeast, atMost, atMostMore } = target;
  const show = (value) => `${value.toLocaleString("en", { maximumSignificantDigits: 3 })} ${unit}`.trim();
  const [goal, met] =
    (atLeast && [`at least ${atLeast}`, ratio >= atLeast]) ||
    (atMost && [`at most ${atMost}`, ratio <= atMost]) ||
    (atMostMore !== undefined && [`at most ${show(atMostMore)} more`, excess <= atMostMore]) ||
    [];
  const [figure, baseline] = [0, 1].map((side) => show(median(pairs.map((pair) => pair[side]))));
  return [
    name,
    figure,
    `${against}: ${baseline}`,
    ratio.toFixed(2),
    goal ? `${goal}: ${met ? "met" : "missed"}` : "none",
  ];
}
