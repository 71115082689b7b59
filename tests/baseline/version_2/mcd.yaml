outliers:
  - {method: mcd, columns: [x, y], group_by: [zone], unjudged: pooled}
