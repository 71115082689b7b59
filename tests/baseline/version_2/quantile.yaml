outliers:
  - {method: quantile, columns: [x], lower: 0.002, upper: 0.998, group_by: [zone], unjudged: pooled}
