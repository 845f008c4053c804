"""Each report of `mall` and `ads` as one would write it in DuckDB's SQL on the detail rows.

`{first}` is the range's first day, and `{end}` the day after its last.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    name: str
    keys: tuple[str, ...]
    """The columns that tell its rows apart. The query's other columns are compared."""
    sql: str


@dataclass(frozen=True)
class Subject:
    name: str
    tables: dict[str, str]
    """Each detail table, with the columns that the queries read."""
    reports: list[Report]


def _within(time: str) -> str:
    return f"{time} >= DATE '{{first}}' AND {time} < DATE '{{end}}'"


def _grouped(name: str, table: str, time: str, keys: str, measures: str, rest: str = "") -> Report:
    columns = (f"{time}::DATE AS period" if key == "period" else key for key in keys.split())
    sql = f"SELECT {', '.join([*columns, measures])} FROM {table} WHERE {_within(time)} GROUP BY ALL {rest}"
    return Report(name, tuple(keys.split()), sql)


def _active_days(entity: str) -> str:
    return f"SELECT DISTINCT {entity} AS id, ts::DATE AS day FROM mall_app_dwd WHERE {entity} IS NOT NULL"


def _is_whole(day: str) -> str:
    """A log's last day is unfinished, and Tallycube withholds what needs all of it."""
    return f"{day} < (SELECT (max(ts) + INTERVAL 1 SECOND)::DATE FROM mall_app_dwd)"


def _lifecycle(name: str, entity: str) -> Report:
    sql = f"""
        WITH active AS (
            SELECT day, lag(day) OVER own AS before, lead(day) OVER own AS after FROM ({_active_days(entity)})
            WINDOW own AS (PARTITION BY id ORDER BY day))
        SELECT period, if({_is_whole("period")}, sum(churned), NULL) AS churned, sum(came_back) AS came_back FROM (
            SELECT day + 7 AS period, 1 AS churned, 0 AS came_back FROM active WHERE after IS NULL OR after > day + 7
            UNION ALL SELECT day, 0, 1 FROM active WHERE day > before + 7)
        WHERE {_within("period")} GROUP BY period"""
    return Report(name, ("period",), sql)


def _retention(name: str, entity: str) -> Report:
    sql = f"""
        WITH cohort AS (
            SELECT {entity} AS id, min(ts)::DATE AS period FROM mall_app_dwd WHERE {entity} IS NOT NULL
            GROUP BY ALL HAVING {_within("period")}),
        back AS (
            SELECT period, day - period AS later, count(*) AS retained
            FROM cohort JOIN ({_active_days(entity)} AND ts >= DATE '{{first}}') USING (id)
            WHERE day - period BETWEEN 1 AND 7 GROUP BY ALL)
        SELECT period, later AS "offset", entities,
               if({_is_whole("period + later::INTEGER")}, coalesce(retained, 0), NULL) AS retained
        FROM (SELECT period, count(*) AS entities FROM cohort GROUP BY ALL) CROSS JOIN range(1, 8) AS offsets (later)
        LEFT JOIN back USING (period, later)"""
    return Report(name, ("period", "offset"), sql)


_FIRST_SEEN = "mall_app_dwd JOIN (SELECT mid, min(ts) AS first_seen FROM mall_app_dwd GROUP BY mid) USING (mid)"
_VISIT_STATS = f"""
    SELECT channel, first_seen >= DATE '{{first}}' AS is_new, count(DISTINCT mid) AS devices,
           countif(session_pages > 0) AS sessions, sum(session_pages) AS pages, sum(session_seconds) AS duration,
           pages / nullif(sessions, 0) AS pages_per_session, duration / nullif(sessions, 0) AS duration_per_session,
           countif(session_pages = 1) AS bounces, bounces / nullif(sessions, 0) AS bounce_rate
    FROM {_FIRST_SEEN} WHERE {_within("ts")} GROUP BY channel, is_new"""
_ACTIVE_DEVICES = f"""
    SELECT period, devices, coalesce(new_devices, 0) AS new_devices
    FROM (SELECT ts::DATE AS period, count(DISTINCT mid) AS devices FROM mall_app_dwd WHERE {_within("ts")} GROUP BY 1)
    LEFT JOIN (SELECT period, count(*) AS new_devices
               FROM (SELECT min(ts)::DATE AS period FROM mall_app_dwd GROUP BY mid) GROUP BY 1) USING (period)"""
_PATHS = f"""
    SELECT step, source, target, count(*) AS sessions FROM (
        SELECT row_number() OVER own AS step, page_id AS source, lead(page_id) OVER own AS target FROM mall_app_dwd
        WHERE session_id IS NOT NULL AND {_within("ts")} WINDOW own AS (PARTITION BY session_id ORDER BY page_number))
    WHERE step <= 5 GROUP BY ALL"""
