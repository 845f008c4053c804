-- A row for each order line of a promotion, dated by the promotion's start. One without orders has one empty row.
SELECT activity.*, line.* EXCLUDE (kind, offer_id, create_time)
FROM mall_named_activities AS activity
LEFT JOIN mall_offer_lines AS line ON line.kind = 'activity' AND line.offer_id = activity.activity_id
WHERE activity.start_time IS NOT NULL
