outliers:
  - {method: isolation_forest, columns: [x, y], group_by: [zone], unjudged: pooled, trees: 10}
