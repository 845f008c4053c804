// A warehouse in a temporary folder, and servers on it.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DateTime } from "luxon";

const root = fileURLToPath(new URL("../..", import.meta.url));
const binary = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/tallycube");
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TALLYCUBE_")));

export const stall = join(root, "web/tests/stall");
export const shop = join(root, "web/tests/shop");

/** A line of an access log. `time` is such as `2024-06-10 05:00`, in China. */
export function logLine(visitor, time, path, referrer = "-") {
  const stamp = DateTime.fromSQL(time, { zone: "UTC+8" }).toFormat("dd/MMM/yyyy:HH:mm:ss ZZZ", { locale: "en-US" });
  const agent = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
  return `203.0.113.${visitor} - - [${stamp}] "GET ${path} HTTP/1.1" 200 10 "${referrer}" "${agent}"`;
}

export class Site {
  folder = mkdtempSync(join(tmpdir(), "tallycube-dashboard-"));
  #servers = [];

  write(name, lines) {
    writeFileSync(join(this.folder, name), `${lines.join("\n")}\n`);
  }

  run(...args) {
    execFileSync(binary, args, { cwd: this.folder, env, stdio: "pipe" });
  }

  /** Resolves to the server's URL. */
  serve(settings = {}) {
    const server = spawn(binary, ["serve", "--listen", "127.0.0.1:0"], {
      cwd: this.folder,
      env: { ...env, ...settings },
    });
    this.#servers.push(server);
    let log = "";
    return new Promise((started, failed) => {
      server.on("close", () => failed(new Error(log)));
      server.stderr.on("data", (text) => {
        log += text;
        const url = /listening on (http:\S+)\n/.exec(log)?.[1];
        if (url) started(url);
      });
    });
  }

  close() {
    this.#servers.forEach((server) => server.kill("SIGKILL"));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
