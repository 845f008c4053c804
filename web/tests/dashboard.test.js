// The dashboard in Chromium, against the debug binary. `scripts/dashboard.sh test` sets up both.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { settled } from "./browser.js";
import { api, button, cells, click, count, inBrowser, open, panel, percent, point } from "./page.js";
import { serveAfter, site, tooltip, url, viewOf } from "./page.js";
import { stall } from "./site.js";

const MARKUP = "<img src=x onerror=document.title=1>{b}&amp;#";

serveAfter(() => {
  site.run("generate", "visits", "chats", "--rows", "4000", "--from", "2019-05", "--to", "2019-08");
  site.run("ingest", "visits", "chats");
  for (const subject of ["weblog", "mall", "ads"]) {
    site.run("generate", subject, subject, "--rows", "3000", "--from", "2019-07", "--to", "2019-07");
    site.run("ingest", subject, subject);
  }
  site.run("ingest", "stall", join(stall, "sales.csv"), "--schema", stall);
});

async function assertHeadline(page, scope) {
  const { totals } = await api(`query?cube=visits&${scope}`);
  const expected = [totals.visitors, totals.sessions, totals.ips, totals.consult_visitors].map(count);
  assert.ok(totals.visitors > 0, scope);
  assert.deepEqual(await page.locator(".headline .value").allTextContents(), [
    ...expected,
    percent(totals.consult_rate),
  ]);
}

inBrowser("the board shows the API's figures, and offers each table, CSV and URL", async (page) => {
  await open(page, "visits?period=2019-07");
  assert.equal(await page.locator(".panel").count(), 8);
  assert.equal(await page.locator(".panel canvas").count(), 6);
  assert.equal(await page.locator(".tiles button").count(), 34);
  await assertHeadline(page, "period=2019-07");
  const [june, july] = (await api("visits/total?from=2019-06&to=2019-07&grain=month")).data.map((row) => row.visitors);
  const change = `${july > june ? "↑" : "↓"} ${percent(Math.abs(july / june - 1))} from ${count(june)}`;
  assert.equal(await page.locator("[data-measure=visitors] .change").textContent(), change);

  const pages = (await api("visits/top-pages?period=2019-07")).data;
  assert.deepEqual(
    await cells(panel(page, "top-pages")),
    pages.map((row) => [row.from_url, count(row.visitors), count(row.sessions)]),
  );

  const [total, answer] = [panel(page, "total"), await api("visits/total?period=2019-07")];
  await click(button(total, "Table"));
  assert.deepEqual(
    await cells(total),
    answer.data.map((row) => [row.period, ...[row.visitors, row.sessions, row.ips].map(count)]),
  );
  assert.equal(await total.locator("tfoot td").nth(1).textContent(), count(july));

  await click(button(total, "Sessions"));
  assert.equal((await cells(total))[0][2], count(Math.max(...answer.data.map((row) => row.sessions))));

  const [download] = await Promise.all([page.waitForEvent("download"), button(total, "Download CSV").click()]);
  const csv = await fetch(`${url}/api/v1/visits/total?period=2019-07&order=-sessions&format=csv`);
  assert.deepEqual(readFileSync(await download.path()), Buffer.from(await csv.arrayBuffer()));
  await button(total, "API URL").click();
  const linked = await (await fetch(await page.locator("dialog textarea").inputValue())).json();
  assert.deepEqual(
    linked.data,
    answer.data.toSorted((a, b) => b.sessions - a.sessions),
  );
});

inBrowser("points drill down to the hour, by pointer and by keyboard", async (page) => {
  await open(page, "visits?period=2019");
  const total = panel(page, "total");
  // The third of four months.
  const july = await point(total, 0.64, 0.5);
  const { totals } = await api("visits/total?period=2019-07");
  assert.deepEqual(await tooltip(total, "2019-07"), [
    "2019-07",
    ...[totals.visitors, totals.sessions, totals.ips].map(count),
  ]);
  await click(total.locator(".canvas"), july);
  assert.equal(viewOf(page), "visits?period=2019-07");

  const press = async (...keys) => {
    for (const key of keys) await total.locator(".canvas").press(key);
    await settled(page);
  };
  await press("Home", "ArrowRight", "Enter");
  assert.equal(viewOf(page), "visits?period=2019-07-02");
  await assertHeadline(page, "period=2019-07-02");
  await press("End", "ArrowLeft", "ArrowLeft", "ArrowLeft");
  await tooltip(total, "2019-07-02 20:00");
  await press("Enter");
  assert.equal(viewOf(page), "visits?period=2019-07-02T20");
  await assertHeadline(page, "period=2019-07-02T20");

  await page.goBack();
  await settled(page);
  await assertHeadline(page, "period=2019-07-02");
});

