outliers:
  - {method: auto, columns: [x], group_by: [zone], unjudged: pooled}
