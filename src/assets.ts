import { fileURLToPath } from "node:url";

/** A file that the build puts in `dist/`. This module runs one folder below the package root, bundled or not. */
export function assetPath(name: string): string {
  return fileURLToPath(new URL(`../dist/${name}`, import.meta.url));
}
