outliers:
  - {method: conditional, columns: [x, y], given: [zone]}
