outliers:
  - {method: rare, columns: [kind], group_by: [zone], unjudged: pooled}
