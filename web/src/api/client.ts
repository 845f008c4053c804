import { signal } from "@preact/signals";
import createClient, { createQuerySerializer } from "openapi-fetch";
import type { paths } from "../../generated/api";
import { apiKey } from "../state/preferences";
import type { Answer, Filter, Meta, Question, Range, Schemas, Shape } from "./types";

interface Get<Parameters, Body> {
  get: { parameters: Parameters; responses: { 200: { content: { "application/json": Body } } } };
}

/** The OpenAPI file names the built-in subjects only. These are its routes for a subject of any name. */
interface AnySubject {
  "/api/v1/{subject}/{report}": Get<{ path: { subject: string; report: string }; query: Range & Shape }, Answer>;
  "/api/v1/cubes/{cube}/dimensions/{name}/values": Get<
    { path: { cube: string; name: string }; query: Range & { search: string; limit: number } },
    Schemas["ValuesAnswer"]
  >;
  "/map.json": Get<{ query?: never }, MapFile>;
}

export interface MapFile {
  features: { properties?: Record<string, unknown> | null }[];
}

export class Refusal extends Error {
  constructor(
    readonly code: Schemas["ErrorCode"],
    message: string,
  ) {
    super(message);
  }
}

/** A range of hours, for a cube whose times are dates. */
export class NoHours extends Error {}

/** Whether the server has refused the key, or asked for one. */
export const needsKey = signal(false);

// Relative to the page, so that it works under a proxy's prefix.
const baseUrl = new URL(".", location.origin + location.pathname).href.slice(0, -1);
// This header keeps the browser's own password box shut.
const client = createClient<Omit<paths, keyof AnySubject> & AnySubject>({
  baseUrl,
  headers: { "X-Requested-With": "dashboard" },
});

client.use({
  onRequest({ request }) {
    if (!apiKey.value) return;
    // Unlike a Bearer token, a Basic password can hold any character.
    const password = String.fromCharCode(...new TextEncoder().encode(`:${apiKey.value}`));
    request.headers.set("Authorization", `Basic ${btoa(password)}`);
  },
  async onResponse({ response }) {
    if (response.ok) return;
    if (response.status === 401) needsKey.value = true;
    // A proxy's error page is not JSON.
    const body = (await response.json().catch(() => ({}))) as Partial<Schemas["ErrorAnswer"]>;
    throw new Refusal(body.error?.code ?? "internal", body.error?.message ?? `HTTP ${response.status}`);
  },
});

async function body<T>(call: Promise<{ data?: T }>): Promise<T> {
  const { data } = await call;
  if (data === undefined) throw new Refusal("internal", "the answer is empty");
  return data;
}

export function filterName({ dimension, op }: Filter): string {
  return op === "in" ? dimension : `${dimension}.${op}`;
}

function parameters({ range, filters, start, shape }: Question): Range & Shape {
  const entry = start?.flatMap((filter) => filter.values.map((value) => `${filterName(filter)}=${value}`));
  const named = Object.fromEntries(filters.map((filter) => [filterName(filter), filter.values]));
  return { ...range, ...shape, ...(entry && { start: entry }), ...named };
}

function send<As extends "json" | "blob">(question: Question, parseAs: As, signal?: AbortSignal) {
  const [route, query] = [question.route, parameters(question)];
  return "cube" in route
    ? client.GET("/api/v1/query", { params: { query: { ...route, ...query } }, parseAs, signal })
    : client.GET("/api/v1/{subject}/{report}", { params: { path: route, query }, parseAs, signal });
}

export function ask(question: Question, signal: AbortSignal): Promise<Answer> {
  return body<unknown>(send(question, "json", signal)) as Promise<Answer>;
}

export function askForCsv(question: Question): Promise<Blob> {
  return body<unknown>(send({ ...question, shape: { ...question.shape, format: "csv" } }, "blob")) as Promise<Blob>;
}

export function urlOf(question: Question): string {
  const { route } = question;
  const [path, cube] = "cube" in route ? ["query", route] : [`${route.subject}/${route.report}`, {}];
  return `${baseUrl}/api/v1/${path}?${createQuerySerializer()({ ...cube, ...parameters(question) })}`;
}

export function askForMeta(): Promise<Meta> {
  return body(client.GET("/api/v1/meta"));
}

export function askForValues(cube: string, name: string, range: Range, search: string, signal: AbortSignal) {
  const params = { path: { cube, name }, query: { ...range, search, limit: 50 } };
  return body(client.GET("/api/v1/cubes/{cube}/dimensions/{name}/values", { params, signal }));
}

let mapFile: MapFile | null | undefined;

/** The user's own GeoJSON, or null where the server has none. */
export async function askForMap(): Promise<MapFile | null> {
  if (mapFile === undefined) mapFile = (await client.GET("/map.json")).data ?? null;
  return mapFile;
}
