-- One row per line of the log. A session's totals stand on its first page, so it belongs to that page's time.
WITH line AS NOT MATERIALIZED (
    SELECT
        *,
        (_load::BIGINT << 36) + _line::BIGINT AS line_id,
        -- The wall clock repeats an hour when it goes back.
        epoch_us(ts) - coalesce(_utc_offset_ts, 0) * 1000000::BIGINT AS instant
    FROM app_log
),
-- Every window, group and join names the device, so an increment needs only the lines of the devices that changed.
-- Only the few columns that sessions need are sorted.
page AS MATERIALIZED (
    SELECT
        mid,
        line_id,
        during_time,
        row_number() OVER so_far AS page_number,
        -- Where the log starts within a session, the first page that it has opens it.
        coalesce(
            last_value(CASE WHEN last_page_id IS NULL THEN line_id END IGNORE NULLS) OVER so_far,
            first_value(line_id) OVER so_far
        ) AS session_id
    FROM line
    WHERE page_id IS NOT NULL AND mid IS NOT NULL
    WINDOW so_far AS (PARTITION BY mid ORDER BY instant, _load, _line ROWS UNBOUNDED PRECEDING)
),
session AS (
    SELECT mid, session_id, count(*) AS pages, sum(during_time) AS milliseconds FROM page GROUP BY mid, session_id
)
SELECT
    line.ts,
    line.mid,
    line.uid,
    line.ch AS channel,
    line.ar AS area,
    line.ba AS device_brand,
    line.md AS model,
    line.os,
    line.vc AS version,
    line.page_id,
    page.page_number,
    page.session_id,
    coalesce(session.pages, 0) AS session_pages,
    (coalesce(session.milliseconds, 0) * 0.001)::DECIMAL(18, 3) AS session_seconds,
    line._utc_offset_ts
FROM line
LEFT JOIN page ON page.mid = line.mid AND page.line_id = line.line_id
LEFT JOIN session ON session.mid = line.mid AND session.session_id = line.line_id
