# Copy to .github/workflows/, and set the variable OUTLIER_CHECKS_URL to this project's git URL.
name: data
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: pip install "git+$OUTLIER_CHECKS_URL"
        env:
          OUTLIER_CHECKS_URL: ${{ vars.OUTLIER_CHECKS_URL }}
      - name: Gate the data
        run: outlier-checks validate schemas/trips.yaml examples/data/*.csv --report report.md --report report.html
      - name: Show the summary
        if: ${{ always() && hashFiles('report.md') }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: outlier-report
          path: report.html