_FUNNEL = f"""
    SELECT action AS name, count(DISTINCT if(action IN ('home', 'good_detail'), mid, uid)) AS entities
    FROM mall_user_dwd WHERE action NOT IN ('app', 'register') AND {_within("acted_at")} GROUP BY ALL"""
_USER_STATS = f"""
    SELECT countif(action = 'register') AS new_users, count(DISTINCT buyer) AS buyers, sum(amount) AS order_amount,
           count(DISTINCT uid) FILTER (action IN ('home', 'good_detail', 'app', 'order')) - buyers
               AS active_without_order,
           (SELECT count(*) FROM (SELECT min(acted_at) AS since FROM mall_user_dwd WHERE buyer IS NOT NULL
                                  GROUP BY buyer) WHERE {_within("since")}) AS first_time_buyers
    FROM mall_user_dwd WHERE {_within("acted_at")}"""
_REPEAT_PURCHASE = f"""
    SELECT brand, count(*) AS buyers, countif(orders > 1) AS repeat_buyers, repeat_buyers / buyers AS repeat_rate
    FROM (SELECT tm_name AS brand, user_id, count(DISTINCT order_id) AS orders FROM mall_order_line_dwd
          WHERE user_id IS NOT NULL AND {_within("create_time")} GROUP BY ALL)
    GROUP BY brand"""
_ORDERS = "count(*) AS orders, sum(amount) AS amount, count(DISTINCT user_id) AS buyers"
_PRODUCTS = "count(DISTINCT order_id) AS orders, sum(amount) AS amount"
_AMOUNTS = ", ".join(f"coalesce(sum({it}), 0) AS {it}" for it in ("original_amount", "final_amount", "discount"))
_OFFER = f"{_AMOUNTS}, sum(discount) / nullif(sum(original_amount), 0) AS discount_rate"
_COUPONS = ", ".join(f"count(*) FILTER (is_{it}) AS {it}" for it in ("taken", "used", "expired")) + f", {_OFFER}"
_ACTIVITIES = f"count(DISTINCT order_id) AS orders, {_OFFER}"

MALL = Subject(
    "mall",
    {
        "mall_app_dwd": "ts, mid, uid, channel, page_id, page_number, session_id, session_pages, session_seconds",
        "mall_user_dwd": "*",
        "mall_order_dwd": "*",
        "mall_order_line_dwd": "*",
        "mall_coupon_dwd": "*",
        "mall_activity_dwd": "*",
    },
    [
        _grouped("orders", "mall_order_dwd", "create_time", "period", _ORDERS),
        _grouped("orders-by-province", "mall_order_dwd", "create_time", "province iso_code", _ORDERS),
        Report("active-devices", ("period",), _ACTIVE_DEVICES),
        Report("visit-stats", ("channel", "is_new"), _VISIT_STATS),
        Report("page-paths", ("step", "source", "target"), _PATHS),
        Report("shopping-funnel", ("name",), _FUNNEL),
        Report("user-stats", (), _USER_STATS),
        _lifecycle("user-change", "uid"),
        _lifecycle("device-change", "mid"),
        _retention("retention", "uid"),
        _retention("device-retention", "mid"),
        _grouped("products", "mall_order_line_dwd", "create_time", "spu tm_name category3_name", _PRODUCTS),
        Report("repeat-purchase", ("brand",), _REPEAT_PURCHASE),
        _grouped("coupons", "mall_coupon_dwd", "start_time", "coupon rule", _COUPONS),
        _grouped("activities", "mall_activity_dwd", "start_time", "activity", _ACTIVITIES),
    ],
)

_PV, _CLICK = "countif(view_type = 1)", "countif(view_type = 2)"
_RATE = f"{_CLICK} / nullif({_PV}, 0) AS click_rate"
_COUNTS = f"{_PV} AS pv, {_CLICK} AS click, count(DISTINCT device_id) AS devices"

ADS = Subject(
    "ads",
    {"ad_dwd": "dt, view_type, device_id, advertiser, area, terminal"},
    [
        _grouped("trend", "ad_dwd", "dt", "period", f"{_PV} AS pv, {_RATE}"),
        _grouped("ranking", "ad_dwd", "dt", "advertiser", _COUNTS, "ORDER BY pv DESC LIMIT 20"),
        _grouped("advertiser-area", "ad_dwd", "dt", "period advertiser area", f"{_COUNTS}, {_RATE}"),
        _grouped("area-terminal", "ad_dwd", "dt", "period area terminal", f"{_COUNTS}, {_RATE}"),
    ],
)
