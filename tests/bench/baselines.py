"""False alarms and caught faults: two real series replayed day by day, and 200 generated sources."""

import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.baselines.daily import Source, appended, change_of, load_of

LOADS = Path(__file__).parents[3] / "shared" / "loads"
SERIES = ("flights", "italy_regions")
FAULTY_DAYS = 50
"""In each series. On each of them, every kind of fault is tried."""
Z_DAYS, Z_LIMIT = 14, 3
SOURCES, DAYS, FIRST_DAYS, MONDAY = 200, 104, 4, 20_486


# The faults. Each is put into one column, drawn from those that are mostly filled that day.


def is_time(column):
    return is_text(column) and bool(pc.all(pc.match_substring_regex(column, r"^\d{4}-\d\d-\d\dT")).as_py())


def is_text(column):
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_words(column):
    return is_text(column) and not is_time(column)


def is_number(column):
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return numeric and pc.mean(pc.greater(column, 0)).as_py() > 0.5


def is_category(column):
    return is_words(column) and len(column.unique()) <= min(len(column) / 4, 20)


def scaled(factor):
    return lambda column, _: pc.multiply(column.cast(pa.float64()), factor).cast(column.type, safe=False)


def some(share, value):
    return lambda column, rng: pc.if_else(
        rng.random(len(column)) < share, pa.scalar(value, column.type), column
    )


def later(hours):
    def shift(column, _):
        times = pc.utf8_slice_codeunits(column, 0, 19).cast(pa.timestamp("s")).to_numpy()
        zone = column[0].as_py()[19:]
        return pa.array(np.char.add((times + np.timedelta64(hours, "h")).astype(str), zone), column.type)

    return shift


def other_case(column, _):
    lower = pc.utf8_lower(column)
    return pc.utf8_upper(column) if lower.equals(column) else lower


