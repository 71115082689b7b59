# yaml-language-server: $schema=outlier-checks.schema.json
# Order lines. Fit a baseline on a good month, so that a change of currency or unit is caught.
name: orders
checks: {outliers: run by outlier-checks} # so that Pandera alone refuses this file
tolerance: 1%
columns:
  order_id:
    dtype: str
  category:
    outliers: [rare]
  quantity:
    dtype: int64
    ge: 1
    outliers: [zipf]
  unit_price:
    dtype: float64
    outliers:
      - {method: cutoff, min: 0.01, action: drop}
      - {method: mad, threshold: 5, transform: log, group_by: [category], unjudged: pooled}