inBrowser("a region or a slice filters every chart, and the URL keeps it", async (page) => {
  await open(page, "visits?period=2019-Q3");
  const { totals } = await api("visits/total?period=2019-Q3&province=广东");
  await click(button(page, `Guangdong: ${count(totals.visitors)}`));
  const cities = (await api("visits/area-heatmap?period=2019-Q3&province=广东&level=city")).data;
  assert.deepEqual(
    (await cells(panel(page, "area-heatmap"))).map((row) => row[1]),
    cities.map((row) => count(row.visitors)),
  );

  const [largest] = (await api("visits/channel-share?period=2019-Q3&province=广东")).data;
  const pie = panel(page, "channel-share");
  await click(pie.locator(".canvas"), await point(pie, 0.56, 0.2));
  const scope = `period=2019-Q3&province=广东&origin_channel=${largest.origin_channel}`;
  assert.equal(viewOf(page), `visits?${scope}`);

  await page.reload();
  await settled(page);
  await assertHeadline(page, scope);
  const sources = (await api(`visits/seo-share?${scope}`)).data;
  assert.deepEqual(
    (await cells(panel(page, "seo-share"))).map((row) => row[1]),
    sources.map((row) => count(row.visitors)),
  );
  await click(button(page, "Back to every province"));
  assert.equal(await page.locator(".tiles button").count(), 34);
});

inBrowser("the range picker, the filter box and the explorer", async (page) => {
  await open(page, "visits/explore");
  await page.getByTitle("Range", { exact: true }).click();
  await page.getByLabel("From").fill("2019-06-11");
  await page.getByLabel("To", { exact: true }).fill("2019-08-19");
  await click(button(page, "Apply"));
  await click(button(page, "Filter"));
  await page.getByLabel("Dimension").selectOption("province");
  await page.getByLabel("Condition").selectOption("not_in");
  await page.getByLabel("Search values").fill("江");
  await settled(page);
  await page.getByLabel("江苏").check();
  await click(button(page, "Apply"));
  await click(button(page, "Consult rate"));
  await click(button(page, "Channel"));

  const { data } = await api(
    "query?cube=visits&from=2019-06-11&to=2019-08-19&province.not_in=江苏&by=origin_channel&measures=visitors,consult_rate",
  );
  assert.deepEqual(
    await cells(page.locator(".rows")),
    data.map((row) => [row.origin_channel, count(row.visitors), percent(row.consult_rate)]),
  );
  await page.getByLabel("Time grain").selectOption("week");
  await page.locator("canvas").waitFor();
  assert.equal(await page.locator(".rows td button").first().textContent(), "2019-W24");
});

inBrowser("every report of the other built-in subjects is drawn", async (page) => {
  for (const subject of ["weblog", "mall", "ads"]) {
    const { reports } = (await api("meta")).subjects.find(({ name }) => name === subject);
    await open(page, subject);
    assert.equal(await page.locator(".panel:has(canvas, table, .funnel, .figures)").count(), reports.length, subject);
  }
});

// The figures are worked out from stall/sales.csv.
inBrowser("a user's own subject gets a board with its behaviour analyses", async (page) => {
  await open(page, "stall?period=2024-03");
  assert.deepEqual((await cells(panel(page, "kept")))[0], ["2024-03-01", "4", "25.0%", "50.0%*"]);
  assert.deepEqual(await panel(page, "steps").locator(".figure").allTextContents(), ["4 100.0%", "1 25.0%"]);
  await point(panel(page, "lost"), 0.5, 0.5);
  assert.deepEqual(await tooltip(panel(page, "lost"), "Churned"), ["2024-03-02", "3", "0"]);
  await point(panel(page, "routes"), 0.006, 0.3);
  assert.deepEqual(await tooltip(panel(page, "routes"), "Sessions"), [MARKUP, "5"]);
  assert.deepEqual(await cells(panel(page, "places")), [
    ["North", "3"],
    ["South", "1"],
  ]);
});

