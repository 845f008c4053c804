// Each figure on the page is what its label says. The expected ones are worked out from the rows made here.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { settled } from "./browser.js";
import { api, button, cells, click, headline, inBrowser, notes, open, panel, serveAfter, site } from "./page.js";
import { logLine, shop, stall } from "./site.js";

const [BAIDU, GOOGLE] = ["https://www.baidu.com/", "https://www.google.com/"];
const TO_CHECKOUT = ["/", "/products", "/cart", "/checkout"];

/** Only its first page has the referrer. */
function visit(visitor, day, referrer, paths) {
  return paths.map((path, at) => logLine(visitor, `${day} 10:0${at}`, path, at === 0 ? referrer : "-"));
}

function weblog() {
  // Of the eight whom Baidu brings, four see the products, two the cart and one the checkout.
  const lines = [4, 3, 2, 2, 1, 1, 1, 1].flatMap((pages, at) =>
    visit(1 + at, "2024-03-01", BAIDU, TO_CHECKOUT.slice(0, pages)),
  );
  for (const visitor of [11, 12, 13]) lines.push(...visit(visitor, "2024-03-01", GOOGLE, TO_CHECKOUT));
  // Three of the eight come back, one of them through Baidu. So does one of Google's.
  for (const [visitor, referrer] of Object.entries({ 1: BAIDU, 2: "-", 3: GOOGLE, 11: BAIDU })) {
    lines.push(...visit(visitor, "2024-03-02", referrer, ["/"]));
  }
  // Forty visits, no two of which share a page.
  for (let visitor = 101; visitor <= 140; visitor++) {
    lines.push(...visit(visitor, "2024-03-03", "-", [`/from/${visitor}`, `/to/${visitor}`]));
  }
  return lines;
}

function sales() {
  const items = Array.from({ length: 1200 }, (_, at) => `2024-01-15,item ${at},北京,1,${at + 1}.00`);
  return [
    "sold_on,item,province,units,revenue",
    ...items,
    "2024-01-31,fee,北京,0,-221520.50",
    "2024-02-01,tea,广东,1168,5.00",
    "2024-02-02,tea,江苏,12345678,5.00",
    "2024-02-29,tea,海南,1,5.00",
  ];
}

serveAfter(() => {
  site.write("access.log", weblog());
  site.run(
    "ingest",
    "weblog",
    "access.log",
    "--timezone",
    "Asia/Shanghai",
    "--from",
    "2024-03-01",
    "--to",
    "2024-03-03",
  );
  site.write("sales.csv", sales());
  site.run("ingest", "shop", "sales.csv", "--schema", shop);
  site.run("ingest", "stall", join(stall, "sales.csv"), "--schema", stall);
});

async function download(within) {
  const [file] = await Promise.all([within.page().waitForEvent("download"), button(within, "Download CSV").click()]);
  return file;
}

const linesOf = async (file) =>
  readFileSync(await file.path(), "utf8")
    .trim()
    .split(/\r?\n/);
const counts = (funnel) => funnel.locator(".figure b").allTextContents();

inBrowser("a heading sorts all the rows, and not only those on the page", async (page) => {
  await open(page, "shop/explore?period=2024-01&measures=revenue&by=item");
  const table = page.locator(".rows");
  await click(button(table, "revenue"));
  assert.deepEqual((await cells(table))[0], ["item 1199", "1,200.00"]);
  await click(table.getByRole("button", { name: "revenue" }));
  assert.deepEqual((await cells(table)).slice(0, 2), [
    ["fee", "-221,520.50"],
    ["item 0", "1.00"],
  ]);
  assert.match(await page.locator(".pager").textContent(), /1,000 of 1,201, picked in this order/);
  const lines = await linesOf(await download(panel(page, "shop")));
  assert.deepEqual([lines.length, lines[1]], [1202, "fee,-221520.5"]);

  // The order goes with its column.
  await click(button(page.locator(".choices"), "units"));
  await click(button(page.locator(".choices"), "revenue"));
  assert.deepEqual((await cells(table))[0], ["item 0", "1"]);
});

inBrowser("a clicked referrer picks who enters the funnel and the paths", async (page) => {
  await open(page, "weblog?period=2024-03-01");
  const [funnel, paths] = [panel(page, "funnel"), panel(page, "paths")];
  assert.deepEqual(await counts(funnel), ["11", "7", "5", "4"]);
  await click(button(panel(page, "top-referrers"), "www.baidu.com"));
  assert.deepEqual(await counts(funnel), ["8", "4", "2", "1"]);
  assert.match(await notes(funnel), /The filters pick who enters/);
  await click(button(paths, "Table"));
  assert.deepEqual(await cells(paths), [
    ["1", "/", "/products", "4"],
    ["1", "/", "Exit", "4"],
    ["2", "/products", "/cart", "2"],
    ["2", "/products", "Exit", "2"],
    ["3", "/cart", "/checkout", "1"],
    ["3", "/cart", "Exit", "1"],
    ["4", "/checkout", "Exit", "1"],
  ]);

  await open(page, "weblog?period=2024-03-01&referrer_host.not_in=www.baidu.com&referrer_host.not_in=(not set)");
  assert.deepEqual(await counts(funnel), ["3", "3", "3", "3"]);
});

