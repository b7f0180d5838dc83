BIN := node_modules/.bin

.PHONY: build install test test-hosts lint format dist

build:
	mkdir -p sdk/dist
	cp ../bin/toolsift.wasm sdk/dist/
	touch sdk/dist/browser.js

# The copy of the lock file records what is installed, whatever the files' dates say.
install:
	@cmp -s package-lock.json node_modules/.installed || \
		{ npm ci --ignore-scripts && cp package-lock.json node_modules/.installed; }

test: install
	node --test $(wildcard sdk/test/*.test.js dashboard/test/*.test.*)

test-hosts: install

lint: install
	cd .. && web/$(BIN)/biome ci --error-on-warnings .

format: install
	cd .. && web/$(BIN)/biome check --write .
