# Installs the build, moves the tree, and builds the examples against it in each way that users do.
source "$(dirname "$0")/checks.sh"

cmake --install "$build" --prefix "$scratch/first" >/dev/null && mv first prefix
export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig

foreign_symbols() { nm --defined-only "$@" | awk 'NF == 3 && $3 !~ /^freshet_/ { print $3 }'; }
check "the shared library exports only its own names" "" foreign_symbols -D prefix/lib/libfreshet.so
check "so does the static library" "" foreign_symbols -g prefix/lib/libfreshet.a
check "the program runs" 1 prefix/bin/freshet -At -c "SELECT 1"
check "the man page is there" "" test -s prefix/share/man/man1/freshet.1

read -ra flags < <(pkg-config --cflags --libs freshet)
for example in "$root"/examples/*.c; do
    check "$example builds with pkg-config" "" cc "$example" "${flags[@]}" -o example
done

with_cmake() {
    cmake -S "$root/tests/programs/consumer" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" \
        >log && cmake --build consumer >log && consumer/shared && consumer/static
}
check "CMake finds both libraries" $'3 rows\n3 rows' with_cmake

conclude
