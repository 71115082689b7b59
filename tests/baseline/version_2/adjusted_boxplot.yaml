outliers:
  - {method: adjusted_boxplot, columns: [x], group_by: [zone], unjudged: pooled}
