outliers:
  - {method: gesd, columns: [x], group_by: [zone], unjudged: pooled}