inBrowser("markup in the data stays text, under a policy that holds", async (page, problems) => {
  const response = await open(page, "stall?period=2024-03");
  assert.match(
    response.headers()["content-security-policy"],
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  assert.equal(await page.locator("h1").textContent(), "<i>Stall</i>");
  assert.deepEqual((await cells(panel(page, "plain")))[0], [MARKUP, "North", "3"]);
  await point(panel(page, "daily"), 0.5, 0.5);
  await tooltip(panel(page, "daily"), MARKUP);
  const slice = await point(panel(page, "items"), 0.56, 0.2);
  assert.deepEqual(await tooltip(panel(page, "items"), MARKUP), [MARKUP, "4", "66.7%"]);
  assert.equal(await page.locator("img").count(), 0);
  await click(panel(page, "items").locator(".canvas"), slice);
  assert.equal(await page.locator(".chip strong").textContent(), MARKUP);
  assert.deepEqual(await cells(panel(page, "items")), [[MARKUP, "4", "100.0%"]]);
  assert.equal(await page.title(), "<i>Stall</i> · Tallycube");

  // A breach would have been noticed: this one is.
  assert.deepEqual(problems, []);
  const refused = page.waitForEvent("console");
  await page.evaluate(() => document.body.setAttribute("style", "color: red"));
  await refused;
  assert.equal(problems.splice(0).length, 1);
});

inBrowser("a server with a key asks for it, and draws its own map", async (page) => {
  const guarded = await site.serve({ TALLYCUBE_API_KEY: "钥匙:7", TALLYCUBE_MAP_FILE: join(stall, "places.geojson") });
  assert.equal((await fetch(`${guarded}/map.json`)).status, 401);
  await page.goto(`${guarded}/#/stall?period=2024-03`);
  await page.getByLabel("API key").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("That key was refused").waitFor();
  await page.getByLabel("API key").fill("钥匙:7");
  await page.keyboard.press("Enter");
  await settled(page);
  await page.reload();
  await settled(page);

  const places = panel(page, "places");
  const north = await point(places, 0.5, 0.35);
  assert.deepEqual(await tooltip(places, "North"), ["North", "3"]);
  await click(places.locator(".canvas"), north);
  assert.equal(viewOf(page), "stall?period=2024-03&place=North");
  assert.equal(await page.locator(".headline .value").textContent(), "3");
  await button(page, "Forget the key").click();
  await page.getByLabel("API key").waitFor();

  await assert.rejects(site.serve({ TALLYCUBE_MAP_FILE: join(stall, "sales.csv") }), /map_file must name a GeoJSON/);
});

inBrowser(
  "a phone in Chinese and in the dark",
  async (page) => {
    await open(page, "visits");
    assert.equal(await page.locator("h1").textContent(), "访问与咨询");
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
    await assertHeadline(page, "last=30d");
    const total = panel(page, "total");
    await total.locator(".canvas").tap();
    const [day] = await tooltip(total, "访客数");
    assert.equal(viewOf(page), "visits");
    await total.locator(".canvas").tap();
    await page.waitForURL(`**/visits?period=${day}`);
    await button(page, "English").click();
    await page.getByRole("heading", { name: "Visits and consultations" }).waitFor();
  },
  { viewport: { width: 375, height: 740 }, locale: "zh-CN", colorScheme: "dark", hasTouch: true },
);

inBrowser("empty and failed answers say so, and a new ingest shows up", async (page) => {
  await open(page, "stall?period=2024-03&item=coffee");
  assert.match(await panel(page, "items").textContent(), /No data for this range/);
  await open(page, "stall?period=soon");
  assert.equal(
    await panel(page, "items").locator(".failure p").textContent(),
    (await api("stall/items?period=soon")).error.message,
  );

  await open(page, "stall?period=2024");
  assert.equal(await page.locator(".headline .value").textContent(), "4");
  writeFileSync(join(site.folder, "more.csv"), "sold_at,buyer,trip,item,place\n2024-04-01 09:00:00,eve,8,tea,South\n");
  site.run("ingest", "stall", "more.csv", "--schema", stall);
  // Coming back to the tab asks for news at once.
  await page.evaluate(() => setInterval(() => document.dispatchEvent(new Event("visibilitychange")), 300));
  await page.locator(".heading").getByText("Data up to 2024-04-01 09:00").waitFor();
  await settled(page);
  assert.equal(await page.locator(".headline .value").textContent(), "5");
});

inBrowser("a cube that Spark built is asked only what it can answer", async (page) => {
  const fixture = new URL("../../tests/data/formats/1-spark.gz", import.meta.url);
  writeFileSync(join(site.folder, "spark.duckdb"), gunzipSync(readFileSync(fixture)));
  const server = await site.serve({ TALLYCUBE_DB: "spark.duckdb" });
  const refused = [];
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));

  await open(page, "visits?period=2019&province=广东", server);
  assert.match(await panel(page, "channel-share").locator(".note").first().textContent(), /Not filtered by Province/);
  assert.equal(await panel(page, "consult-rate").getByText("Not filtered").count(), 0);
  await click(button(page, "Filter"));
  const dimensions = await page.getByLabel("Dimension").locator("option").allTextContents();
  assert.deepEqual(dimensions, ["Province", "City"]);
  await page.keyboard.press("Escape");

  await open(page, "visits/explore?period=2019&by=province", server);
  assert.deepEqual([await button(page, "City").isEnabled(), await button(page, "Channel").isEnabled()], [true, false]);
  assert.equal(await button(page, "New visitors").count(), 0);
  assert.deepEqual(refused, []);
});
