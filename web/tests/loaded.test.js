// What is unfinished looks unfinished, and what is unknown is not zero.
import assert from "node:assert/strict";
import { button, cells, click, headline, inBrowser, notes, open, panel, serveAfter, site } from "./page.js";
import { tooltip, viewOf } from "./page.js";
import { logLine, shop } from "./site.js";

const twoDigits = (number) => String(number).padStart(2, "0");

/** A page view each hour. Each day brings two new visitors, at 00:00 and 12:00, who come back on the next. */
function steadyDay(month, day, hours = 24) {
  const visitors = { 0: 10 + day, 1: 9 + day, 12: 110 + day, 13: 109 + day };
  return Array.from({ length: hours }, (_, hour) =>
    logLine(visitors[hour] ?? 1, `2024-${month}-${twoDigits(day)} ${twoDigits(hour)}:00`, "/"),
  );
}

serveAfter(() => {
  // Nothing is loaded from 21 to 31 May, or after 05:00 on 10 June.
  site.write("old.log", [...steadyDay("05", 19), ...steadyDay("05", 20)]);
  const whole = [1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((day) => steadyDay("06", day));
  site.write("access.log", [...whole, ...steadyDay("06", 10, 6)]);
  site.run("ingest", "weblog", "old.log", "access.log", "--timezone", "Asia/Shanghai");
  site.write("sales.csv", [
    "sold_on,item,province,units,revenue",
    "2024-01-15,tea,北京,7,1",
    "2024-01-16,tea,北京,9,1",
  ]);
  site.run("ingest", "shop", "sales.csv", "--schema", shop);
});

/** How often a chart's blue begins anew from left to right, below its legend. A solid line has one stroke. */
function blueStrokes(within) {
  return within.locator("canvas").evaluate((canvas) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 30, canvas.width, canvas.height - 30);
    const columns = new Set();
    for (let at = 0; at < data.length; at += 4) {
      if (data[at] < 90 && data[at + 1] < 140 && data[at + 2] > 220 && data[at + 3] > 100)
        columns.add((at / 4) % width);
    }
    return [...columns].filter((x) => !columns.has(x - 1)).length;
  });
}

inBrowser("an unfinished day is compared with the same hours of the day before", async (page) => {
  await open(page, "weblog?period=2024-06-10");
  assert.deepEqual(await headline(page, "pageviews"), ["6", "= 0.0% from 6"]);
  assert.equal(
    await notes(page.locator(".headline")),
    "So far: data up to 2024-06-10 05:00 · Change against 2024-06-09, up to 05:00",
  );
  assert.equal(await notes(panel(page, "top-pages")), "So far: data up to 2024-06-10 05:00");
  assert.match(await page.locator(".heading p").textContent(), /^Data up to 2024-06-10 05:00 · /);
  await click(button(page, "中文"));
  assert.equal(
    await notes(page.locator(".headline")),
    "未完结：数据截至 2024-06-10 05:00 · 环比 2024-06-09（截至 05:00）",
  );
});

inBrowser("an unfinished period is dashed in charts, and marked in tooltips and tables", async (page) => {
  const [traffic, lines, columns] = ["traffic", "new-and-returning", "requests"].map((name) => panel(page, name));
  await open(page, "weblog?from=2024-06-06&to=2024-06-09");
  assert.deepEqual([await blueStrokes(lines), await blueStrokes(columns), await notes(traffic)], [1, 4, ""]);

  await open(page, "weblog?from=2024-06-07&to=2024-06-10");
  assert.ok((await blueStrokes(lines)) > 5);
  assert.ok((await blueStrokes(columns)) > 4);
  assert.equal(await notes(traffic), "Dashed, as not whole: 2024-06-10 (so far)");
  await traffic.locator(".canvas").press("End");
  assert.deepEqual((await tooltip(traffic, "06-10")).slice(0, 2), ["2024-06-10 (so far)", "6"]);
  await click(button(traffic, "Table"));
  assert.deepEqual(
    (await cells(traffic)).slice(2).map((row) => row.slice(0, 2)),
    [
      ["2024-06-09", "24"],
      ["2024-06-10so far", "6"],
    ],
  );
});

