# A dbt project with one model, and the rules of schemas/trips.yaml as its test.
# Run make_test.sh to write that test, and then: dbt build
name: trips
profile: trips
flags:
  send_anonymous_usage_stats: false
data_tests:
  trips:
    outliers:
      # The schema tolerates 2% of the rows, and a month has 1,200.
      +error_if: ">24"
