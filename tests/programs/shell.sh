# The freshet program, as a user or a script runs it.
source "$(dirname "$0")/checks.sh"
PATH=$build:$PATH
export FRESHET_HISTORY=$scratch/history

check "aligned tables count wide characters, and wrap at line ends" \
    $' n  |  t   \n----+------\n  1 | 漢字\n 22 | a   +\n    | b\n(2 rows)' \
    freshet -c "SELECT * FROM (VALUES (1, '漢字'), (22, E'a\nb')) v (n, t)"
check "tables spell out control characters" ' \x1B[2J\r\u009B\u202E' \
    freshet -t -c "SELECT E'\x1b[2J\r\u009b\u202e'"
check "CSV tells NULL from the empty string" $'a,b,c,"d,e"\n,""," x","say ""hi"""' \
    freshet --csv -c "SELECT NULL a, '' b, ' x' c, 'say \"hi\"' \"d,e\""
check "JSON keeps types and equal names" \
    '[{"a":1.50,"a_2":"NaN","b":[true,null],"j":{"k": 1},"t":"\"\u001b","w":["a,\"","NULL"]}]' \
    freshet --json -c "SELECT 1.50 a, 'NaN'::real a, ARRAY[true, NULL] b, '{\"k\": 1}'::jsonb j,
        E'\"\x1b' t, ARRAY['a,\"', 'NULL'] w"
check "an empty result is an empty array" '[]' freshet --json -c "SELECT 1 WHERE false"
check "command tags" $'CREATE TABLE\nINSERT 0 2\n1\n2\nDELETE 2' freshet -At \
    -c "CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2)" -c "DELETE FROM t RETURNING a"

check "an error has a caret, and stops a script" \
    $'1\nERROR:  42703: column "nope" does not exist\nLINE 2:   \'é漢\', nope;\n'"$(printf '%17s' '')"$'^\nexit 1' \
    freshet -At <<<$'SELECT 1; SELECT\n  \'é漢\', nope; SELECT 2;'
printf '\xEF\xBB\xBFSELECT 1; -- a ; comment\n\n\\echo hello\nSELECT $$;\n\\q\n$$;\nSELECT 1 / 0' >script.sql
check "a file's error names its line" \
    $'1\nhello\n;\n\\q\n\nscript.sql:7: ERROR:  22012: division by zero\nexit 1' \
    bash -c 'set -o pipefail; freshet -At -f script.sql 2>&1 | grep -v "LINE\|\^"'
check "a missing script" $'freshet: could not open "no.sql": No such file or directory\nexit 1' \
    freshet -f no.sql
check "a full disk is an error" $'freshet: could not write the output: No space left on device\nexit 1' \
    bash -c 'freshet -c "SELECT 1" >/dev/full'
check "wrong arguments" "exit 2" bash -c 'freshet one two 2>/dev/null'

freshet db -q -c "CREATE TABLE t (id int PRIMARY KEY, name text DEFAULT 'x')"
freshet db -q -c "INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)" 2>/dev/null
check "the statements of one -c commit together" 0 freshet db -At -c "SELECT count(*) FROM t"
check "COPY reads on from a script" $'COPY 2\n1,a\n2,' freshet db \
    <<<$'COPY t FROM STDIN;\n1\ta\n2\t\\N\n\\.\nCOPY t TO STDOUT (FORMAT csv);'
check "COPY reads standard input" "COPY 1" freshet db -c "COPY t FROM STDIN (FORMAT csv)" <<<"3,c"
check "read_csv reads a pipe" 3 \
    bash -c "printf 'a\n1\n2\n' | gzip | freshet -At -c \"SELECT sum(a) FROM read_csv('/dev/stdin')\""
check "\\d lists" "public|t|table" freshet db -At -c '\d'
check "\\d describes" $'id|integer|not null\nname|text|' bash -c "freshet db -At -c '\d t' | cut -d'|' -f-3"
check "\\d shows constraints" 1 bash -c "freshet db -c '\d t' | grep -c 't_pkey PRIMARY KEY (id)'"
check "check passes" ok freshet check db
check "check creates nothing" "exit 1" bash -c 'freshet check missing 2>/dev/null || test -e missing'

# Waits until the file has the text.
await() {
    for _ in {1..600}; do
        grep -q "$2" "$1" 2>/dev/null && return
        sleep 0.05
    done
}

subscribe_and_interrupt() {
    freshet db -q --csv -t -c "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t" \
        -c "SUBSCRIBE v" >changes 2>errors &
    await changes ,1,3
    kill -INT $!
    wait $!
    echo "$? $(cut -d, -f2- changes) $(grep -c 57014 errors)"
}
check "a subscription prints at once, and Ctrl-C ends it" "1 1,3 1" subscribe_and_interrupt

type_at_terminal() {
    {
        await screen 'freshet=>'
        printf 'SELECT sum(g %% 7) FROM generate_series(1, 1000000000000) g;\n'
        await screen '%.\[K'
        printf '\003'
        await screen 57014
        printf '\\pset format csv\nSELECT chr(27)\n|| 6 * 7;\n'
        await screen 'x1B42'
        printf '\\q\n'
    } | TERM=xterm script -qfec "exec freshet" screen >/dev/null
    echo "$(grep -c 57014 screen) $(grep -c 'x1B42' screen) $(grep -c chr history)"
}
check "a terminal has progress, Ctrl-C, history, and no raw escapes" "1 1 1" type_at_terminal

conclude
