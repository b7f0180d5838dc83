.PHONY: bench

# Needs bin/toolsift, from "make build" at the top. RECORDS replaces the 1,000,000.
bench:
	@test -d "$(DATA)" || { echo "Give the folder that holds real-large/catalog.json: make bench DATA=..." >&2; exit 2; }
	$(MAKE) -C .. install
	node bench/main.js "$(DATA)/real-large/catalog.json" $(RECORDS)
