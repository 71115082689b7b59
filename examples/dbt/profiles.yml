trips:
  target: local
  outputs:
    local:
      type: duckdb
      path: lake.duckdb
      settings:
        autoinstall_known_extensions: false
