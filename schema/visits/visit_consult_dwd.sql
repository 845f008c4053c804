-- One row per chat. A chat without its text row still counts.
WITH region (prefix, iso_code) AS (
    -- Two characters tell the regions apart, however their names end (广西, 广西壮族自治区).
    -- The last three codes are those of Superset's map of China.
    VALUES ('北京', 'CN-BJ'), ('天津', 'CN-TJ'), ('河北', 'CN-HE'), ('山西', 'CN-SX'), ('内蒙', 'CN-NM'),
           ('辽宁', 'CN-LN'), ('吉林', 'CN-JL'), ('黑龙', 'CN-HL'), ('上海', 'CN-SH'), ('江苏', 'CN-JS'),
           ('浙江', 'CN-ZJ'), ('安徽', 'CN-AH'), ('福建', 'CN-FJ'), ('江西', 'CN-JX'), ('山东', 'CN-SD'),
           ('河南', 'CN-HA'), ('湖北', 'CN-HB'), ('湖南', 'CN-HN'), ('广东', 'CN-GD'), ('广西', 'CN-GX'),
           ('海南', 'CN-HI'), ('重庆', 'CN-CQ'), ('四川', 'CN-SC'), ('贵州', 'CN-GZ'), ('云南', 'CN-YN'),
           ('西藏', 'CN-XZ'), ('陕西', 'CN-SN'), ('甘肃', 'CN-GS'), ('青海', 'CN-QH'), ('宁夏', 'CN-NX'),
           ('新疆', 'CN-XJ'), ('台湾', 'CN-71'), ('香港', 'CN-91'), ('澳门', 'CN-92')
),
-- A null create_time falls back to create_date_time. Unlike coalesce, this lets DuckDB skip the rows of other days.
chat AS (
    SELECT * FROM web_chat_ems WHERE create_time IS NOT NULL
    UNION ALL
    SELECT * REPLACE (create_date_time AS create_time) FROM web_chat_ems WHERE create_time IS NULL
)
SELECT
    chat.month,
    chat.id,
    chat.create_time,
    chat.session_id,
    chat.sid,
    chat.ip,
    chat.area,
    chat.country,
    chat.province,
    region.iso_code,
    chat.city,
    chat.seo_source,
    chat.seo_keywords,
    chat.origin_channel,
    chat."user" AS agent,
    chat.browser_name,
    chat.os_info,
    coalesce(chat.msg_count, 0) AS msg_count,
    coalesce(chat.reply_msg_count, 0) AS reply_msg_count,
    text.from_url,
    nullif(split_part(split_part(text.from_url, '#', 1), '?', 1), '') AS page,
    text.landing_page_url AS landing_page,
    text.referrer,
    -- The first case takes the usual URLs, in a third of the time that the second needs.
    CASE WHEN regexp_matches(text.referrer, '^https?://[a-z0-9.-]+/') THEN split_part(text.referrer, '/', 3)
         ELSE nullif(lower(regexp_extract(text.referrer, '^(?:[a-zA-Z][\w+.-]*:)?//(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*)', 1)), '')
    END AS referrer_host,
    text.url_title
FROM chat
LEFT JOIN web_chat_text_ems AS text ON text.month = chat.month AND text.id = chat.id
LEFT JOIN region ON region.prefix = left(chat.province, 2)
