# Each command installs the packages that it lacks, and uses only throwaway servers.
# ARGS passes options on; ARGS=--help lists them.

PYTHON ?= /usr/bin/python3
NEED = tools/install-packages server
VERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" skewjoin.control)

.PHONY: $(COMMANDS)

demo:
	@$(NEED)
	@$(PYTHON) -m tools.demo

test:
	@$(NEED) python3-pytest
	$(PYTHON) -m pytest $(ARGS)

bench:
	@$(NEED) $(if $(filter overhead,$(ARGS)),valgrind)
	@$(PYTHON) -m bench.run $(ARGS)

lint:
	@$(NEED) clang-format clang-tidy shellcheck black flake8 mypy python3-pytest
	tools/lint

matrix:
	@$(NEED) python3-pytest
	$(PYTHON) -m tools.matrix $(ARGS)

differential mutants sanitize soak billions:
	@$(NEED)
	$(PYTHON) -m test.$@ $(ARGS)

sqlsmith:
	@$(NEED) sqlsmith
	$(PYTHON) -m test.sqlsmith $(ARGS)

fuzz:
	@$(NEED) clang libclang-rt-dev g++
	$(PYTHON) -m test.fuzz $(ARGS)

dist:
	mkdir -p build
	git archive --format zip --prefix=skewjoin-$(VERSION)/ -o build/skewjoin-$(VERSION).zip HEAD

deb:
	@$(NEED) build-essential debhelper postgresql-server-dev-all
	tools/build-deb

check-packages: dist deb
	$(PYTHON) -m test.packages
