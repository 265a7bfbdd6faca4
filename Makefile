# Each target first installs the system packages that it needs and that are missing.

CARGO_TARGET_DIR ?= target
MPIRUN ?= mpirun
RANKS ?= 64
ARCH ?= $(shell uname -m)

# Under `make -j` these name descriptors that a recipe does not get, and Cargo warns of that.
unexport MAKEFLAGS MFLAGS

RELEASE := $(CARGO_TARGET_DIR)/release
TOOLS := $(abspath $(CARGO_TARGET_DIR))/tools

# Lets Open MPI 4 and 5 start more ranks than there are cores, and run in a root shell. Other launchers ignore it.
LAUNCH := OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout --foreground 600 $(MPIRUN)

# Where scripts/setup had to fetch a libclang, it comes without C headers, so the C compiler lends its own.
FETCHED_LIBCLANG = $(shell test -e $(TOOLS)/libclang/clang/native && echo $(TOOLS)/libclang/clang/native)
CARGO = $(if $(FETCHED_LIBCLANG),LIBCLANG_PATH=$(FETCHED_LIBCLANG) \
	BINDGEN_EXTRA_CLANG_ARGS="-isystem $(shell cc -print-file-name=include)" )cargo

.PHONY: demo install wheel conda test build-tests test-workspace test-mpis test-package test-pmu test-install lint bench
.PHONY: docs clear-skips lint-apart test-model test-valgrind setup-build setup-test setup-lint
.PHONY: build-mpich test-cluster setup-cluster setup-compiler setup-package setup-test-package

# One call of Cargo: two would build what they share twice, with different features.
demo: setup-build
	$(CARGO) build --release -p rtau-examples --bin ring -p rtau-cli --bin rtau
	@echo "PROFILEDIR=profiles $(MPIRUN) -n $(RANKS) $(RELEASE)/ring"
	@PROFILEDIR=profiles $(LAUNCH) -n $(RANKS) $(RELEASE)/ring
	@echo "The profiles are in $(CURDIR)/profiles. 'paraprof profiles' opens them, and so does rtau:"
	$(RELEASE)/rtau report profiles

install: setup-compiler
	scripts/install "$(PREFIX)"

# It makes the archive too.
wheel: setup-package
	scripts/package $(ARCH)

conda:
	test -e $(TOOLS)/rattler-build || micromamba create --quiet --yes --prefix $(TOOLS)/rattler-build --channel conda-forge rattler-build
	$(TOOLS)/rattler-build/bin/rattler-build build --experimental --recipe packaging --channel conda-forge --output-dir dist/conda

# The parts are independent, so `make -j test` overlaps one's downloads and waits with another's compiling.
# Every test that lacks something adds a line to this file.
export RTAU_TEST_SKIPS := $(abspath $(CARGO_TARGET_DIR))/skipped.txt

test: test-workspace test-mpis test-package test-pmu test-install test-model test-cluster
	@echo "Skipped for lack of something: $$(sort -u $(RTAU_TEST_SKIPS) | wc -l)"; sort -u $(RTAU_TEST_SKIPS)

test-workspace test-mpis test-package test-pmu test-install test-cluster: clear-skips
clear-skips:
	@mkdir -p $(CARGO_TARGET_DIR) && : >$(RTAU_TEST_SKIPS)

TESTED := --workspace --exclude rtau-benchmarks
BUILT_TESTS := $(CARGO_TARGET_DIR)/built-tests.json
build-tests: setup-build
	@mkdir -p $(CARGO_TARGET_DIR)
	$(CARGO) build $(TESTED) --lib --bins --tests --message-format=json-render-diagnostics >$(BUILT_TESTS)

test-workspace: export HATCHET_PYTHON ?= $(shell test -e $(TOOLS)/hatchet/installed.txt && echo $(TOOLS)/hatchet/bin/python)
test-workspace: export ANNOTATIONS_PYTHON ?= $(shell test -e $(TOOLS)/annotations/installed.txt && echo $(TOOLS)/annotations/bin/python)
test-workspace: build-tests setup-test
	$(CARGO) test $(TESTED) --no-fail-fast

build-mpich: build-tests setup-test
	$(CARGO:cargo=) scripts/test-mpi mpich

