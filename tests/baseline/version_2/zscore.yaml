outliers:
  - {method: zscore, columns: [x], group_by: [zone], unjudged: pooled}
