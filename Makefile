# The short way in. CMake does the building; see docs/testing.md.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local

.PHONY: all configure test demo bench install package test-python fuzz lint format clean

all: configure
	@cmake --build $(BUILD)

configure:
	@scripts/install-packages.sh build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

test: all
	@scripts/run-tests.sh $(BUILD)

demo: configure
	@cmake --build $(BUILD) --target demo
	@$(BUILD)/examples/demo

# The cluster suite needs the Python package, built for the environment's Python.
bench: configure
	@scripts/with-environment.sh sh -c \
		'cmake -B $(BUILD) -DFRESHET_PYTHON=ON -DPython_EXECUTABLE="$$(command -v python)" >/dev/null'
	@cmake --build $(BUILD)
	@scripts/with-environment.sh python bench/run.py --build $(BUILD) $(BENCH)

install: configure
	@cmake --build $(BUILD) --target freshet freshet_shared freshet_archive
	@cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

package: configure
	@scripts/install-packages.sh package
	@cmake --build $(BUILD) --target freshet freshet_shared freshet_archive
	@cd $(BUILD) && cpack

test-python: configure
	@scripts/with-environment.sh scripts/test-python.sh $(BUILD)

fuzz:
	@scripts/install-packages.sh build fuzz
	@scripts/fuzz.sh $(FUZZ)

lint: configure
	@scripts/install-packages.sh lint
	@scripts/lint.sh $(BUILD)
	@scripts/with-environment.sh scripts/lint-python.sh

format:
	@git ls-files '*.c' '*.h' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
