-- One row per request. Page views also carry their visit, and a visit's first page view its duration.
WITH page_view AS (
    -- Gaps are measured in UTC, since the wall clock jumps twice a year.
    SELECT _load, _line, _identity, ip, epoch_us(time) - coalesce(_utc_offset_time, 0) * 1000000::BIGINT AS instant
    FROM access_log
    WHERE status < 400 AND NOT regexp_matches(path, '(?i)[.]('
        || 'css|js|mjs|map|wasm|swf|webmanifest|txt|'
        || 'png|jpg|jpeg|gif|webp|avif|svg|ico|bmp|woff|woff2|ttf|otf|eot|'
        || 'mp3|mp4|ogg|webm|pdf|zip|gz|tgz|bz2|xz|tar|jar|exe|dmg|deb|rpm|apk)$')
),
marked AS (
    SELECT *,
        coalesce(instant - lag(instant) OVER visitor > 30 * 60e6, true) AS is_first,
        coalesce(lead(instant) OVER visitor - instant > 30 * 60e6, true) AS is_last
    FROM page_view
    WINDOW visitor AS (PARTITION BY ip ORDER BY instant, _line, _identity, _load)
),
visit AS (
    SELECT _load, _line, is_first, is_last,
        last_value(if(is_first, instant, NULL) IGNORE NULLS) OVER (visitor ROWS UNBOUNDED PRECEDING) AS began,
        first_value(if(is_last, instant, NULL) IGNORE NULLS)
            OVER (visitor ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS ended
    FROM marked
    WINDOW visitor AS (PARTITION BY ip ORDER BY instant, _line, _identity, _load)
)
SELECT
    time,
    -- Logs count in seconds, so the line's number orders a visitor's requests within one.
    ((_line << 16) + (_identity >> 48))::BIGINT AS sequence,
    ip,
    if(status < 400, ip, NULL) AS visitor,
    path,
    nullif(regexp_extract(path, '^/[^/]*'), '') AS section,
    status,
    coalesce(bytes, 0) AS bytes,
    if(status < 400, (response_us * 0.001)::DECIMAL(18, 3), NULL) AS response_ms,
    host,
    country,
    province,
    iso_code,
    city,
    referrer,
    referrer_host,
    browser,
    os,
    device,
    device IS NOT DISTINCT FROM 'bot' AS is_bot,
    began IS NOT NULL AS is_pageview,
    ip || ' ' || (began // 1000000) AS visit,
    coalesce(is_first AND ip IS NOT NULL, false) AS starts_visit,
    starts_visit AND is_last AS is_bounce,
    CASE WHEN is_bounce THEN 30 WHEN starts_visit THEN (ended - began) // 1000000 END AS duration,
    _utc_offset_time
FROM access_log LEFT JOIN visit USING (_load, _line)
