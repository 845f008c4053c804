// What the tests of the dashboard share. They run in Chromium, against the debug binary.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launch, settled } from "./browser.js";
import { Site } from "./site.js";

/** The warehouse of the test file that is running. */
export const site = new Site();
export let url;
let browser;

/** Before the file's tests, fills the warehouse and serves it. */
export function serveAfter(ingest) {
  before(async () => {
    ingest();
    [browser, url] = await Promise.all([launch(), site.serve()]);
  });
  after(async () => {
    await browser?.close();
    site.close();
  });
}

/** A test that also fails on a script error, a breach of the page's policy, or a request to another origin. */
export function inBrowser(name, body, options = {}) {
  test(name, { timeout: 120_000 }, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 }, locale: "en-US", ...options });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && problems.push(line.text()));
    page.on(
      "request",
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || problems.push(request.url()),
    );
    try {
      await body(page, problems);
    } finally {
      await page.close();
      assert.deepEqual(problems, []);
    }
  });
}

export async function open(page, view, server = url) {
  const response = await page.goto(`${server}/#/${view}`);
  await settled(page);
  return response;
}

export const api = async (route) => (await fetch(`${url}/api/v1/${route}`)).json();

export async function click(locator, options) {
  await locator.click(options);
  await settled(locator.page());
}

export const panel = (page, report) => page.locator(`[data-report="${report}"]`);
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const viewOf = (page) => decodeURIComponent(new URL(page.url()).hash.slice(2));
export const count = (value) => value.toLocaleString("en");
export const percent = (value) => `${(value * 100).toFixed(1)}%`;
export const cells = (within) =>
  within.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export async function tooltip(within, text) {
  const shown = within.locator(".tooltip", { hasText: text });
  await shown.waitFor();
  return shown.locator("strong, b").allTextContents();
}

/** Moves the pointer to a share of a chart's width and height. */
export async function point(within, x, y) {
  const canvas = within.locator(".canvas");
  const { width, height } = await canvas.boundingBox();
  const position = { x: width * x, y: height * y };
  await canvas.hover({ position });
  return { position };
}

export const headline = (page, measure) => page.locator(`.headline [data-measure=${measure}] dd`).allTextContents();
export const notes = async (within) => (await within.locator(".note").allTextContents()).join(" | ");
