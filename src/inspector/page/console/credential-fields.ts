import type { RuntimeInfo } from "../../../records.js";
import { get } from "../control.js";
import type { Credential } from "../data-plane.js";
import { el, setOptions } from "../dom.js";
import { field } from "../widgets.js";

const OTHERS = [
  ["minted", "A token from the built-in issuer"],
  ["pasted", "A token that I paste"],
  ["none", "No credentials"],
] as const;
const USUAL = { sigv4: "principal:developer", jwt: "minted", none: "none" };

/** The choice of who calls. Kinds that the runtime refuses are offered too, to show how it refuses them. */
export function credentialFields() {
  const choice = el("select");
  const claims = el("input", { class: "mono", placeholder: '{"sub": "user-1"}', spellcheck: "false" });
  const token = el("input", { class: "mono", type: "password", autocomplete: "off" });
  const claimsField = field("Extra claims", claims);
  const tokenField = field("Token", token);
  let principals = [{ name: "developer", type: "principal" }];

  function reveal(): void {
    claimsField.hidden = choice.value !== "minted";
    tokenField.hidden = choice.value !== "pasted";
  }

  function offer(runtime: RuntimeInfo): void {
    setOptions(choice, [
      ...principals.map(({ name, type }) => [`principal:${name}`, `${name} (${type}, SigV4)`] as const),
      ...OTHERS.filter(([kind]) => kind !== "minted" || runtime.auth === "jwt"),
    ]);
    reveal();
  }

  choice.addEventListener("change", reveal);
  return {
    choiceField: field("Call as", choice),
    detailFields: [claimsField, tokenField],
    offer,
    async loadPrincipals(): Promise<void> {
      principals = await get("principals");
    },
    chooseUsual(runtime: RuntimeInfo): void {
      offer(runtime);
      choice.value = USUAL[runtime.auth];
      reveal();
    },
    read(): Credential {
      if (choice.value === "none") return { type: "none" };
      if (choice.value === "pasted") return { type: "pasted", token: token.value.trim().replace(/^bearer\s+/i, "") };
      if (choice.value === "minted") return { type: "minted", claims: parseClaims(claims.value) };
      return { type: "principal", name: choice.value.slice("principal:".length) };
    },
  };
}

function parseClaims(text: string): object {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    throw new Error('The extra claims should be a JSON object, such as {"sub": "user-1"}.');
  }
}
