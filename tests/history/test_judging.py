import re

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from tests.history.streams import orders, stream, with_clock
from tests.history.support import judge, replay, six_weeks

MONDAY = "2026-02-16"


def third(table):
    return table.index % 10 < 3


FAULTS = {
    r"500 rows, where \d+ to 1,\d+ are usual on a Monday$": lambda t: t[:500],
    r"0 rows, where \d+ to": lambda t: t[:0],
    r"2,000 rows, .*, and 50% of rows repeat another, where 0% is": lambda t: pd.concat([t, t]),
    r"5% of rows repeat another": lambda t: pd.concat([t[:950], t[:50]]),
    r"distance is 1.6 times its usual size$": lambda t: t.assign(distance=t.distance * 1.609),
    r"fare is 1/\d+ of its usual size$": lambda t: t.assign(fare=t.fare / 100),
    r"(fare and tip|tip and fare) are about \d+ times their usual size$": lambda t: t.assign(
        fare=t.fare * 100, tip=t.tip * 100
    ),
    r"fare is 30% missing, where 0% is usual$": lambda t: t.assign(fare=t.fare.mask(third(t))),
    r"fare is 100% missing": lambda t: t.assign(fare=None),
    r"\w+, \w+ and \w+ are about 30% missing": lambda t: t.assign(
        **{name: t[name].mask(third(t)) for name in ("fare", "tip", "payment")}
    ),
    r"fare is 30% zero or empty": lambda t: t.assign(fare=t.fare.mask(third(t), 0)),
    r"fare is 30% infinite": lambda t: t.assign(fare=t.fare.mask(third(t), np.inf)),
    r"fare is 100% negative": lambda t: t.assign(fare=-t.fare),
    r"fare is 0% numeric, where 100% is usual": lambda t: t.assign(fare=t.fare.map("${}".format)),
    r"fare is stuck at one value": lambda t: t.assign(fare=40.0),
    r"fare has \d+ distinct values": lambda t: t.assign(fare=t.fare.round()),
    r"\w+ and \w+ seem swapped": lambda t: t.assign(fare=t.distance, distance=t.fare),
    r'payment is "app" in \d\d% of rows, where 1\d% is usual$': lambda t: t.assign(
        payment=t.payment.mask(third(t), "app")
    ),
    r'payment is "cash" in 0% of rows, .*, and payment is "CASH" in 2\d%': lambda t: t.assign(
        payment=t.payment.replace("cash", "CASH")
    ),
    r'\d+ rows, .*, and payment is "card" in 0% of rows': lambda t: t[t.payment != "card"],
    r"the batch lacks tip, which earlier batches had$": lambda t: t.drop(columns="tip"),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_one_cause_gives_one_reason(reason):
    verdict = judge(FAULTS[reason](orders(1000)), six_weeks()[0], MONDAY)
    assert verdict.status == "failed"
    assert verdict.reasons == [verdict.message]
    assert re.match(reason, verdict.message), verdict.message
    assert set(verdict.table.reason[verdict.table.flagged]) == {verdict.message}


def test_categories_too_rare_to_name_lend_no_share_to_others():
    def staff(day):
        jobs = ["clerk"] * 130 + ["nurse"] * 167 + [f"typo {day}"] * 3
        return pd.DataFrame({"job": jobs, "pay": np.arange(300) + 0.5})

    history, _ = replay({moment: staff(moment.day) for moment in pd.date_range("2026", periods=30)})
    table = staff(31).replace("clerk", "CLERK")
    verdict = judge(table, history, "2026-01-31")
    assert verdict.reasons == [
        'job is "clerk" in 0% of rows, where 43% is usual, '
        'and job is "CLERK" in 43% of rows, where at most 1% is usual'
    ]
    assert verdict.table.set_index("metric").value['share of "clerk"'] == 0


def test_two_causes_give_two_reasons():
    table = orders(500).assign(fare=lambda t: t.fare * 60)
    assert [r.split()[1] for r in judge(table, six_weeks()[0], MONDAY).reasons] == ["rows,", "is"]


def test_the_table_agrees_with_its_bands():
    table = judge(orders(1000).assign(fare=1.0), six_weeks()[0], MONDAY).table
    assert list(table) == "metric column value expected lower upper flagged reason".split()
    assert table.flagged.equals(~table.value.between(table.lower, table.upper))
    assert table.expected.between(table.lower, table.upper).all()


def test_the_weekday_matters():
    history = six_weeks()[0]
    verdicts = [
        judge(orders(n), history, day) for day in (MONDAY, "2026-02-21") for n in (1000, 400)
    ]
    assert [verdict.status for verdict in verdicts] == ["passed", "failed", "failed", "passed"]


STREAMS = {
    "daily": {"count": 75, "weekend": 0.2, "start": "2025-12-03"},
    "working days": {"count": 50, "freq": "B", "start": "2025-12-03"},
    "hourly": {"count": 160, "freq": "h", "weekend": 0.5, "start": "2025-12-31", "rows": 2000},
    "weekly": {"count": 60, "freq": "W", "growth": 0.02},
    "monthly": {"count": 11, "freq": "MS", "start": "2026-01-01"},
    "growing": {"count": 50, "growth": 0.02, "rows": 300},
}


@pytest.mark.parametrize("name", STREAMS)
def test_time_raises_no_alarm_and_hides_no_fault(name):
    batches = with_clock(stream(**STREAMS[name]))
    history, failures = replay(batches)
    assert not failures
    moment, last = batches.popitem()
    assert judge(last[: len(last) // 3], history, moment).status == "failed"
    assert judge(last.assign(fare=last.fare * 2), history, moment).status == "failed"
    assert judge(last.assign(c5=last.c5 * 100), history, moment).status == "failed"


def test_date_parts_need_not_match_the_name_of_the_batch():
    batches = with_clock(stream(40, rows=200, start="2025-12-10"))
    later = {moment + pd.Timedelta(days=70): table for moment, table in batches.items()}
    assert not replay(later, ignore=["c10", "c11"])[1]


def test_a_constant_that_changes_is_no_date_part():
    batches = {day: t.assign(unit="USD", rate=5) for day, t in stream(20, rows=100).items()}
    history, table = replay(batches)[0], batches.popitem()[1]
    for change in ({"unit": "EUR"}, {"rate": 0}, {"rate": 500}):
        assert judge(table.assign(**change), history, "2026-01-25").status == "failed"


@pytest.mark.parametrize("rows", [6, 30])
def test_small_batches_are_not_noisy(rows):
    assert len(replay(stream(100, rows=rows))[1]) <= 3


def test_a_gap_in_a_growing_stream():
    batches = list(with_clock(stream(80, growth=0.015, rows=300)).items())
    assert not replay(dict(batches[:25] + batches[70:]))[1]


def test_a_month_is_learned_from_one_accepted_december():
    batches = list(stream(40, "MS", start="2026-01-01").items())
    history, failures = replay(dict(batches[:12]))
    assert list(failures) == ["2026-12-01"]
    history, failures = replay(dict(batches[12:]), history.accept("2026-12"))
    assert not failures
    assert judge(orders(1000), history, "2029-12").message.endswith("usual in December")


def test_a_month_end_peak_is_learned_from_two_accepted_ones():
    history, failed = oc.History(), []
    for day, table in stream(120, rows=500, start="2026-01-10").items():
        verdict = judge(orders(1500) if day.is_month_end else table, history, day)
        history = verdict.history.accept(day)
        failed += [verdict.name] * len(verdict.reasons)
    assert failed == ["2026-01-31", "2026-02-28"]
    assert judge(orders(1500), history, "2026-05-10").status == "failed"


@pytest.mark.parametrize("seed", range(4))
def test_wild_streams_give_sound_verdicts(seed, tmp_path):
    rng, history, moment = np.random.default_rng(seed), oc.History(), pd.Timestamp("2026")
    cells = [0.0, 1.0, -2.5, 1e308, 5e-324, np.inf, np.nan, None, "", "a", "2026-01", True, [1]]
    usual = orders(40).assign(x=1.0)
    for _ in range(60):
        moment += pd.Timedelta(hours=int(rng.choice([1, 24, 24, 24, -48, 0, 900])))
        table = usual.sample(
            rng.choice([0, 1, 40, 40, 40, 40, 400]), replace=True, random_state=rng
        )
        if rng.random() < 0.4:
            odd = [cells[n] for n in rng.choice(rng.choice(len(cells), 2), len(table))]
            table = table.assign(**{rng.choice(["x", "y", "payment"]): odd})
        verdict = judge(table, history, moment, window=4 + 20 * seed)
        assert set(verdict.table.reason.dropna()) == set(verdict.reasons)
        judged = verdict.table.dropna(subset="lower").query("not flagged")
        if not verdict.message.startswith("accepted"):
            assert judged.value.between(judged.lower * 0.999, judged.upper * 1.001).all()
        history = verdict.history.accept(moment) if rng.random() < 0.5 else verdict.history
    assert verdict.trends(2)[-1].points[-1].batch == verdict.name
    history.save(tmp_path / "history.json")
    assert oc.History.load(tmp_path / "history.json") == history


@pytest.mark.parametrize("freq", ["h", "D", "W", "MS"])
@pytest.mark.parametrize("rows", [12, 1000])
def test_a_short_history_has_wide_limits(freq, rows):
    history = oc.History()
    for number, (moment, table) in enumerate(
        stream(9, freq, 10 * rows if freq == "h" else rows).items()
    ):
        broken = [table[:0], pd.concat([table] * 60), table.assign(fare=table.fare * 60)]
        broken += [table.assign(fare=table.fare / 60), table.assign(fare=np.nan)]
        statuses = {judge(fault, history, moment).status for fault in broken}
        verdict = judge(table, history, moment)
        assert (verdict.status, *statuses) == (("skipped",) * 2, ("passed", "failed"))[number >= 4]
        history = verdict.history


LASTING = {
    "half": lambda t: t[: len(t) // 2],
    "empty": lambda t: t[:0],
    "near the limit": lambda t: t.assign(distance=t.distance * 1.22),
    "null": lambda t: t.assign(fare=np.nan),
    "lost category": lambda t: t.assign(payment=t.payment.replace("app", "card")),
    "lost column": lambda t: t.drop(columns="tip"),
}


@pytest.mark.parametrize("fault", LASTING)
def test_a_lasting_fault_keeps_failing_and_widens_nothing(fault):
    history, batches = six_weeks()
    *broken, (moment, table) = batches.items()
    history, failures = replay({day: LASTING[fault](t) for day, t in broken}, history)
    assert len(failures) == len(broken) > 56
    assert judge(table, history, moment).status == "passed"
    assert judge(table.assign(fare=table.fare * 1.4), history, moment).status == "failed"


@pytest.mark.parametrize("fault", LASTING)
@pytest.mark.parametrize(("accepted", "days"), [(0, 1), (2, 2), (0, 20)])
def test_after_acceptance_both_levels_pass(fault, accepted, days):
    history, batches = six_weeks()
    pairs = list(batches.items())
    changed = [(day, LASTING[fault](table)) for day, table in pairs[: 3 + days]]
    history, failures = replay(dict(changed[:3]), history)
    history = history.accept(list(failures)[accepted])
    history, failures = replay(dict(changed[3:] + pairs[3 + days : 15 + days]), history)
    assert not failures
    moment, table = pairs[15 + days]
    assert judge(table[: len(table) * 2 // 5], history, moment).status == "failed"


def test_accepted_incidents_widen_the_band_little_and_not_for_long():
    history, batches = six_weeks()
    untouched, widths = history, []
    for number, (moment, table) in enumerate(list(batches.items())[:45]):
        verdict, usual = judge(table, history, moment), judge(table, untouched, moment)
        widths.append(
            np.divide(*(np.log(v.table.upper[0] / v.table.lower[0]) for v in (verdict, usual)))
        )
        history, untouched = verdict.history, usual.history
        if number in (0, 3, 6, 9, 12):
            incident = judge(table[: len(table) // 20], history, moment)
            assert incident.status == "failed"
            history = incident.history.accept(moment)
    assert max(widths) < 3
    assert max(widths[-4:]) < 1.3


def test_a_rerun_replaces_its_entry_and_an_accepted_one_passes():
    history = six_weeks()[0]
    failed = judge(orders(400), history, MONDAY).history
    assert judge(orders(400), failed, MONDAY).history == failed
    assert (
        judge(orders(1000), failed, MONDAY).history == judge(orders(1000), history, MONDAY).history
    )
    again = judge(orders(400), failed.accept(MONDAY), MONDAY)
    assert (again.status, again.history) == ("passed", failed.accept(MONDAY))
    assert again.message.startswith("accepted: 400 rows")
    assert judge(orders(100), failed.accept(MONDAY), MONDAY).status == "failed"


def test_a_late_batch_is_judged_only_against_earlier_ones():
    batches = list(stream(30, rows=200).items())
    earlier, (moment, late) = replay(dict(batches[:20]))[0], batches[20]
    with_later = replay({day: t.assign(fare=t.fare * 1.1) for day, t in batches[21:]}, earlier)[0]
    verdict = judge(late, with_later, moment)
    assert verdict.table.equals(judge(late, earlier, moment).table)
    assert verdict.history.batches.batch.is_monotonic_increasing


def test_a_new_column_is_judged_from_its_fifth_batch():
    history, batches = six_weeks()
    pairs = [(day, table.assign(toll=table.fare)) for day, table in list(batches.items())[:5]]
    history, failures = replay(dict(pairs[:4]), history)
    assert not failures
    statuses = [judge(t.assign(toll=t.toll * 60), history, day).status for day, t in pairs[3:]]
    assert statuses == ["passed", "failed"]


def test_options():
    history, table = six_weeks()[0], orders(1000).assign(fare=lambda t: t.fare * 1.5)
    assert judge(table, history, MONDAY, severity="warn").status == "warned"
    assert judge(table, history, MONDAY, threshold=10).status == "passed"
    assert judge(table, history, MONDAY, ignore=["fare"]).status == "passed"
    assert judge(table.drop(columns="fare"), history, MONDAY, ignore=["fare"]).status == "passed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "there is no history to compare with, and no fixed bound"),
        ({"rows": {"min": 100, "max": 100}}, "100 rows, within the fixed bounds"),
        ({"missing": {"fare": "7%"}}, "100 rows, within the fixed bounds"),
        ({"rows": {"min": 101}}, "100 rows, where at least 101 are required"),
        ({"rows": {"max": 99}}, "100 rows, where at most 99 are allowed"),
        ({"missing": {"fare": "6.5%"}}, "in 7 rows (7%), where the most allowed is 6.5%"),
        ({"missing": {"fare": 6}, "ignore": ["fare"]}, "where the most allowed is 6"),
        ({"missing": {"fair": 6}}, 'is absent; did you mean "fare"?'),
    ],
)
def test_fixed_bounds_need_no_history(options, message):
    verdict = judge(orders(100).assign(fare=lambda t: t.fare.mask(t.index < 7)), **options)
    assert verdict.message.endswith(message)
    assert (verdict.status == "failed") == ("where" in message or "absent" in message)
    assert verdict.history is None


def test_a_broken_bound_is_one_reason_and_cannot_be_accepted():
    verdict = judge(orders(50), six_weeks()[0], MONDAY, rows={"min": 100})
    assert verdict.reasons == ["50 rows, where at least 100 are required"]
    again = judge(orders(50), verdict.history.accept(MONDAY), MONDAY, rows={"min": 100})
    assert again.reasons == verdict.reasons


def test_trends_show_the_bands_that_the_batches_met():
    history = six_weeks()[0]
    monday = judge(orders(1000), history, MONDAY)
    verdict = judge(orders(1000).assign(fare=np.nan, tip=1.0), monday.history, "2026-02-17")
    *flagged, rows = verdict.trends(3)
    assert {trend.column for trend in flagged} == {"fare", "tip"}
    assert all(trend.points[-1].flagged for trend in flagged)
    assert [point.value for point in rows.points] == verdict.history.batches.rows.tolist()
    assert rows.points[-2][1:5] == tuple(monday.table.iloc[0, 2:6])
    assert np.isnan(rows.points[0].lower)
