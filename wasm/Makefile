export CGO_ENABLED := 0
MODULE ?= ../bin/toolsift.wasm

.PHONY: build bench

build:
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -ldflags='-s -w' -o $(MODULE) ./module
	go run ./module/internal/relink $(MODULE)

# Run by the top-level make bench, which builds everything first. PARTS may name some of: quality tokens speed browser.
bench:
	@test -d "$(DATA)" || { echo "Give the folder of the catalogs and queries: make bench DATA=..." >&2; exit 2; }
	go build -o ../bin/bench-bluge ./bench/bluge
	node bench/run.js "$(DATA)" $(PARTS)
