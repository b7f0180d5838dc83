export CGO_ENABLED := 0

.PHONY: build

build:
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -ldflags='-s -w' -o ../bin/toolsift.wasm ./module