inBrowser("retention under a filter is of those who first came by it", async (page) => {
  await open(page, "weblog?from=2024-03-01&to=2024-03-03&referrer_host=www.baidu.com");
  const [first, second] = await cells(panel(page, "retention"));
  assert.deepEqual(first.slice(0, 3), ["2024-03-01", "8", "37.5%"]);
  assert.deepEqual(second.slice(0, 2), ["2024-03-02", "0"]);
});

inBrowser("a filter narrows a report's own entry, and never replaces it", async (page) => {
  const north = panel(page, "north");
  // Dan bought the same in the south.
  await open(page, "stall?period=2024-03&item.contains=img");
  assert.deepEqual(await counts(north), ["3", "0"]);
  await open(page, "stall?period=2024-03&place=South");
  assert.deepEqual(await counts(north), ["3", "2"]);
  assert.match(await notes(north), /Not filtered by place.*Each step is counted on its own/);
  assert.equal(await north.locator(".step").first().textContent(), "item is not tea");
});

inBrowser("paths account for every visit", async (page) => {
  await open(page, "weblog?period=2024-03-03");
  const paths = panel(page, "paths");
  assert.equal(await notes(paths), "All sessions: 40");
  await click(button(paths, "Table"));
  const first = (await cells(paths)).filter(([step]) => step === "1");
  assert.deepEqual([first.length, first[0]], [9, ["1", "Other", "Other", "32"]]);

  // This report's own limit would leave sessions out.
  await open(page, "stall?period=2024-03");
  assert.match(await notes(panel(page, "routes")), /All sessions: 7$/);
});

inBrowser("a figure that looks exact is exact", async (page) => {
  await open(page, "shop?period=2024-02");
  const tiles = () => page.locator(".tiles button:enabled b").allTextContents();
  assert.deepEqual((await tiles()).sort(), ["1", "1,168", "≈12.3M"]);
  await click(button(page, "中文"));
  assert.deepEqual((await tiles()).sort(), ["1", "1,168", "≈1230万"]);
  await click(button(panel(page, "regions"), "表格"));
  assert.deepEqual(await cells(panel(page, "regions")), [
    ["江苏", "12,345,678", ">99.9%"],
    ["广东", "1,168", "<0.1%"],
    ["海南", "1", "<0.1%"],
  ]);
});

inBrowser("the time since the last update keeps running", async (page) => {
  const { ingested_at } = (await api("meta")).subjects.find(({ name }) => name === "shop");
  await page.clock.setFixedTime(Date.parse(ingested_at) + 49_500);
  await open(page, "shop");
  assert.equal(await page.locator("time").textContent(), "updated 49 seconds ago");
  await page.clock.setFixedTime(Date.parse(ingested_at) + 330_000);
  await page.getByText("updated 5 minutes ago").waitFor();
});

inBrowser("while answers hang, the old figures go, and a download is of the range named", async (page) => {
  await open(page, "shop?period=2024-01");
  assert.equal((await headline(page, "units"))[0], "1,200");
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(
    (asked) => asked.searchParams.has("period") && !asked.searchParams.has("format"),
    (route) => released.then(() => route.continue()),
  );
  await button(page, "Later").click();
  await page.waitForFunction(() => {
    const seen = (selector) =>
      [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility({ opacityProperty: true }));
    return seen(".figures, .tiles, canvas, .outcome .note").length === 0 && seen(".skeleton").length === 3;
  });
  assert.equal(await page.locator(".headline").getByRole("status").textContent(), "Loading…");

  const file = await download(panel(page, "regions"));
  assert.equal(file.suggestedFilename(), "regions_2024-02-01_2024-02-29.csv");
  assert.match((await linesOf(file))[1], /^江苏,12345678,/);
  release();
  await settled(page);
  assert.equal((await headline(page, "units"))[0], "12,346,847");
});

inBrowser("a funnel says what its steps are, and its window", async (page) => {
  await open(page, "weblog?period=2024-03-01");
  const funnel = panel(page, "funnel");
  const steps = async () => (await funnel.locator(".step").allTextContents()).slice(0, 2);
  assert.deepEqual(await steps(), ["any page", "Path starts with /products"]);
  assert.equal(await notes(funnel), "Steps in order, within 1 day of the first");
  await click(button(page, "中文"));
  assert.deepEqual(await steps(), ["任意页面", "路径 开头是 /products"]);
  assert.equal(await notes(funnel), "按顺序完成，窗口期 1天");
  assert.equal((await api("weblog/funnel")).data[0].name, "any page");
});
