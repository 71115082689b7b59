# yaml-language-server: $schema=outlier-checks.schema.json
# Rules about values that are in no column, for the trip records of New York's taxis.
name: rides
checks: {outliers: run by outlier-checks} # so that Pandera alone refuses this file
tolerance: 5%
derived:
  duration: tpep_dropoff_datetime - tpep_pickup_datetime
  speed: trip_distance / hours(duration) # miles an hour
  gap: >-
    total_amount - (fare_amount + extra + mta_tax + tip_amount + tolls_amount
    + improvement_surcharge + coalesce(congestion_surcharge, 0))
  tip_share: tip_amount / fare_amount
outliers:
  - {name: duration, method: cutoff, columns: [duration], min: 0s, max: 6h, action: drop}
  - {name: speed, method: cutoff, columns: [speed], max: 80, action: drop}
  - name: total
    method: cutoff
    columns: [gap]
    where: VendorID == 2 # the other vendor counts the congestion surcharge in extra too
    min: -0.01
    max: 0.01
  - name: tip
    method: mad
    columns: [tip_share]
    where: payment_type == 1 and fare_amount > 0 # tips in cash are not recorded
    threshold: 6
    side: upper
