// The first test also waits for the image to be built.
export default { test: { testTimeout: 180_000 } };
