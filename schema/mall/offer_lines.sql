-- One row per order line and coupon, and per order line and promotion.
-- Several coupons on one line, or several promotions, share its amounts evenly, so that no cent counts twice.
WITH link AS (
    SELECT 'coupon' AS kind, coupon_id AS offer_id, order_detail_id FROM order_detail_coupon
    UNION
    SELECT 'activity', activity_id, order_detail_id FROM order_detail_activity
),
shared AS (
    SELECT
        link.kind,
        link.offer_id,
        line.order_id,
        line.create_time,
        row_number() OVER (PARTITION BY link.kind, line.id ORDER BY link.offer_id) AS nth,
        count(*) OVER (PARTITION BY link.kind, line.id) AS offers,
        (line.original_amount * 100)::BIGINT AS original,
        (line.amount * 100)::BIGINT AS final,
        CASE link.kind WHEN 'coupon' THEN line.coupon_discount ELSE line.activity_discount END AS split_discount,
        (coalesce(split_discount, line.unsplit_discount) * 100)::BIGINT AS saved
    FROM link
    JOIN mall_priced_lines AS line ON line.id = link.order_detail_id
    WHERE link.offer_id IS NOT NULL
)
SELECT
    kind,
    offer_id,
    order_id,
    ((original * nth // offers - original * (nth - 1) // offers) * 0.01)::DECIMAL(18, 2) AS original_amount,
    ((final * nth // offers - final * (nth - 1) // offers) * 0.01)::DECIMAL(18, 2) AS final_amount,
    ((saved * nth // offers - saved * (nth - 1) // offers) * 0.01)::DECIMAL(18, 2) AS discount,
    create_time
FROM shared
