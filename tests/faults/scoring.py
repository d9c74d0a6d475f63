"""Trials against the oracle's truth."""

from collections import Counter

TARGETS = {
    "single": ("Exactly the right entry point, of single faults that change data", 99),
    "path": ("Exactly both entry points, of pairs on one path", 95),
    "pair": ("Exactly both entry points, of pairs on unrelated columns", 95),
}


def fallen_behind(trial):
    """Incremental models below a fault that are said to have missed rows, and have. That is no error."""
    return {
        table for table in trial.truth.behind if trial.findings.get(table) == ("ENTRY_POINT", "ROWS_MISSED")
    }


def named(trial, roles=("ENTRY_POINT", "POSSIBLE_ENTRY_POINT")):
    return {table for table, (role, *_) in trial.findings.items() if role in roles} - fallen_behind(trial)


def innocents(trial):
    """A table whose fault changed no data is innocent too."""
    return named(trial) - trial.truth.entries


def false_alarm(trial):
    """On a control, any exit code but 0 counts: it would fail the user's job."""
    return trial.kind.group == "control" and bool(trial.exit_code or named(trial))


def scored(trial):
    return trial.kind.group in TARGETS and all(trial.truth.effective)


def exact(trial):
    return named(trial) == named(trial, ["ENTRY_POINT"]) == trial.truth.entries and trial.exit_code == 1


def endings(trial):
    """What went wrong, a line for each table. A possible entry point is a miss."""
    lines = [("innocent", table) for table in sorted(innocents(trial))]
    lines += [("missed", table) for table in sorted(trial.truth.entries - named(trial, ["ENTRY_POINT"]))]
    ended = [(f"{what} as {' '.join(trial.findings.get(table, ['absent']))}", table) for what, table in lines]
    if not ended and (false_alarm(trial) or (scored(trial) and not exact(trial))):
        return [(f"exit code {trial.exit_code}", "why")]
    return ended


def figures(trials):
    """A line for each target that has trials, and whether it is met."""
    controls = [trial for trial in trials if trial.kind.group == "control"]
    for label, among, failed in (
        ("Trials that name an innocent table", trials, innocents),
        ("Alarms on controls", controls, false_alarm),
    ):
        if among:
            count = sum(bool(failed(trial)) for trial in among)
            yield f"{label}: {count} of {len(among)}; target 0", count == 0
    for group, (label, target) in TARGETS.items():
        if hits := [exact(trial) for trial in trials if trial.kind.group == group and scored(trial)]:
            share = 100 * sum(hits) / len(hits)
            yield f"{label}: {sum(hits)} of {len(hits)}, {share:.1f}%; target {target}%", share >= target


def report(trials):
    lines = [f"{'kind':26}{'trials':>8}{'changed':>9}{'exact':>7}{'innocent':>10}"]
    for name in dict.fromkeys(trial.kind.name for trial in trials):
        own = [trial for trial in trials if trial.kind.name == name]
        changed = list(filter(scored, own))
        blamed = sum(bool(innocents(trial)) for trial in own)
        lines.append(f"{name:26}{len(own):8}{len(changed):9}{sum(map(exact, changed)):7}{blamed:10}")
    lines += ["", *(f"{line}: {'met' if met else 'MISSED'}" for line, met in figures(trials))]
    behind = sum(bool(fallen_behind(trial)) for trial in trials)
    unverified = sum(bool(named(trial, ["UNVERIFIED"])) for trial in trials)
    lines += [
        f"Trials that also name an incremental model which missed a fault's rows: {behind}",
        f"Trials that leave a table unverified: {unverified}",
    ]
    if misses := [trial for trial in trials if endings(trial)]:
        totals = Counter(ending for trial in misses for ending, _ in endings(trial))
        lines += ["", "How the misses ended, in tables:"]
        lines += [f"{count:6}  {ending}" for ending, count in totals.most_common()]
    for trial in misses:
        lines += ["", f"Seed {trial.seed}, {trial.kind.name}", *(f"  {text}" for text in trial.descriptions)]
        lines += [f"  {table}: {ending}" for ending, table in endings(trial)]
    return "\n".join(lines)
