outliers:
  - {method: zipf, columns: [x], group_by: [zone], unjudged: pooled}