inBrowser("a period that a gap or the range cuts short is marked too", async (page) => {
  await open(page, "weblog?from=2024-05-19&to=2024-06-05&grain=week");
  assert.equal(
    await notes(panel(page, "traffic")),
    "Dashed, as not whole: 2024-W23 (cut by the range), 2024-W22 (loaded in part), 2024-W21 (loaded in part), …",
  );
});

inBrowser("what is not loaded is shown as unknown, and never as zero or a drop", async (page) => {
  await open(page, "weblog?period=2024-06-01");
  assert.deepEqual(await headline(page, "pageviews"), ["24"]);
  assert.match(await notes(page.locator(".headline")), /^No change is shown/);

  for (const period of ["2024-05-25", "2024-06-10T06", "2023"]) {
    await open(page, `weblog?period=${period}`);
    const shown = new Set(await page.locator(".outcome").allTextContents());
    assert.deepEqual([...shown], ["Nothing of this range is loadedThe data runs from 2024-05-19 to 2024-06-10 05:00."]);
  }
});

inBrowser("retention's unfinished buckets stand apart from the finished ones", async (page) => {
  await open(page, "weblog?from=2024-06-08&to=2024-06-10");
  const retention = panel(page, "retention");
  assert.deepEqual(
    (await cells(retention)).map((row) => row.slice(0, 5)),
    [
      ["2024-06-08", "2", "100.0%", "0.0%*", ""],
      ["2024-06-09", "2", "50.0%*", "", ""],
      ["2024-06-10so far", "1", "", "", ""],
    ],
  );
  assert.deepEqual(await retention.locator(".heat").allTextContents(), ["100.0%"]);
  assert.equal(await retention.locator(".unfinished").last().getAttribute("title"), "1 / 2 (so far)");
  assert.match(await notes(retention), /^\* So far/);
});

inBrowser(
  "today and yesterday go by the subject's clock, and turn at its midnight",
  async (page) => {
    await page.clock.setFixedTime("2024-06-10T05:30:00+08:00");
    await open(page, "weblog");
    const range = page.getByTitle("Range", { exact: true });
    const choose = async (name) => {
      await range.click();
      await click(button(page.locator("dialog"), name));
      return [viewOf(page), await range.textContent(), (await headline(page, "pageviews"))[0]];
    };
    assert.deepEqual(await choose("Yesterday"), ["weblog?period=yesterday", "Yesterday2024-06-09", "24"]);
    await click(button(page, "Earlier"));
    assert.equal(viewOf(page), "weblog?period=2024-06-08");
    assert.deepEqual(await choose("Today"), ["weblog?period=today", "Today2024-06-10", "6"]);

    await page.clock.setFixedTime("2024-06-11T00:00:30+08:00");
    await page.locator(".headline").getByText("Nothing of this range is loaded").waitFor();
    await button(page, "中文").click();
    await page.getByRole("button", { name: "今天 2024-06-11" }).waitFor();
  },
  { timezoneId: "America/Los_Angeles" },
);

inBrowser("the last hours end with the newest loaded one", async (page) => {
  await open(page, "weblog?last=3h");
  assert.equal((await headline(page, "pageviews"))[0], "3");
  assert.match(await page.getByTitle("Range", { exact: true }).textContent(), /2024-06-10 03:00 – 2024-06-10 05:00/);
});

inBrowser("a cube whose times are dates offers no hours, and is asked for none", async (page) => {
  const refused = [];
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  const offersHours = async () => (await page.getByLabel("Time grain").textContent()).includes("Hour");
  await open(page, "weblog?period=2024-06-09");
  assert.ok(await offersHours());

  for (const view of [
    "shop/explore?period=2024-01-16",
    "shop?period=2024-01-16&grain=hour",
    "shop?period=2024-01-16",
  ]) {
    await open(page, view);
    assert.ok(!(await offersHours()), view);
  }
  await click(button(panel(page, "daily"), "Table"));
  assert.deepEqual(await cells(panel(page, "daily")), [["2024-01-16", "9"]]);
  await open(page, "shop?period=2024-01-16T00");
  assert.match(await panel(page, "daily").textContent(), /This data has dates and no hours/);
  assert.deepEqual(refused, []);
});
