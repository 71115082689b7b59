outliers:
  - {method: knn, columns: [x, y], group_by: [zone], unjudged: pooled}
