outliers:
  - {method: mahalanobis, columns: [x, y], group_by: [zone], unjudged: pooled}
