# Each target first installs the packages that it needs and that are missing.

attestd := .build/release/attestd
chaos := .build/release/attestd-chaos $(abspath $(attestd))
venv := .build/venv
stubs := .build/python/attestd
protos := $(wildcard Protos/attestd/v1/*.proto)
swift_files := Package.swift Examples Sources Tests
# The program carries Swift's runtime. Run-time exclusivity checks are costly, and stay on in the Swift tests.
release_flags := --static-swift-stdlib -Xswiftc -use-ld=lld -Xswiftc -enforce-exclusivity=unchecked
# swift build with Intel's crypto_mb, where it can be had.
swift_build := Scripts/with-crypto-mb swift build

PREFIX = /usr/local
# For each Redis set-up in a chaos run, and for each parser that is fuzzed.
CALLS = 1000000
FAULTS = 34
SECONDS_EACH = 600
# For each gateway that the chaos run floods.
FLOOD_SECONDS = 30
# The last release, whose public Swift API must go on working, and whose data the tests of an upgrade start from.
RELEASE = 5b33ee6faf2659c3a104f2443a55949360184eff

.PHONY: build run demo example example-chat example-site example-backend install package client-package test bench chaos fuzz sanitize api-check lint format generate clean

build:
	@Scripts/setup build
	$(swift_build) --configuration release --product attestd $(release_flags)

run: build
	$(attestd) serve --dev

demo: build
	@$(attestd) demo

example: build
	@Scripts/setup example
	$(swift_build) --product example-app
	@Scripts/example shop

example-chat: build client-package
	@Scripts/setup example
	@Scripts/example chat

example-site: $(stubs)
	PYTHONPATH=$(dir $(stubs)) $(venv)/bin/python Examples/middleware/shop.py

example-backend: $(stubs)
	PYTHONPATH=$(dir $(stubs)) $(venv)/bin/python Examples/backend/backend.py

install: build
	Scripts/install "$(DESTDIR)$(PREFIX)"

package: build
	@Scripts/setup package
	Scripts/package

client-package:
	@Scripts/setup client
	@Scripts/client-package

test: build client-package $(stubs)
	@Scripts/setup test
	$(swift_build) --build-tests
	swift test --skip-build
	Scripts/build-go
	Scripts/fetch-gateways
	Scripts/fetch-kubernetes
	Scripts/build-release $(RELEASE)
	ATTESTD=$(abspath $(attestd)) $(venv)/bin/pytest

bench: build client-package $(venv)/ready
	@Scripts/setup bench
	Scripts/build-go
	Scripts/fetch-gateways
	$(venv)/bin/python Benchmarks/run.py .build/bench $(PARTS)

chaos: build $(venv)/ready
	@Scripts/setup chaos
	$(swift_build) --configuration release --product attestd-chaos $(release_flags)
	$(chaos) single 0 0 --plant
	$(chaos) single $(CALLS) $(FAULTS)
	$(chaos) sentinel $(CALLS) $(FAULTS)
	$(chaos) cluster $(CALLS) $(FAULTS)
	$(chaos) sentinel $(CALLS) $(FAULTS) --min-replicas
	Scripts/fetch-gateways
	PYTHONPATH=Benchmarks $(venv)/bin/python Tests/Flood/flood.py $(FLOOD_SECONDS)

fuzz:
	@Scripts/setup build
	Scripts/fuzz $(SECONDS_EACH)

sanitize:
	@Scripts/setup build
	Scripts/sanitize

api-check:
	@Scripts/setup api-check
	swift package diagnose-api-breaking-changes $(RELEASE) --breakage-allowlist-path Tests/api-allowlist.txt \
	    --products AttestVerifier --products AttestClient --products AttestDebugDevice

lint: $(stubs)
	@Scripts/setup lint
	swift format lint --strict --recursive --parallel $(swift_files)
	$(swift_build) --scratch-path .build/lint -Xswiftc -warnings-as-errors
	Scripts/check-adapters
	Scripts/generate --check
	shellcheck $(filter-out %.proto,$(wildcard Scripts/*)) Deploy/debian/* .ci/run
	Scripts/actionlint
	! gofmt -l Deploy/gateways Examples/middleware Benchmarks/baseline | grep .
	node --check Examples/middleware/shop.mjs
	Scripts/check-javascript
	$(venv)/bin/ruff check
	$(venv)/bin/ruff format --check
	$(venv)/bin/mypy

format: $(venv)/ready
	swift format --in-place --recursive --parallel $(swift_files)
	$(venv)/bin/ruff format
	Scripts/check-javascript --write

generate:
	@Scripts/setup lint
	Scripts/generate

clean:
	rm -rf .build

$(venv)/ready: Benchmarks/requirements.txt Tests/requirements.txt
	@Scripts/setup python
	python3 -m venv $(venv)
	$(venv)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(stubs): $(protos) $(venv)/ready
	@mkdir -p $(@D)
	$(venv)/bin/python -m grpc_tools.protoc -I Protos --python_out=$(@D) --pyi_out=$(@D) --grpc_python_out=$(@D) $(protos)
	@touch $@
