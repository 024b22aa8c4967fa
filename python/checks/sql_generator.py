"""Random SELECT statements whose answers do not depend on the order in which an engine reads rows."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

INT, FLOAT, TEXT, FLAG = "int", "float", "text", "flag"
#: A float that depends on the order of adding. It is selected, but never compared or grouped by.
INEXACT = "inexact"
KINDS = [INT, INT, INT, FLOAT, TEXT, TEXT, FLAG]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
#: Aliases repeat the tables' own names, since that is where an engine mixes columns up.
ALIASES = ["n", "x", "total", "pid", "process", "cpu_ns", "start_ns", "Value", "depth", "thread_id"]
TEXTS = ["''", "'.'", "'c'", "'.exe'", "'make.exe'", "'cc1.exe'", "'it''s'", "'é'", "'read'", "'\\'", "' a '", "'('"]
TEXTS += ["'a''''b'", "'\\'''", "'ΑΣ ß İ'", "'\ta\u00a0'", "'a_%'", "'x\ny'"]
#: What a field of an event may hold.
NUMERALS = ["'12'", "' -7 '", "'0x1F'", "'2.5'", "'-0.5'", "'1e3'", "'1_000'", "'12a'", "'3000000000'", "'true'"]
EXPRESSIONS = [r"'\w+'", r"'(\d+)\.(\w)'", "'^c|e$'", r"'[^\\]+$'", "'(?i)(E)(x)?'", "'c*'", r"'\b[a&&c]\S'"]
EXPRESSIONS += [r"'\s(.)'", "'([[:upper:]])'", r"'[]\W]'", "'x.y'", "'[[.]'"]
REPLACEMENTS = ["''", r"'<\0>'", r"'\1', 'g'", r"'$1\0\\', 'g'", "'-', 'gi'", "'-', 's'"]
DOCUMENTS = [
    r"""'{"a": 1, "b": {"c": [2.5, "x\"y", null]}, "url": "/é", "d e": true}'""",
    """'{"a": "7", "b": null, "bytes": 18446744073709551615, "url": 1e-7}'""",
    "'[1, {}, -3.0]'",
]
PATHS = ["'$.a'", "'a'", "'$.b'", "'$.b.c[1]'", "'$.b.c[#-1]'", "'/b/c/0'", "'$.\"d e\"'", "'$.url'", "'bytes'", "2"]
ESCAPES = ["'\\'", "'a'"]
SPREADS = ["stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"]
PATTERNS = ["'%.exe'", "'c%'", "'%a_e%'", "'%'", "'M%'", "'%\\%'", "'__.exe'", "'make.exe'"]
NUMBERS = ["0", "1", "2", "3", "4", "7", "10", "49", "100", "1000", "4096", "1000000", "3000000000", "-1", "-3"]


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str

    @property
    def name(self) -> str:
        return self.sql.rpartition(".")[2]


@dataclass
class Source:
    """What follows FROM."""

    sql: str
    columns: list[Value]
    #: Together they tell its rows apart, if any columns do.
    unique: list[str] = field(default_factory=list)

    def called(self, alias: str) -> "Source":
        columns = [replace(column, sql=f"{alias}.{column.sql}") for column in self.columns]
        return Source(f"{self.sql} {alias}", columns, [f"{alias}.{key}" for key in self.unique])


class Generator:
    def __init__(self, seed: int, tables: list[Source]) -> None:
        self.dice = random.Random(seed)
        self.tables = list(tables)
        self.names = 0

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def pick(self, *options: str) -> str:
        return self.dice.choice(options)

    def one_of(self, *options: Callable[[], str]) -> str:
        return self.dice.choice(options)()

    def new_name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def constant(self, kind: str) -> str:
        if kind == INT:
            return self.pick(*NUMBERS)
        if kind == FLOAT:
            # DuckDB takes 0.5 for an exact decimal, and 0.5e0 for a float.
            return self.pick("0.5e0", "2.5e0", "1e6", "1e3", "-1.5e0", "100e0", "0e0")
        return self.pick(*TEXTS) if kind == TEXT else self.pick("true", "false")

    def value(self, kind: str, columns: list[Value], depth: int = 2) -> str:
        fitting = [column.sql for column in columns if column.kind == kind]
        if depth == 0 or self.chance(0.3) and fitting:
            return self.pick(*fitting) if fitting and self.chance(0.85) else self.constant(kind)

        def of(wanted: str) -> str:
            return self.value(wanted, columns, depth - 1)

        if self.chance(0.08) and kind in (TEXT, INT):
            documents = [column.sql for column in columns if column.name == "fields"] * 6 + DOCUMENTS
            return self.field(kind, self.pick(*documents))
        if self.chance(0.25):
            other = self.dice.choice(KINDS)
            return self.one_of(
                lambda: f"CASE WHEN {of(FLAG)} THEN {of(kind)} ELSE {self.pick(of(kind), 'NULL')} END",
                lambda: f"CASE WHEN {of(FLAG)} THEN {of(kind)} WHEN {of(FLAG)} THEN {of(kind)} END",
                lambda: f"CASE {of(other)} WHEN {of(other)} THEN {of(kind)} ELSE {of(kind)} END",
                lambda: f"if({of(FLAG)}, {of(kind)}, {of(kind)})",
                lambda: f"{self.pick('coalesce', 'nullif', 'ifnull', 'greatest', 'least')}({of(kind)}, {of(kind)})",
            )
        return {INT: self.integer, FLOAT: self.fraction, TEXT: self.text, FLAG: self.flag}[kind](of)

    def field(self, kind: str, document: str) -> str:
        path = self.pick(*PATHS)
        text = self.pick(f"({document} ->> {path})", f"json_extract_string({document}, {path})")
        value = self.pick(text, f"json_extract({document}, {path})", f"({document} -> {path})")
        return f"TRY_CAST({value} AS BIGINT)" if kind == INT else self.pick(text, f"CAST({value} AS VARCHAR)")

    def decimal(self, of: Callable[[str], str]) -> str:
        """DuckDB works with these exactly, and rounds them otherwise than floats."""
        constant = self.pick("0.5", "0.1", "100.0", "-0.25", "0.001", "1.005")
        value = f"({of(INT)} {self.pick('+', '-', '*', '*')} {constant})"
        return self.pick(
            value,
            f"{self.pick('round', 'trunc')}({value}, {self.pick('0', '1', '2', '-1')})",
            f"{self.pick('floor', 'ceil', 'abs', '-')}({value})",
            f"coalesce({value}, {of(INT)})",
        )

    def integer(self, of: Callable[[str], str]) -> str:
        return self.one_of(
            lambda: f"({of(INT)} {self.pick('+', '-', '*')} {of(INT)})",
            lambda: f"({of(INT)} {self.pick('+', '-', '*')} {of(INT)})",
            lambda: f"({of(INT)} {self.pick('%', '//')} {self.pick('3', '1000', '-7', f'nullif({of(INT)}, 0)')})",
            lambda: f"{self.pick('abs', '-', 'sign', 'round')}({of(INT)})",
            lambda: f"{self.pick('CAST', 'TRY_CAST')}({of(self.pick(INT, FLAG))} AS {self.pick('BIGINT', 'INTEGER')})",
            lambda: (
                f"CAST({self.pick('round', 'floor', 'ceil', 'trunc')}({of(INT)} / {self.pick('2', '49')}) AS BIGINT)"
            ),
            lambda: f"CAST(CAST({of(INT)} AS VARCHAR) AS BIGINT)",
            lambda: f"{self.pick('CAST', 'TRY_CAST')}({self.pick(of(FLOAT), self.decimal(of))} AS BIGINT)",
            lambda: f"TRY_CAST({self.pick(of(TEXT), *NUMERALS)} AS {self.pick('BIGINT', 'INT', 'UBIGINT')})",
            lambda: f"({of(INT)} {self.pick('&', '|')} {of(INT)} {self.pick('>> 12', '<< 1', '+ 1', '& 255')})",
            lambda: self.pick(f"xor({of(INT)}, {of(INT)})", f"mod({of(INT)}, 7)", f"round({of(INT)}, -2)"),
            lambda: f"{self.pick('length', 'len', 'char_length', 'character_length')}({of(TEXT)})",
            lambda: f"{self.pick('strpos', 'instr')}({of(TEXT)}, {of(TEXT)})",
            lambda: f"position({of(TEXT)} IN {of(TEXT)})",
        )

    def fraction(self, of: Callable[[str], str]) -> str:
        number = self.pick(INT, FLOAT)
        return self.one_of(
            lambda: f"({of(number)} / {of(self.pick(INT, FLOAT))})",
            lambda: f"({of(FLOAT)} {self.pick('+', '-', '*', '%')} {of(number)})",
            lambda: f"CAST({of(number)} AS DOUBLE)",
            lambda: f"{self.pick('round', 'floor', 'ceil', 'ceiling', 'trunc', 'abs', '-')}({of(FLOAT)})",
            lambda: f"round({self.pick(of(FLOAT), of(INT) + ' / 40')}, {self.pick('1', '2', '2', '-2')})",
            lambda: f"{self.pick('sqrt', 'ln', 'log', 'log2', 'log10')}(abs({of(number)}))",
            lambda: self.pick(f"exp({of(INT)} % 9)", f"{self.pick('pow', 'power')}({of(number)}, 2)"),
            lambda: f"({self.decimal(of)} {self.pick('/', '//')} {of(number)})",
            lambda: f"TRY_CAST({self.pick(of(TEXT), *NUMERALS)} AS DOUBLE)",
        )

    def text(self, of: Callable[[str], str]) -> str:
        return self.one_of(
            lambda: f"{self.pick('lower', 'upper', 'trim')}({of(TEXT)})",
            lambda: f"{self.pick('trim', 'ltrim', 'rtrim')}({of(TEXT)}{self.pick('', ', ' + of(TEXT))})",
            lambda: f"trim({self.pick('BOTH', 'LEADING', 'TRAILING')} {self.constant(TEXT)} FROM {of(TEXT)})",
            lambda: f"({of(TEXT)} || {self.pick(of(TEXT), of(INT), of(INT) + ' * 2 + 1')})",
            lambda: f"{self.pick('hex', 'to_hex')}(CAST({of(INT)} AS BIGINT))",
            lambda: f"regexp_extract({of(TEXT)}, {self.pick(*EXPRESSIONS)}{self.pick('', ', 1', ', 2')})",
            lambda: f"regexp_replace({of(TEXT)}, {self.pick(*EXPRESSIONS)}, {self.pick(*REPLACEMENTS)})",
            lambda: f"{self.pick('concat(', 'concat_ws(' + self.constant(TEXT) + ', ')}{of(TEXT)}, {of(TEXT)})",
            lambda: f"{self.pick('left', 'right')}({of(TEXT)}, {self.pick('0', '3', '9', '-2')})",
            lambda: (
                f"{self.pick('substr', 'substring')}({of(TEXT)}, {self.pick('0', '1', '3', '40', '-2', '-9', of(INT))}"
                f"{self.pick('', ', 2', ', 0', ', -2')})"
            ),
            lambda: f"replace({of(TEXT)}, {of(TEXT)}, {of(TEXT)})",
            lambda: f"split_part({of(TEXT)}, {of(TEXT)}, {self.pick('0', '1', '2', '-1')})",
            lambda: f"CAST({self.pick(of(INT), of(FLAG), of(INT) + ' / 7e6', self.decimal(of))} AS VARCHAR)",
        )

    def flag(self, of: Callable[[str], str]) -> str:
        kind, negated = self.dice.choice(KINDS), self.pick("", "NOT ")
        items = ", ".join(self.pick(self.constant(kind), self.constant(kind), of(kind), "NULL") for _ in range(3))
        return self.one_of(
            lambda: f"({of(kind)} {self.pick(*COMPARISONS)} {of(kind)})",
            lambda: f"({of(INT)} {self.pick(*COMPARISONS)} {of(self.pick(INT, FLOAT))})",
            lambda: f"({negated}{of(FLAG)} {self.pick('AND', 'OR')} {of(FLAG)})",
            lambda: f"({of(kind)} IS {negated}NULL)",
            lambda: f"({of(FLAG)} IS {negated}{self.pick('TRUE', 'FALSE')})",
            lambda: f"({of(kind)} IS {negated}DISTINCT FROM {of(kind)})",
            lambda: f"({of(kind)} {negated}BETWEEN {of(kind)} AND {of(kind)})",
            lambda: f"({of(kind)} {negated}IN ({self.pick(items, self.constant(kind) + ', ' + self.constant(kind))}))",
            lambda: f"({of(TEXT)} {negated}{self.pick('LIKE', 'ILIKE')} {self.pick(*PATTERNS)})",
            lambda: f"({of(TEXT)} LIKE {self.pick(*TEXTS[:5], *PATTERNS)} || '%' ESCAPE {self.pick(*ESCAPES)})",
            lambda: f"{self.pick('starts_with', 'ends_with', 'contains')}({of(TEXT)}, {of(TEXT)})",
            lambda: f"regexp_matches({of(TEXT)}, {self.pick(*EXPRESSIONS)})",
            lambda: f"({of(TEXT)} {self.pick('~', '!~')} {self.pick(*EXPRESSIONS)})",
            lambda: f"({of(INT)} {self.pick(*COMPARISONS)} {self.pick(self.decimal(of), of(FLAG), *NUMERALS[:3])})",
            lambda: f"({of(kind)} IS DISTINCT FROM {of(kind)} {self.pick('AND', 'OR')} {of(FLAG)})",
            lambda: f"({of(FLAG)} = {of(INT)} BETWEEN 1 AND {of(INT)} IS NULL)",
        )

    def any_value(self, columns: list[Value], depth: int = 2) -> Value:
        kind = self.dice.choice(KINDS)
        return Value(self.value(kind, columns, depth), kind)

    def direction(self) -> str:
        return self.pick("", "", " DESC") + self.pick("", "", "", " NULLS FIRST", " NULLS LAST")

    def aggregate(self, columns: list[Value], is_window: bool = False) -> Value:
        any_, whole = self.any_value(columns, 1), self.value(INT, columns, 1)
        options = [
            Value("count(*)", INT),
            Value(f"count({any_.sql})", INT),
            Value(f"sum({whole})", INT),
            Value(f"sum({self.value(self.pick(INT, FLAG), columns, 1)})", INT),
            Value(f"{self.pick('min', 'max')}({any_.sql})", any_.kind),
            Value(f"{self.pick('avg', 'mean')}({whole})", INEXACT),
            Value(f"count_if({self.value(FLAG, columns, 1)})", INT),
            Value(f"{self.pick('bool_or', 'bool_and')}({self.value(FLAG, columns, 1)})", FLAG),
            Value(f"sum({whole} * 0.25)", INEXACT),
            Value(f"sum(abs({self.value(FLOAT, columns, 1)}))", INEXACT),
        ]
        if not is_window or self.chance(0.2):
            text, other = self.value(TEXT, columns, 1), self.value(INT, columns, 1)
            share, spread = self.pick("0.25", "0.5", "0.9"), self.pick(*SPREADS)
            # The value itself settles ties.
            column = self.dice.choice(columns)
            key, kind = column.sql, column.kind
            order = f"ORDER BY {self.dice.choice(columns).sql}{self.direction()}, {key}{self.direction()}"
            options += [
                Value(f"count(DISTINCT {any_.sql})", INT),
                Value(self.pick(f"{spread}({whole} % 1000)", f"corr({whole} % 1000, {other} % 7)"), INEXACT),
                Value(self.pick(f"median({whole})", f"quantile_cont({whole}, {share})"), INEXACT),
                Value(f"{self.pick('quantile', 'quantile_disc')}({any_.sql}, {share})", any_.kind),
                Value(f"{self.pick('arg_min', 'arg_max', 'min_by', 'max_by')}({key}, {whole} || ' ' || {key})", kind),
                Value(f"sum(DISTINCT {whole})", INT),
                Value(f"{self.pick('first', 'last', 'any_value')}({key} {order})", kind),
                Value(self.pick(f"mode({key} ORDER BY {key})", f"mode() WITHIN GROUP (ORDER BY {key} DESC)"), kind),
                Value(f"percentile_{self.pick('cont', 'disc')}({share}) WITHIN GROUP (ORDER BY {whole} + 0)", INEXACT),
                Value(f"string_agg({self.pick('', 'DISTINCT ')}lower({text}), ',' ORDER BY lower({text}))", TEXT),
                Value(f"{self.pick('group_concat', 'listagg')}({key} {order})", TEXT),
            ][: 7 if is_window else None]
        chosen = self.dice.choice(options)
        only = f" FILTER (WHERE {self.value(FLAG, columns, 1)})" if self.chance(0.15) else ""
        return replace(chosen, sql=chosen.sql + only)

    def window(self, columns: list[Value], unique: list[str]) -> Value:
        def keys(most: int) -> list[str]:
            return [self.dice.choice(columns).sql for _ in range(self.dice.randint(1, most))]

        partition = f"PARTITION BY {', '.join(keys(2))} " if self.chance(0.6) else ""
        with_ties = "ORDER BY " + ", ".join(key + self.direction() for key in keys(2))
        if not unique or self.chance(0.5):
            if self.chance(0.3):
                return Value(f"{self.pick('rank', 'dense_rank')}() OVER ({partition}{with_ties})", INT)
            call = self.aggregate(columns, is_window=True)
            return replace(call, sql=f"{call.sql} OVER ({partition}{self.pick('', with_ties)})")
        order = with_ties + "".join(f", {key}{self.direction()}" for key in unique)
        value = self.any_value(columns, 1)
        more = self.pick("", ", 2", ", -1", f", 1, {self.constant(value.kind)}")
        frames = ["", " ROWS UNBOUNDED PRECEDING", " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"]
        frame = " ROWS BETWEEN 2 PRECEDING AND CURRENT ROW" if self.chance(0.03) else self.pick(*frames)
        call, frame = self.dice.choice(
            [
                (Value("row_number()", INT), ""),
                (replace(value, sql=f"{self.pick('lag', 'lead')}({value.sql}{more})"), ""),
                (replace(value, sql=f"{self.pick('first_value', 'last_value')}({value.sql})"), frame),
                (self.aggregate(columns, is_window=True), frame),
            ]
        )
        return replace(call, sql=f"{call.sql} OVER ({partition}{order}{frame})")
