outliers:
  - {method: lof, columns: [x, y], group_by: [zone], unjudged: pooled}