# MPICH 4 gets every test that uses MPI, and the others those of what differs between libraries.
test-mpis: build-mpich
	$(CARGO:cargo=) scripts/test-mpi mpich mpi
	for mpi in openmpi-5 mpich-5 standard intel; do \
		$(CARGO:cargo=) scripts/test-mpi $$mpi mpi_abi:: mpi_messages:: mpi_collectives:: run_mpi::the_c_ring || exit; done

test-package: wheel setup-test setup-test-package
	scripts/test-package $(ARCH)

# It runs the program that build-tests made, since `cargo test --test e2e` would compile another. The tests all start
# at once, so that their waits for Slurm overlap.
test-cluster: export CLUSTER_TOOLS := $(TOOLS)/cluster
test-cluster: export MPICH_SCENARIOS := $(abspath $(CARGO_TARGET_DIR))/mpis/mpich/debug/mpi-scenarios
test-cluster: build-mpich setup-cluster
	scripts/test-cluster "$$(grep -o '"executable":"[^"]*/e2e-[^"]*' $(BUILT_TESTS) | cut -d'"' -f4)" \
		--ignored --test-threads=16 cluster::

# The reference for commands and settings.
docs: setup-build
	RTAU_TEST_UPDATE_DOCS=1 $(CARGO) test $(TESTED) --tests the_manual_has

test-pmu:
	scripts/test-pmu

test-install: build-tests
	$(CARGO:cargo=) scripts/test-install

test-model:
	cargo test --manifest-path tests/model/Cargo.toml --target-dir $(CARGO_TARGET_DIR)/model

# This takes minutes, and so is not part of `make test`.
test-valgrind: setup-build
	$(CARGO) build $(TESTED) --lib --bins
	CARGO_BUILD_BUILD_DIR=$(abspath $(CARGO_TARGET_DIR)) $(CARGO) build -p rtau-examples --no-default-features \
		--target-dir $(CARGO_TARGET_DIR)/bare
	scripts/test-valgrind