IN_A_COLUMN = {
    "100 times larger": (is_number, scaled(100)),
    "100 times smaller": (is_number, scaled(0.01)),
    "sign flipped": (is_number, scaled(-1)),
    "half are zero": (is_number, some(0.5, 0)),
    "90% NULL": (lambda _: True, some(0.9, None)),
    "30% NULL": (lambda _: True, some(0.3, None)),
    "half are blank": (is_words, some(0.5, "")),
    "other case": (is_words, other_case),
    "cut to one letter": (is_words, lambda column, _: pc.utf8_slice_codeunits(column, 0, 1)),
    "40% a new category": (is_category, some(0.4, "UNK")),
    "8 hours later": (is_time, later(8)),
    "ten years earlier": (is_time, later(-24 * 3652)),
}
IN_THE_ROWS = {
    "half the load": lambda rows, rng: rows.take(np.sort(rng.permutation(len(rows))[: len(rows) // 2])),
    "loaded twice": lambda rows, _: pa.concat_tables([rows, rows]),
    "no load": lambda rows, _: rows.slice(0, 0),
}


def faults(rows, rng):
    filled = [name for name in rows.column_names if rows[name].null_count < len(rows) / 2]
    for kind, (fits, spoil) in IN_A_COLUMN.items():
        if names := [name for name in filled if name != "load_date" and fits(rows[name])]:
            name = rng.choice(names)
            yield kind, rows.set_column(rows.column_names.index(name), name, spoil(rows[name], rng))
    for kind, spoil in IN_THE_ROWS.items():
        yield kind, spoil(rows, rng)


# The peer


def metrics(rows):
    """The row count, and Elementary's default monitors for each column."""
    found = [len(rows)]
    for column in rows.columns:
        found += [column.null_count, column.null_count / max(len(rows), 1)]
        if is_text(column):
            values = pc.utf8_length(column).drop_null().to_numpy()
            special = column.null_count + (values == 0).sum()
        elif pa.types.is_date(column.type):
            continue
        else:
            values = column.drop_null().to_numpy()
            special = (values == 0).sum()
            found += [values.std(), values.var()] if len(values) else [np.nan] * 2
        found += [values.min(), values.max(), values.mean()] if len(values) else [np.nan] * 3
        found += [special, special / max(len(rows), 1)]
    return np.array(found, np.float64)


def z_alarms(earlier, today):
    window = np.ma.masked_invalid([*earlier[1 - Z_DAYS :], today])
    deviation = window.std(axis=0, ddof=1)
    steady = deviation <= 1e-9 * np.abs(window).max(axis=0)
    return bool(
        ((np.abs(window[-1] - window.mean(axis=0)) > Z_LIMIT * deviation) & ~steady).filled(False).any()
    )


def measured(name):
    """For each day after the first: its load and metrics, and those of its faults."""
    table = pq.read_table(LOADS / f"{name}.parquet").sort_by("load_date").combine_chunks()
    days, starts = np.unique(table["load_date"].cast(pa.int32()).to_numpy(), return_index=True)
    loads = [table[start:end] for start, end in zip(starts, [*starts[1:], len(table)], strict=True)]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    faulty = set(rng.choice(np.arange(Z_DAYS, len(days)), FAULTY_DAYS, replace=False).tolist())
    for place, day in list(enumerate(days.tolist()))[1:]:
        # A row's date is in it, so only the day before need stand for the table so far.
        before, rows = loads[place - 1], loads[place]
        spoilt = faults(rows, rng) if place in faulty else ()
        tried = {kind: (appended(before, each, day), metrics(each)) for kind, each in spoilt}
        yield appended(before, rows, day), metrics(rows), tried


def replay(days):
    """Counts by half of the series, by who alarmed, and by kind of fault or None for an untouched day."""
    counts, source, earlier = Counter(), Source(days[0][0].scan - 1), []
    for place, (load, figures, tried) in enumerate(days):
        half = 1 + (2 * place >= len(days))
        for kind, (spoilt, its_figures) in [*tried.items(), (None, (load, figures))]:
            counts[half, "all", kind] += 1
            counts[half, "ours", kind] += bool(source.judge(spoilt) if kind else source.take(load))
            counts[half, "z", kind] += bool(earlier) and z_alarms(earlier, its_figures)
        earlier.append(figures)
    return counts


def scores(counts, halves):
    def share(who, faulty):
        part, whole = (
            sum(
                n
                for (half, by, kind), n in counts.items()
                if half in halves and by == each and bool(kind) == faulty
            )
            for each in (who, "all")
        )
        return f"{part} of {whole} ({part / whole:.1%})"

    return (
        f"alarms on untouched days: {share('ours', False)}, z-score {share('z', False)}; "
        f"faults caught: {share('ours', True)}, z-score {share('z', True)}"
    )


# The generated pipeline


def generated(seed):
    """The loads of one source, after those cut from its first table. Sizes, noise and habits are drawn."""
    rng = np.random.default_rng(seed)
    size, noise, growth = np.exp(rng.uniform(1, 7)), rng.uniform(0.02, 0.2), rng.uniform(-0.003, 0.01)
    weekend = rng.choice([1, 1, 0.7, 0.4, 1.5, 0])
    nulls, spread, mix = rng.choice([0, 0.01, 0.1, 0.5]), rng.uniform(0.2, 1.5), rng.dirichlet([0.7] * 6)
    moves, first_id = rng.random() < 0.4, 0

    def rows(day):
        nonlocal first_id
        usual = size * np.exp(growth * day + rng.normal(0, noise)) * (weekend if day % 7 >= 5 else 1)
        count = rng.poisson(usual)
        first_id += count
        seconds = ((MONDAY + day) * 86_400 + rng.normal(14 * 3600, 3 * 3600, count).clip(0, 86_399)).astype(
            int
        )
        columns = {
            "id": np.arange(first_id - count, first_id),
            "at": pa.array(seconds, pa.timestamp("s")),
            "amount": rng.lognormal(4 + rng.normal(0, 0.05), spread, count).round(2),
            "quantity": rng.poisson(1.5, count),
            "kind": pa.array(
                rng.choice(["web", "app", "store", "phone", "partner", "fair"], count, p=mix), pa.string()
            ),
            "note": pa.array(
                np.char.add("n", rng.integers(0, 10**5, count).astype(str)), mask=rng.random(count) < nulls
            ),
            "done": np.zeros(count, np.bool_),
        }
        return pa.table(columns)

    def aged(table):
        done = table["done"].to_numpy() | (rng.random(len(table)) < 0.5 * moves)
        return table.set_column(6, "done", pa.array(done))

    table = rows(-21)
    for day in range(-20, 0):
        table = pa.concat_tables([aged(table), rows(day)])
    cut, loads = [], []
    for day in range(DAYS):
        before, table = table, pa.concat_tables([aged(table), rows(day)])
        change = change_of(before, table, ["id"])
        cut = cut or change.past_loads(MONDAY + day)
        changed = change.diff.added or change.diff.modified
        loads.append(load_of(change, MONDAY + day) if changed else appended(table, [], MONDAY + day))
    return cut, loads


def noisy_days(sources):
    """The days, after the first few, on which any source alarmed. Each alarm then is accepted."""
    noisy = {}
    for number, (cut, loads) in enumerate(sources):
        source = Source(MONDAY - 1, cut, SOURCES)
        for day, load in enumerate(loads):
            if (anomalies := source.take(load)) and day >= FIRST_DAYS:
                noisy.setdefault(day, []).append((number, anomalies))
    return noisy


def main():
    if LOADS.is_dir():
        by_series = {name: replay(list(measured(name))) for name in SERIES}
        both = sum(by_series.values(), Counter())
        for name, counts in {**by_series, "both": both}.items():
            for title, halves in (("first half", [1]), ("second half", [2]), ("whole", [1, 2])):
                print(f"{name}, {title}: {scores(counts, halves)}")
        for kind in [*IN_A_COLUMN, *IN_THE_ROWS]:
            ours, peer, tried = (both[1, who, kind] + both[2, who, kind] for who in ("ours", "z", "all"))
            print(f"  {kind}: {ours} of {tried}, z-score {peer}")
    else:
        print("The two real series are not beside this checkout, so they were skipped.")
    noisy, days = noisy_days(map(generated, range(SOURCES))), DAYS - FIRST_DAYS
    print(f"{SOURCES} generated sources: quiet on {days - len(noisy)} of {days} normal days", flush=True)
