#!/usr/bin/env bash
# Installs the Debian packages that the named groups need and that are missing.
set -euo pipefail

declare -A groups=(
    [build]="gcc libc6-dev cmake ninja-build pkg-config tzdata libxxhash-dev liblz4-dev libzstd-dev
             libsnappy-dev zlib1g-dev libbrotli-dev libpcre2-dev libutf8proc-dev libedit-dev
             libuv1-dev libssl-dev libcmocka-dev libpq-dev libsqlite3-dev"
    [clients]="postgresql-client openssl python3-pytest python3-psycopg python3-psycopg2
               python3-asyncpg python3-sqlalchemy libpostgresql-jdbc-java chromium"
    [java]="default-jdk-headless"
    [node]="nodejs npm"
    [package]="dpkg-dev file"
    [fuzz]="clang libclang-rt-dev llvm"
    [lint]="clang clang-format clang-tidy python3"
)

# Elsewhere, CMake names whatever is missing.
command -v dpkg-query >/dev/null || exit 0

missing=()
for group in "$@"; do
    for package in ${groups[$group]}; do
        status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
        [[ $status == installed* ]] || missing+=("$package")
    done
done
((${#missing[@]})) || exit 0

echo "Installing missing packages: ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
