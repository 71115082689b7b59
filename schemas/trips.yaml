# yaml-language-server: $schema=outlier-checks.schema.json
# Taxi trips, as in examples/data.
name: trips
checks: {outliers: run by outlier-checks} # so that Pandera alone refuses this file
tolerance: 2% # the gate on all flagged rows together
columns:
  zone:
    outliers: [rare]
  distance:
    dtype: float64
    ge: 0
  fare:
    dtype: float64
    outliers:
      - {method: cutoff, min: 0, max: 500, action: drop}
      - {method: iqr, threshold: 3, group_by: [zone], transform: log}
  tip:
    dtype: float64
    nullable: true
    outliers:
      - {method: mad, threshold: 4, group_by: [zone], transform: log, action: nullify}
outliers:
  - name: fare_vs_distance
    method: mcd
    columns: [distance, fare]
    group_by: [zone]
    transform: log
    alpha: 0.0001
    action: drop
