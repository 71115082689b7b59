outliers:
  - {method: mixture, columns: [x, y], group_by: [zone], unjudged: pooled}
