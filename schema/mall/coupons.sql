-- A row for each time that a coupon was taken and for each order line that it paid for, dated by the coupon's start.
-- A coupon that nobody took has one empty row.
WITH fact AS (
    SELECT
        coupon_id AS offer_id,
        true AS is_taken,
        using_time IS NOT NULL AS is_used,
        using_time IS NULL AND expire_time <= now()::TIMESTAMP AS is_expired
    FROM coupon_use
    UNION ALL BY NAME
    SELECT * EXCLUDE (kind, create_time) FROM mall_offer_lines WHERE kind = 'coupon'
)
SELECT coupon.*, fact.* EXCLUDE (offer_id)
FROM mall_named_coupons AS coupon
LEFT JOIN fact ON fact.offer_id = coupon.coupon_id
WHERE coupon.start_time IS NOT NULL
