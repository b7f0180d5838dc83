export CGO_ENABLED := 0

.PHONY: run build test test-hosts lint bench dist

run: build
	bin/toolsift serve

build:
	$(MAKE) -C wasm build
	$(MAKE) -C web build
	rm -rf web/dashboard/bundle && mkdir web/dashboard/bundle
	cp web/sdk/dist/browser.js web/sdk/dist/toolsift.wasm web/dashboard/bundle/
	go build -tags bundle -o bin/toolsift ./cmd/toolsift

test: build
	$(MAKE) -C web install
	go test ./...
	$(MAKE) -C web test

test-hosts: build
	$(MAKE) -C web install
	go test -tags hosts -run '^TestHost' ./...
	$(MAKE) -C web test-hosts
