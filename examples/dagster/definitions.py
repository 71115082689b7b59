"""A Dagster asset that is cleaned by a schema, with the verdict as a blocking asset check."""

from pathlib import Path

import dagster as dg
import pandas as pd

import outlier_checks as oc

ROOT = Path(__file__).parents[2]
SCHEMA = oc.load_schema(ROOT / "schemas" / "trips.yaml")


@dg.asset
def raw_trips() -> pd.DataFrame:
    return pd.read_csv(ROOT / "examples" / "data" / "april.csv")


@dg.asset_check(asset=raw_trips, blocking=True)
def outliers(raw_trips: pd.DataFrame) -> dg.AssetCheckResult:
    result = SCHEMA.inspect(raw_trips)
    return dg.AssetCheckResult(
        passed=result.passed,
        description="\n".join(result.failures),
        metadata={outcome.rule.title: outcome.message for outcome in result.outcomes},
    )


@dg.asset
def trips(raw_trips: pd.DataFrame) -> pd.DataFrame:
    return SCHEMA.validate(raw_trips)


defs = dg.Definitions(assets=[raw_trips, trips], asset_checks=[outliers])

if __name__ == "__main__":
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        run = dg.materialize([raw_trips, outliers, trips], instance=instance)
        (check,) = run.get_asset_check_evaluations()
        print(f"passed: {check.passed}, kept: {len(run.output_for_node('trips'))}")
