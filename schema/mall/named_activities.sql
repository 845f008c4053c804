-- One row per promotion. Those of the same name stay apart.
SELECT
    id AS activity_id,
    start_time,
    start_time::DATE AS start_date,
    coalesce(activity_name || CASE WHEN count(*) OVER (PARTITION BY activity_name) > 1 THEN ' #' || id ELSE '' END, '#' || id)
        AS activity
FROM activity_info
