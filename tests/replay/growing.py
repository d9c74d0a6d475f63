"""A pipeline whose source gains a load each day, and whatever happens to it is allowed."""

from tests.pipelines import Pipeline

ANYTHING = '[datasets.raw]\nexpect = "any"\nkey = ["id"]\n'
STAGED = "SELECT id, day, shop, amount FROM raw WHERE amount > 0"
DAILY = "SELECT day, sum(amount)::BIGINT AS revenue, count(*) AS n FROM staged GROUP BY day"


class Growing(Pipeline):
    def __init__(self, root, config=ANYTHING, **models):
        super().__init__(root, config)
        self.days = 0
        self.execute("CREATE TABLE raw (id INT, day DATE, shop INT, amount INT)")
        self.write(**(models or {"staged": STAGED, "daily": DAILY}))
        self.load()
        self.day()

    def load(self):
        self.days += 1
        self.execute(
            f"INSERT INTO raw SELECT {self.days} * 100 + i, DATE '2026-02-28' + {self.days}, i % 3, 10 + i "
            "FROM range(9) t(i)"
        )

    def day(self, then=None, **edits):
        """Load, edit, build, perhaps write by hand, and scan."""
        self.load()
        self.write(**edits)
        self.build()
        if then:
            self.execute(then)
        self.scan()
        return self

    def reload(self):
        """The same rows in the opposite order."""
        self.execute("CREATE OR REPLACE TABLE raw AS SELECT * FROM raw ORDER BY rowid DESC")
        self.build()
        self.scan()
        return self

    def findings(self, **scans):
        return {row["short_name"]: row for row in self.workspace.why(**scans).batch.to_pylist()}

    def verdicts(self, **scans):
        return {name: role for name, role in self.roles(**scans).items() if name != "raw"}

    def alarms(self, **scans):
        return {name: role for name, role in self.roles(**scans).items() if "ENTRY_POINT" in role}

    def checked(self):
        rows = self.workspace.check(models=True).batch.to_pylist()
        return {
            row["dataset"].rpartition(".")[2]: " ".join(filter(None, [row["status"], row["reason"]]))
            for row in rows
        }
