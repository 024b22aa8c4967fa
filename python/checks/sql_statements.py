"""Puts random expressions together into joins, groups, subqueries and set operations."""

from dataclasses import dataclass, replace

from sql_generator import ALIASES, COMPARISONS, FLAG, INEXACT, INT, KINDS, TEXT, Generator, Source, Value


@dataclass
class Statement:
    sql: str
    columns: list[Value]
    is_ordered: bool = False

    def as_source(self, sql: str) -> Source:
        return Source(sql, [column for column in self.columns if column.kind != INEXACT])


class Statements(Generator):
    def listed(self) -> Source:
        kinds = self.dice.sample(KINDS, 3)
        rows = [[self.constant(kind) for kind in kinds]]
        while self.chance(0.7):
            rows.append(["NULL" if self.chance(0.15) else self.constant(kind) for kind in kinds])
        names = [self.pick(*{INT: ["pid", "thread_id"], TEXT: ["process"]}.get(kind, ["x"])) for kind in kinds]
        names = [name + "_" * names[:place].count(name) for place, name in enumerate(names)]
        values = ", ".join(f"({', '.join(row)})" for row in rows)
        return Source(f"(SELECT * FROM (VALUES {values}) v ({', '.join(names)}))", list(map(Value, names, kinds)))

    def natural_join(self) -> Source:
        """A table, and how often some of its values occur in another or in itself."""
        left, right = self.dice.choice(self.tables), self.relation(0)
        shared = [column for column in right.columns if column in left.columns]
        if not shared:
            right, shared = left, left.columns
        keys = ", ".join(key.sql for key in self.dice.sample(shared, min(len(shared), self.dice.randint(1, 2))))
        count, only = self.new_name("rows"), self.value(FLAG, right.columns, 1)
        other = f"(SELECT {keys}, count(*) AS {count} FROM {right.sql} WHERE {only} GROUP BY ALL)"
        kind = self.pick("", "LEFT", "RIGHT", "FULL")
        join = self.pick(f"NATURAL {kind} JOIN {other}", f"{kind} JOIN {other} USING ({keys})")
        return Source(f"(SELECT * FROM {left.sql} {join})", [*left.columns, Value(count, INT)])

    def relation(self, depth: int) -> Source:
        if self.chance(0.15):
            return self.listed() if self.chance(0.5) else self.natural_join()
        if depth > 0 and self.chance(0.2):
            inner = self.query(depth - 1)
            if (source := inner.as_source(f"({inner.sql})")).columns:
                return source
        return self.dice.choice(self.tables)

    def equality(self, left: list[Value], right: list[Value]) -> str:
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind != FLAG]
        of_ids = [(a, b) for a, b in pairs if a.name.endswith(b.name) and a.name.endswith("id")]
        if not pairs:
            return self.value(FLAG, left + right, 1)
        a, b = self.dice.sample(self.dice.choice(of_ids if of_ids and self.chance(0.8) else pairs), 2)
        return f"{a.sql}{' + 1' if a.kind == INT and self.chance(0.1) else ''} = {b.sql}"

    def join(self, left: Source, right: Source) -> Source:
        columns = left.columns + right.columns
        unique = left.unique + right.unique if left.unique and right.unique else []
        kind = self.pick("", "", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
        names = [column.name for column in left.columns]
        keys = [it for it in right.columns if it.name.endswith("_id") and names.count(it.name) == 1]
        if keys and self.chance(0.2):
            key = self.dice.choice(keys)
            on = f"USING ({key.name})"
            columns = [*columns, *[replace(key, sql=key.name)] * 5]
        else:
            conditions = [self.equality(left.columns, right.columns)]
            while self.chance(0.1 if kind == "FULL" else 0.4):
                side = self.dice.choice([left.columns, right.columns, columns])
                extra = [self.equality(side, side), self.value(FLAG, side, 1)]
                conditions.append(self.pick(*extra, extra[0].replace(" = ", f" {self.pick(*COMPARISONS)} ")))
            on = "ON " + " AND ".join(conditions)
        if kind in ("SEMI", "ANTI"):
            columns, unique = left.columns, left.unique
        return Source(f"{left.sql} {kind} JOIN {right.sql} {on}", columns, unique)

    def source(self, depth: int) -> tuple[Source, list[str]]:
        """Also gives conditions for WHERE."""
        source = self.relation(depth)
        if self.chance(0.5):
            return (source.called(self.new_name("t")) if self.chance(0.3) else source), []
        source, other = (it.called(self.new_name("t")) for it in (source, self.relation(depth)))
        if self.chance(0.15):
            both = Source(source.sql + self.pick(", ", " CROSS JOIN ") + other.sql, source.columns + other.columns)
            return both, [self.equality(source.columns, other.columns)]
        source = self.join(source, other)
        if self.chance(0.2) and "USING" not in source.sql:
            source = self.join(source, self.relation(0).called(self.new_name("t")))
        return source, []

    def subquery_condition(self, columns: list[Value]) -> str:
        inner = self.relation(0).called(self.new_name("s"))
        only, negated = self.value(FLAG, inner.columns, 1), self.pick("", "NOT ")
        outer, number = self.value(INT, columns, 0), self.value(INT, inner.columns, 0)
        options = [
            f"{outer} {negated}IN (SELECT {number} FROM {inner.sql} WHERE {only})",
            f"({outer} {negated}IN (SELECT {number} FROM {inner.sql}) OR {self.value(FLAG, columns, 1)})",
            f"{outer} {self.pick(*COMPARISONS)} (SELECT {self.pick('min', 'max')}({number}) FROM {inner.sql})",
        ]
        if qualified := [column for column in columns if "." in column.sql]:
            related = self.equality(inner.columns, qualified)
            more = self.pick(only, self.value(FLAG, inner.columns + qualified, 1))
            options += [f"{negated}EXISTS (SELECT 1 FROM {inner.sql} WHERE {related} AND {more})"] * 2
        return self.pick(*options)

    def select(self, depth: int, kinds: list[str] | None = None) -> Statement:
        source, conditions = self.source(depth)
        columns, unique, tail = source.columns, source.unique, ""
        while self.chance(0.35):
            conditions.append(self.subquery_condition(columns) if self.chance(0.25) else self.value(FLAG, columns))
        values: list[Value] = []
        if self.chance(0.4):
            keys = [self.dice.choice(columns) for _ in range(self.dice.randint(0, 2))]
            if self.chance(0.2) and any(it.name in (key := self.any_value(columns, 1)).sql for it in columns[:1]):
                keys.append(key)
            values = [self.aggregate(columns) for _ in range(self.dice.randint(1, 3))]
            columns = keys + [it for it in values if it.kind != INEXACT] + [Value("count(*)", INT)]
            values, unique = keys + values, [key.sql for key in keys]
            tail = f" GROUP BY {', '.join(unique)}" if keys else ""
            tail += f" HAVING {self.value(FLAG, columns, 1)}" if self.chance(0.25) else ""
        values += [self.any_value(columns) for _ in range(self.dice.randint(0 if values else 1, 2))]
        while self.chance(0.25):
            values.append(self.window(columns, unique))
        if self.chance(0.08) and (window := self.window(columns, unique)).kind == INT:
            tail += f" QUALIFY {window.sql} {self.pick(*COMPARISONS)} 2"
        if kinds is not None:
            values = [Value(self.value(kind, columns, 1), kind) for kind in kinds]
        names = self.dice.sample(ALIASES, len(ALIASES)) + [f"c{place}" for place in range(len(values))]
        items = ", ".join(f"{value.sql} AS {name}" for value, name in zip(values, names, strict=False))
        is_distinct = self.chance(0.12) and all(value.kind != INEXACT for value in values)
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        sql = f"SELECT {'DISTINCT ' if is_distinct else ''}{items} FROM {source.sql}{where}{tail}"
        return Statement(sql, [Value(name, value.kind) for value, name in zip(values, names, strict=False)])

    def query(self, depth: int) -> Statement:
        statement = self.select(depth)
        kinds = [column.kind for column in statement.columns]
        if INEXACT in kinds:
            return statement
        if self.chance(0.12):
            operator = self.pick("UNION", "UNION ALL", "EXCEPT", "INTERSECT")
            statement.sql += f" {operator} {self.select(0, kinds).sql}"
        if self.chance(0.4):
            keys = [self.pick(column.sql, str(place)) for place, column in enumerate(statement.columns, 1)]
            self.dice.shuffle(keys)
            statement.sql += " ORDER BY " + ", ".join(key + self.direction() for key in keys)
            statement.sql += self.pick("", " LIMIT 5", " LIMIT 20 OFFSET 3")
            statement.is_ordered = True
        return statement

    def statement(self) -> Statement:
        if self.chance(0.02):
            source = self.natural_join()
            return Statement(f"SELECT * FROM {source.sql}", source.columns)
        if not self.chance(0.2):
            return self.query(1)
        first = self.query(0)
        # A WITH clause may hide a table.
        name = self.pick("part", "part", "threads")
        if not (source := first.as_source(name)).columns:
            return first
        self.tables = [table for table in self.tables if table.sql != name] + [source] * len(self.tables)
        rest = self.query(1)
        return replace(rest, sql=f"WITH {name} AS ({first.sql}) {rest.sql}")
