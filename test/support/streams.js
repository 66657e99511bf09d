/** Reads a response a chunk at a time. `rest` gives all that is left. */
export function reader(response) {
  const source = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = async () => (await source.read()).value;
  const rest = async () => {
    let text = "";
    for (let chunk = await next(); chunk !== undefined; chunk = await next()) text += chunk;
    return text;
  };
  return { next, rest };
}
