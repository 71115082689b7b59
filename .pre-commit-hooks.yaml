- id: outlier-checks
  name: outlier-checks
  description: Gate data files by a schema. Give the schema's path in args.
  entry: outlier-checks validate
  language: python
  additional_dependencies: ["openpyxl>=3.1.5"]
  # A plain .txt is left out, or requirements.txt would be gated too.
  files: (?i)\.((csv|tsv|tab|psv|parquet|parq|pq|jsonl|ndjson|xlsx)(\.(gz|bz2|xz|zst))?|txt\.(gz|bz2|xz|zst)|zip)$
  require_serial: true
