outliers:
  - {method: kde, columns: [x, y], group_by: [zone], unjudged: pooled}
