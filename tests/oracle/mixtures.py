"""Every way to mix two types in one expression, where the rules of implicit casts decide."""

import re
from itertools import chain, product

SAMPLES = {
    "bool": "true",
    "smallint": "3",
    "int": "7",
    "bigint": "-5",
    "real": "2.5",
    "float8": "0.25",
    "numeric": "1.5",
    "numeric(8,3)": "7.125",
    "text": "7",
    "varchar(5)": "7 ",
    "char(3)": "7",
    "date": "2024-02-29",
    "timestamp": "2024-02-29 00:00:00",
    "timestamptz": "2024-03-01 12:30:00+02",
    "time": "12:30:00",
    "interval": "1 day 02:00:00",
    "uuid": "00000000-0000-0000-0000-000000000007",
    "bytea": "7",
    "jsonb": "7",
    "int[]": "{7,1}",
    "text[]": "{7}",
}
LITERALS = ["7", "2.50", "'7'", "NULL"]
OPERATORS = ["+", "-", "*", "/", "%", "^", "||", "=", "<", "IS DISTINCT FROM", "LIKE"]
FORMS = [
    *(f"SELECT {{a}} {operator} {{b}} FROM samples" for operator in OPERATORS),
    "SELECT coalesce({a}, {b}) FROM samples",
    "SELECT nullif({a}, {b}) FROM samples",
    "SELECT greatest({a}, {b}) FROM samples",
    "SELECT CASE WHEN the_bool THEN {a} ELSE {b} END FROM samples",
    "SELECT {a} IN ({b}, {b}) FROM samples",
    "SELECT {a} = ANY (ARRAY[{b}]) FROM samples",
    "SELECT {a} IN (SELECT {b} FROM samples) FROM samples",
    "SELECT {a} FROM samples UNION SELECT {b} FROM samples",
]


# What docs/sql.md lists: nested arrays, the decimals in one array, and the padding of char.
DIFFERENCES = (
    r"ARRAY\[\w+_array"
    r"|(numeric\w*|2\.50) \|\| int_array|int_array \|\| (the_numeric|2\.50)"
    r"|the_char_3 \|\| text_array|the_char_3::bytea"
    r"|(\(|THEN )the_char_3(,| ELSE) (the_text|the_varchar|'7')"
    r"|SELECT the_char_3 FROM samples UNION"
    r"|'7' \+ the_time\b"
)


def column(kind):
    return (
        kind.replace("[]", "_array")
        if "[" in kind
        else "the_" + re.sub(r"\W", "_", kind).strip("_")
    )


def setup():
    columns = (f"'{text}'::{kind} AS {column(kind)}" for kind, text in SAMPLES.items())
    return f"CREATE TABLE samples AS SELECT {', '.join(columns)}"


def queries():
    operands = [*map(column, SAMPLES), *LITERALS]
    pairs = (form.format(a=a, b=b) for form, a, b in product(FORMS, operands, operands))
    casts = (f"SELECT {a}::{kind} FROM samples" for a, kind in product(operands, SAMPLES))
    return (sql for sql in chain(pairs, casts) if not re.search(DIFFERENCES, sql))