lint: setup-lint lint-apart
	cargo fmt --all --check
	cargo fmt --check --manifest-path benchmarks/peers/Cargo.toml
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo fmt --check --manifest-path tests/model/Cargo.toml
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	cargo clippy -p rtau --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --workspace --no-deps --lib
	npm --prefix profiler-cli/page ci --silent
	npm --prefix profiler-cli/page run --silent lint
	shellcheck --external-sources .ci/run $$(grep -ls '^#!/usr/bin/env bash' scripts/* scripts/cluster/*)
	$(TOOLS)/linters/bin/ruff check --no-cache tests scripts benchmarks python examples
	$(TOOLS)/linters/bin/mypy --strict --ignore-missing-imports --cache-dir $(TOOLS)/mypy tests/readers scripts/*.py benchmarks/script.py python/rtau examples/*.py

# The packages outside the workspace. Their dependencies take minutes to check, and so this is not part of `make lint`.
CLIPPY_APART = cargo clippy --target-dir $(CARGO_TARGET_DIR)/apart --manifest-path
lint-apart:
	$(CLIPPY_APART) tests/model/Cargo.toml --all-targets -- -D warnings
	CUSTOM_LIBFUZZER_PATH=not/linked/libfuzzer.a $(CLIPPY_APART) fuzz/Cargo.toml -- -D warnings
	$(CLIPPY_APART) benchmarks/peers/Cargo.toml -- -D warnings

BENCHMARKS := bench-calls bench-peers bench-programs bench-build bench-output bench-release
.PHONY: build-benchmarks $(BENCHMARKS)
$(BENCHMARKS): export PROFILEDIR := $(abspath $(CARGO_TARGET_DIR))/bench-profiles
$(BENCHMARKS): build-benchmarks

# One at a time, even under `make -j`.
bench:
	@$(MAKE) --jobs=1 --no-print-directory $(BENCHMARKS)

# Built apart, as users get them, since one build would merge their features.
build-benchmarks: setup-build
	@for package in benchmarks examples cli preload; do $(CARGO) build --quiet --release -p rtau-$$package || exit; done

bench-calls:
	@$(RELEASE)/bench-timers
	@$(LAUNCH) -n 1 $(RELEASE)/bench-mpi
	@$(LAUNCH) -n 1 $(RELEASE)/bench-preloaded
	@$(LAUNCH) -n 1 $(RELEASE)/bench-preloaded --sample
	@TAU_THROTTLE=1 $(RELEASE)/bench-throttle
	@rm -rf $(PROFILEDIR); $(RELEASE)/bench-once

bench-peers:
	@cargo run --quiet --release --manifest-path benchmarks/peers/Cargo.toml --target-dir $(CARGO_TARGET_DIR)/peers
	@$(RELEASE)/bench-rivals

SOLVER := jacobi --threads 1 --size 1024 --steps 200
LAMMPS := lmp -log none -in benchmarks/melt.lammps
LULESH ?= lulesh2.0
PYTHON ?= /usr/bin/python3
# Both at rtau's rate, with stacks.
PERF = perf record --quiet -F 100 --call-graph dwarf -o /dev/null --
PY_SPY = py-spy record --rate 100 --native --format raw --output $(PROFILEDIR).txt --
# The label, the launcher, the profiler and the program.
PAIRED = $(RELEASE)/bench-paired "$(1)" "$(2) $(4)" "$(2) $(3) $(4)"
bench-programs:
	@CARGO_BUILD_BUILD_DIR=$(abspath $(CARGO_TARGET_DIR)) $(CARGO) build --quiet --release -p rtau-examples --bin jacobi \
		--no-default-features --target-dir $(CARGO_TARGET_DIR)/bare
	@$(RELEASE)/bench-paired 'The annotated solver' '$(LAUNCH) -n 2 $(CARGO_TARGET_DIR)/bare/release/$(SOLVER)' \
		'$(LAUNCH) -n 2 $(RELEASE)/$(SOLVER)'
	@command -v lmp >/dev/null || { echo "LAMMPS is skipped: there is no lmp"; exit 0; }; \
	$(call PAIRED,LAMMPS under rtau run,$(LAUNCH) -n 2,$(RELEASE)/rtau run --,$(LAMMPS) -var steps 3000) 1.01 12; \
	$(call PAIRED,LAMMPS without steps,,$(RELEASE)/rtau run --,$(LAMMPS) -var steps 0) 1.1 30; \
	command -v perf >/dev/null || { echo "perf is skipped: there is none"; exit 0; }; \
	$(call PAIRED,LAMMPS under perf,$(LAUNCH) -n 2,$(PERF),$(LAMMPS) -var steps 3000) 1.01 6
	@command -v $(LULESH) >/dev/null || { echo "LULESH is skipped: set LULESH to a build with OpenMP"; exit 0; }; \
	$(call PAIRED,LULESH on two threads under rtau run,OMP_NUM_THREADS=2,$(RELEASE)/rtau run --,$(LULESH) -q -s 30 -i 400) 1.02 12
	@$(PYTHON) -c 'import numpy' || { echo "Python is skipped: there is no NumPy"; exit 0; }; \
	for load in arrays:1.05 calls:1.25; do script="benchmarks/script.py $${load%:*}"; \
	$(call PAIRED,Python ($${load%:*}) under rtau run,,$(RELEASE)/rtau run --,$(PYTHON) $$script) $${load#*:} 20; \
	command -v py-spy >/dev/null || { echo "py-spy is skipped: there is none"; continue; }; \
	$(call PAIRED,Python ($${load%:*}) under py-spy,,$(PY_SPY),$(PYTHON) $$script) $${load#*:} 20; done

bench-build:
	@$(CARGO:cargo=) scripts/bench-build

bench-release:
	@LAUNCH='$(LAUNCH)' $(CARGO:cargo=) scripts/bench-release

bench-output:
	@cargo bench --quiet -p rtau-cli --bench report --bench trace
	@cargo bench --quiet -p rtau-cli --bench report -- 40960
	@$(RELEASE)/bench-scale
	@for ranks in 4 16 64; do for format in profile merged; do \
		TAU_PROFILE_FORMAT=$$format $(LAUNCH) -n $$ranks $(RELEASE)/bench-scale rank || exit; done; done

setup-test setup-cluster setup-lint: setup-build
setup-compiler setup-build setup-test setup-cluster setup-package setup-test-package setup-lint:
	@scripts/setup $(@:setup-%=%)
