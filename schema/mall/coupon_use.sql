-- A row for each time that a coupon was taken, for each time that it was used, and for each order line that it paid for.
WITH event AS (
    SELECT coupon_id, get_time AS time, true AS is_taken FROM coupon_use
    UNION ALL BY NAME
    SELECT coupon_id, using_time AS time, true AS is_used FROM coupon_use
    UNION ALL BY NAME
    SELECT offer_id AS coupon_id, create_time AS time, * EXCLUDE (kind, offer_id, create_time)
    FROM mall_offer_lines WHERE kind = 'coupon'
)
SELECT event.*, coalesce(named.coupon, '#' || coupon_id) AS coupon, named.coupon_type, named.rule, named.rule_zh
FROM event
LEFT JOIN mall_named_coupons AS named USING (coupon_id)
WHERE time IS NOT NULL
