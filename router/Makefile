export CGO_ENABLED := 0

.PHONY: bench

# ARGS takes the flags of ./bench, such as ARGS="-only calls -profile /tmp/profiles".
bench:
	go run ./bench $(ARGS)
