// The mall board, against figures counted here from the sample's own files.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inBrowser, open, panel, serveAfter, site } from "./page.js";

serveAfter(() => {
  site.run("generate", "mall", "mall", "--rows", "3000", "--from", "2019-07-01", "--to", "2019-07-28");
  site.run("ingest", "mall", "mall");
});

/** The sample's files quote nothing. */
function rowsOf(table) {
  const text = readFileSync(join(site.folder, "mall", `${table}.csv`), "utf8");
  const [names, ...lines] = text
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return lines.map((fields) => Object.fromEntries(names.map((name, at) => [name, fields[at]])));
}

const isInLastWeek = (time) => time >= "2019-07-22" && time < "2019-07-29";

async function total(within, heading) {
  const column = (await within.locator("thead th").allTextContents()).indexOf(heading);
  return (await within.locator("tfoot td").allTextContents())[column];
}

inBrowser("the last 7 days show the use of coupons and promotions that started before them", async (page) => {
  assert.ok(![...rowsOf("coupon_info"), ...rowsOf("activity_info")].some((row) => isInLastWeek(row.start_time)));
  const used = rowsOf("coupon_use").filter((row) => isInLastWeek(row.using_time)).length;
  const promoted = new Set(rowsOf("order_detail_activity").map((row) => row.order_detail_id));
  const lines = rowsOf("order_detail").filter((line) => promoted.has(line.id) && isInLastWeek(line.create_time));
  const orders = new Set(lines.map((line) => line.order_id)).size;
  assert.ok(used > 0 && orders > 0);

  await open(page, "mall?last=7d");
  assert.match(await page.getByTitle("Range", { exact: true }).textContent(), /2019-07-22 – 2019-07-28/);
  assert.equal(await total(panel(page, "coupon-use"), "Used"), String(used));
  assert.equal(await total(panel(page, "activity-use"), "Orders"), String(orders));
});
