PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start hundreds of processes. Without cached bytecode, each compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-integrations soak lint lint-console docs bench lock client-types

demo: $(VENV)/.installed
	@$(BIN)/python examples/demo.py

test: $(VENV)/.installed
	$(BIN)/python -m pytest -n auto $(TESTS)

# Against the real systems, which it installs. SYSTEMS=mem0 picks some.
test-integrations:
	integrations/run $(SYSTEMS)

# The seeded tests at full length: 1,000 simulations, 200 kills and a long search for bad input.
soak: $(VENV)/.installed
	STATEFUSE_SOAK=1 $(BIN)/python -m pytest -n auto -rP --timeout=0 --hypothesis-profile=soak tests/durability tests/model tests/history

bench: .venv-bench/.installed
	.venv-bench/bin/python -m benchmarks $(BENCH)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site in site/, with the API and the commands. Any warning is an error.
docs: .venv-docs/.installed
	.venv-docs/bin/mkdocs build --strict

# Needs Node.js and npm. The browser tests take axe from the same packages.
lint-console: node_modules/.package-lock.json
	npm run --silent lint

node_modules/.package-lock.json: package-lock.json
	npm ci --silent --no-audit --no-fund --ignore-scripts

# Needs Node.js. Run it after changing a route of the HTTP API.
OPENAPI := import json, statefuse.server as s; from statefuse import Memory; print(json.dumps(s.create_app(Memory()).openapi()))
client-types: $(VENV)/.installed
	npm ci --prefix clients/typescript --silent --ignore-scripts --no-audit --no-fund
	$(BIN)/python -c '$(OPENAPI)' | node clients/typescript/generate.js

# Needs uv. Run it after changing a dependency in pyproject.toml.
PIN := uv pip compile --quiet --universal --no-header --no-annotate
LOCK := $(PIN) pyproject.toml
EXTRAS := --python-version 3.10 --extra llm --extra mcp --extra postgres --extra server --extra testing
SYSTEM := --python-version 3.11 --group integrations
FRAMEWORK = $(LOCK) integrations/$1/requirements.in --python-version 3.11 $2 -o integrations/$1/requirements.lock
lock:
	$(LOCK) $(EXTRAS) --group test --group lint -o requirements.lock
	$(LOCK) $(EXTRAS) --resolution lowest-direct | $(LOCK) $(EXTRAS) --group test -c - -o .ci/lowest.lock
	$(LOCK) $(EXTRAS) --group bench -o benchmarks/requirements.lock
	$(LOCK) --python-version 3.10 --group docs -o docs/requirements.lock
	$(LOCK) $(SYSTEM) --extra graphiti -o integrations/graphiti/requirements.lock
	$(LOCK) $(SYSTEM) --extra embeddings --extra postgres -o integrations/hybrid/requirements.lock
	$(LOCK) $(SYSTEM) --extra langmem --extra judge --group integrations-langmem -o integrations/langmem/requirements.lock
	$(LOCK) $(SYSTEM) --extra letta -o integrations/letta/requirements.lock
	$(PIN) --python-version 3.11 integrations/letta/server.in -o integrations/letta/server.lock
	$(LOCK) $(SYSTEM) --extra llm --group integrations-llm -o integrations/llm/requirements.lock
	$(LOCK) $(SYSTEM) --extra mem0 --group integrations-mem0 -o integrations/mem0/requirements.lock
	$(LOCK) --python-version 3.11 --extra s3 --extra testing -o integrations/s3/requirements.lock
	$(LOCK) --python-version 3.11 --extra server --extra testing -o integrations/typescript/requirements.lock
	$(LOCK) --python-version 3.11 --extra testing -o integrations/yjs/requirements.lock
	$(call FRAMEWORK,a2a,--extra a2a)
	$(call FRAMEWORK,agno,--extra agno)
	$(call FRAMEWORK,clients,)
	$(call FRAMEWORK,crewai,--extra crewai)
	$(call FRAMEWORK,frameworks,$(addprefix --extra ,autogen dspy haystack llama-index openai-agents semantic-kernel))
	$(call FRAMEWORK,deploy,--extra testing)
	$(call FRAMEWORK,langgraph,--extra langgraph)
	$(call FRAMEWORK,weaveflow,--extra weaveflow)

$(VENV)/.installed: requirements.lock
.venv-bench/.installed: benchmarks/requirements.lock
.venv-docs/.installed: docs/requirements.lock
$(VENV)/.installed .venv-bench/.installed .venv-docs/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r $(filter %.lock,$^)
	$(@D)/bin/python -m pip install --quiet --no-deps -e .
	touch $@
