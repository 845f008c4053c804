//! What a User-Agent header says about the client: what woothee makes of it, and the names that woothee lacks.

use std::sync::LazyLock;

use regex::Regex;
use woothee::parser::{Parser, WootheeResult};
use woothee::woothee::VALUE_UNKNOWN;

/// Crawlers that otherwise pass for a browser, by their own name or by the address of their maker.
static BOT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i-u)([a-z0-9._-]*(?:bot|spider|crawler|headless[a-z]*|health[_-]?check(?:er)?))(?:[/;-]|$)|\+https?://";
    Regex::new(pattern).expect("a valid pattern")
});

/// Health checks, monitors and crawlers that [`BOT`] misses or misnames. Each is called by the name that it sends.
const ROBOTS: [&str; 18] = [
    "kube-probe",
    "ELB-HealthChecker",
    "Amazon-Route53-Health-Check-Service",
    "GoogleHC",
    "GoogleStackdriverMonitoring",
    "SLBHealthCheck",
    "clb-healthcheck",
    "Edge Health Probe",
    "Consul Health Check",
    "Envoy/HC",
    "Prometheus",
    "Blackbox Exporter",
    "Blackbox-Exporter",
    "Uptime-Kuma",
    "Zabbix",
    "check_http",
    "internal dummy connection",
    "Sogou web spider",
];
/// How the headers of HTTP libraries start.
const LIBRARIES: [&str; 9] = [
    "Go-http-client",
    "python-requests",
    "python-httpx",
    "Python/",
    "axios/",
    "node-fetch",
    "undici",
    "GuzzleHttp",
    "PostmanRuntime",
];
/// Apps and browsers that also name Chrome or Safari. One that names another in this list stands before it.
const BROWSERS: &[(&str, &str)] = &[
    ("wxwork/", "WeCom"),
    ("MicroMessenger", "WeChat"),
    ("DingTalk", "DingTalk"),
    ("AlipayClient", "Alipay"),
    ("__weibo__", "Weibo"),
    ("aweme", "Douyin"),
    ("NewsArticle/", "Toutiao"),
    ("Kwai/", "Kuaishou"),
    ("BiliApp", "Bilibili"),
    ("ZhihuHybrid", "Zhihu"),
    ("Lark/", "Feishu"),
    ("AliApp(TB/", "Taobao"),
    ("jdapp;", "JD"),
    ("baiduboxapp", "Baidu App"),
    (" QQ/", "QQ"),
    ("QQBrowser/", "QQ Browser"),
    ("Quark/", "Quark"),
    ("UCBrowser/", "UC Browser"),
    ("QIHU 360", "360 Browser"),
    ("360SE", "360 Browser"),
    ("360EE", "360 Browser"),
    ("QihooBrowser", "360 Browser"),
    ("MetaSr", "Sogou Browser"),
    ("SogouMobileBrowser", "Sogou Browser"),
    ("2345Explorer", "2345 Browser"),
    ("LBBROWSER", "Liebao Browser"),
    ("HuaweiBrowser/", "Huawei Browser"),
    ("MiuiBrowser/", "Mi Browser"),
    ("VivoBrowser/", "Vivo Browser"),
    ("HeyTapBrowser/", "HeyTap Browser"),
];

/// What is not known is empty.
#[derive(Default)]
pub struct Agent {
    pub browser: String,
    pub os: String,
    pub device: &'static str,
}

impl Agent {
    pub fn parse(header: &str) -> Agent {
        if header.is_empty() {
            return Agent::default();
        }
        let parsed = Parser::new().parse(header).unwrap_or_default();
        let known = |name: &str| if name == VALUE_UNKNOWN { String::new() } else { name.to_owned() };
        let os = match parsed.os {
            _ if header.contains("HarmonyOS") || header.contains("OpenHarmony") => "HarmonyOS",
            "iPhone" | "iPad" | "iPod" => "iOS",
            "Mac OSX" => "macOS",
            "Windows UNKNOWN Ver" => "Windows",
            os => os,
        };
        if let Some(name) = bot_name(header, &parsed) {
            return Agent { browser: known(name), os: known(os), device: "bot" };
        }
        let device = match (parsed.category, parsed.os, os) {
            (_, _, "HarmonyOS") if header.contains("(PC;") => "desktop",
            (_, _, "HarmonyOS") if header.contains("(Tablet;") => "tablet",
            (_, _, "HarmonyOS") if header.contains("(Phone;") || header.contains("Mobi") => "mobile",
            ("pc", ..) => "desktop",
            (_, "iPad", _) => "tablet",
            (_, "Android", _) if header.starts_with("Mozilla") && !header.contains("Mobi") => "tablet",
            ("smartphone" | "mobilephone", ..) => "mobile",
            _ => "other",
        };
        let browser = BROWSERS.iter().find(|(mark, _)| header.contains(mark)).map_or(parsed.name, |(_, name)| name);
        Agent { browser: known(browser), os: known(os), device }
    }
}

/// `None` for a person's browser.
fn bot_name<'a>(header: &'a str, parsed: &WootheeResult<'a>) -> Option<&'a str> {
    if let Some(name) = ROBOTS.into_iter().find(|name| header.contains(name)) {
        return Some(name);
    }
    if parsed.category == "crawler" && parsed.name != "misc crawler" {
        return Some(parsed.name);
    }
    if let Some(bot) = BOT.captures(header) {
        return Some(bot.get(1).map_or(parsed.name, |name| name.as_str()));
    }
    if LIBRARIES.iter().any(|start| header.starts_with(start)) {
        return Some("HTTP Library");
    }
    matches!(parsed.category, "crawler" | "misc").then_some(parsed.name)
}
