derived:
  share: tip / y
outliers:
  - {method: mad, columns: [share], transform: log, where: "y > 0", min_deviation: 0.01}
