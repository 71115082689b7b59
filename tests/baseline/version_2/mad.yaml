outliers:
  - {method: mad, columns: [x], group_by: [zone], unjudged: pooled, transform: log, side: upper, ignore: [-200]}
