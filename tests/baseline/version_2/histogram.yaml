outliers:
  - {method: histogram, columns: [x, y], group_by: [zone], unjudged: pooled}
