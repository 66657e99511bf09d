// The patterns are those of the control plane's API model.
import { choice, list, optional, rule, section, text } from "./fields.js";

export const discoveryUrl = text(
  "an http or https URL that ends in /.well-known/openid-configuration",
  /^https?:\/\/[^\s?#]+\/\.well-known\/(openid-configuration|oauth-authorization-server)(\/[^\s?#]+)?$/,
);

const matchValue = text('up to 255 letters, digits, "_", "." and "-"', /^[A-Za-z0-9_.-]{1,255}$/);

const claimMatchValue = section(
  optional({ matchValueString: matchValue, matchValueStringList: list(matchValue) }),
).check(
  rule(
    ({ matchValueString: one, matchValueStringList: several }) =>
      (one ? several !== undefined : !several?.length) &&
      "Give exactly one of matchValueString and matchValueStringList.",
  ),
);

const customClaim = section({
  // The model's `.-:` is a range, which takes in "/" and leaves out "-".
  inboundTokenClaimName: text('up to 255 letters, digits, "_", ".", "/" and ":"', /^[A-Za-z0-9_./:]{1,255}$/).check(
    rule((name) => name === "scp" && 'AWS refuses a custom claim named "scp". Use allowedScopes.'),
  ),
  inboundTokenClaimValueType: choice(["STRING", "STRING_ARRAY"]),
  authorizingClaimMatchValue: section({
    claimMatchOperator: choice(["EQUALS", "CONTAINS", "CONTAINS_ANY"]),
    claimMatchValue,
  }),
});

export const authorizerFields = optional({
  discoveryUrl,
  allowedAudience: list(text("an audience")),
  allowedClients: list(text("a client id")),
  allowedScopes: list(text("one scope, without spaces, quotes or backslashes", /^[\x21\x23-\x5B\x5D-\x7E]{1,255}$/)),
  customClaims: list(customClaim),
});
