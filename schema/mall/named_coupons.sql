-- One row per coupon, with its rule in words.
WITH figure AS (
    SELECT
        *,
        regexp_replace(condition_amount::TEXT, '\.?0+$', '') AS spent,
        regexp_replace(benefit_amount::TEXT, '\.?0+$', '') AS saved,
        regexp_replace((100 * part_off)::TEXT, '\.?0+$', '') AS percent_off,
        regexp_replace((10 * (1 - part_off))::TEXT, '\.?0+$', '') AS tenths_paid
    FROM coupon_info LEFT JOIN mall_coupon_discounts USING (id)
)
SELECT
    id AS coupon_id,
    start_time,
    start_time::DATE AS start_date,
    -- Coupons of the same name stay apart.
    coalesce(coupon_name || CASE WHEN count(*) OVER (PARTITION BY coupon_name) > 1 THEN ' #' || id ELSE '' END, '#' || id)
        AS coupon,
    coupon_type,
    CASE coupon_type
        WHEN '3201' THEN 'Spend ' || spent || ', save ' || saved
        WHEN '3202' THEN 'Buy ' || condition_num || ', save ' || percent_off || '%'
        WHEN '3203' THEN 'Save ' || saved
    END AS rule,
    CASE coupon_type
        WHEN '3201' THEN '满' || spent || '元减' || saved || '元'
        WHEN '3202' THEN '满' || condition_num || '件打' || tenths_paid || '折'
        WHEN '3203' THEN '减' || saved || '元'
    END AS rule_zh
FROM figure
