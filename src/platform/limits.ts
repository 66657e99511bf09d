const MINUTE = 60_000;

/** The platform's published quotas. */
export const LIMITS = {
  payloadBytes: 100_000_000,
  synchronousCallMs: 15 * MINUTE,
  streamMs: 60 * MINUTE,
  allowlistedValueBytes: 4096,
  frameBytes: 64 * 1024,
  framesPerSecond: 250,
  socketSilenceMs: MINUTE,
  imageBytes: 2048 * 1024 * 1024,
  imageLayers: 53,
} as const;

/** Room for twenty allow-listed values and every modelled header at full length. Node's default is 16 KB. */
export const MAX_HEADER_BYTES = 128 * 1024;
