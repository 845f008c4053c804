-- A row for each order line of a promotion, dated by its order.
SELECT
    line.* EXCLUDE (kind, offer_id),
    line.offer_id AS activity_id,
    coalesce(named.activity, '#' || line.offer_id) AS activity
FROM mall_offer_lines AS line
LEFT JOIN mall_named_activities AS named ON named.activity_id = line.offer_id
WHERE line.kind = 'activity' AND line.create_time IS NOT NULL
