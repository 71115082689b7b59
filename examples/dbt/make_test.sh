#!/usr/bin/env bash
# Fits the rules on March, and writes them as the dbt test tests/outliers.sql.
set -euo pipefail
cd "$(dirname "$0")"

mkdir -p tests
outlier-checks fit ../../schemas/trips.yaml ../data/march.csv -o baseline.json
outlier-checks sql ../../schemas/trips.yaml --baseline baseline.json \
  --table "{{ ref('trips') }}" --dialect duckdb -o tests/outliers.sql
