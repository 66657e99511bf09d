import type { IncomingMessage } from "node:http";
import express, { type ErrorRequestHandler, type RequestHandler } from "express";
import { assetPath } from "../assets.js";
import { issuerRoutes } from "../auth/issuer/routes.js";
import { EmulatorError, messageOf } from "../errors.js";
import type { Context } from "../proxy/context.js";
import type { Handler } from "../proxy/listener.js";
import { controlRoutes } from "./api.js";
import type { Service } from "./service.js";

const PAGE_HEADERS = {
  "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export interface Operator {
  service: Service;
  isOperator(req: IncomingMessage): boolean;
}

/** All that is not the platform: the issuer and, where there is an `operator`, the control API and the inspector. */
export function createApp(context: Context, operator: Operator | undefined): Handler {
  const app = express().disable("x-powered-by").disable("etag");
  const issuer = issuerRoutes({
    issuer: context.auth.issuer,
    config: context.config,
    mayMint: (req) => operator?.isOperator(req) ?? false,
  });
  app.use("/_issuer", issuer);
  // RFC 8414 puts the well-known name before the issuer's path.
  app.all("/.well-known/:document/_issuer", (req, res, next) => {
    req.url = `/.well-known/${req.params.document}`;
    issuer(req, res, next);
  });
  if (operator) {
    const inspector = express.static(assetPath("inspector"), { etag: false, lastModified: false, cacheControl: false });
    app.use("/_emu", pageHeaders, inspector, admitOperator(operator), controlRoutes(operator.service, context));
  }
  app.use((req) => {
    const hint = operator ? "" : " The control API is not served to sandboxes.";
    throw new EmulatorError("not-found", `There is no route ${req.method} ${req.path}.${hint}`);
  });
  return app.use(renderError);
}

const pageHeaders: RequestHandler = (_req, res, next) => {
  res.set(PAGE_HEADERS);
  next();
};

/** Another page on localhost passes the guard, but it cannot send JSON without a preflight, or hide its origin. */
function admitOperator({ isOperator }: Operator): RequestHandler {
  return (req, res, next) => {
    const { origin, host, "content-type": contentType = "" } = req.headers;
    const refuse = (status: number, message: string) => void res.status(status).json({ message });
    if (origin !== undefined && origin !== `http://${host}`)
      return refuse(403, "The control API takes only its own origin.");
    if (!isOperator(req)) {
      return refuse(
        401,
        "Off loopback, start the emulator with AGENTCORE_EMU_TOKEN set, and send that as a bearer token.",
      );
    }
    if (req.method === "POST" && !/^application\/json\b/i.test(contentType)) {
      return refuse(415, "Send content-type: application/json.");
    }
    next();
  };
}

const renderError: ErrorRequestHandler = (error, _req, res, _next) => {
  // express marks the caller's mistakes, such as broken JSON, with a status of its own.
  const status = error instanceof EmulatorError ? (error.code === "not-found" ? 404 : 400) : (error.status ?? 500);
  res.status(status).json({ message: messageOf(error) });
};
