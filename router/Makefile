export CGO_ENABLED := 0

.PHONY: bench bench-store

# ARGS takes the flags of ./bench, such as ARGS="-only calls -profile /tmp/profiles".
bench:
	go run ./bench $(ARGS)

# The tag adds PostgreSQL.
bench-store:
	go test -tags hosts -run '^$$' -bench . ./internal/store
