outliers:
  - {method: cutoff, columns: [x], min: -50, max: 50, action: replace}
