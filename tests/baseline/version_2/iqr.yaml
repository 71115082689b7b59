outliers:
  - {method: iqr, columns: [x], group_by: [zone], unjudged: pooled}
