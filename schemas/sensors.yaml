# yaml-language-server: $schema=outlier-checks.schema.json
# Readings over time: a timestamp, a device, and any number of columns named sensor_*.
name: sensors
checks: {outliers: run by outlier-checks} # so that Pandera alone refuses this file
tolerance: 2%
columns:
  timestamp:
    dtype: datetime64[ns]
    coerce: true
  device: {}
  "sensor_.*":
    regex: true
    nullable: true
    outliers:
      # A spike is emptied, so that the row's other readings survive.
      - method: hampel
        threshold: 6
        order_by: timestamp
        group_by: [device]
        ignore: [-200, -999]
        action: nullify
