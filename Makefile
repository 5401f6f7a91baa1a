# docs/contributing.md says what each target needs. `dev` and `test` need only Go.

ONEPER_PYTHON ?= python3
export ONEPER_PYTHON
FUZZTIME ?= 30s

# Go's ./... stops at a module's edge, so each module is named.
MODULES = . bench test/browser tools

# The tag of this commit without its v, or else the JavaScript package's version and the commit.
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --exact-match --dirty 2>/dev/null || echo $$(node -p 'require("./web/package.json").version')-g$$(git describe --always --dirty --exclude '*')))

.PHONY: dev dist lint-dist stripe-shop test test-race check lint lint-templates lint-js test-moto test-browser test-example test-large test-sam fuzz soak mutate bench bench-routes bench-commands simulate

dev:
	@go build -o build/oneper ./cmd/oneper
	@exec build/oneper dev $(ARGS)

stripe-shop: web/node_modules examples/stripe-shop/node_modules
	@go build -o build/oneper ./cmd/oneper
	@exec node examples/stripe-shop/simulated/main.js $(ARGS)

dist: web/node_modules
	rm -rf build/dist
	mkdir -p build/dist
	cd web && npm pack --pack-destination ../build/dist
	VERSION=$(VERSION) goreleaser release --snapshot --clean --timeout 2h
	cp build/goreleaser/*.tar.gz build/goreleaser/*.zip build/goreleaser/checksums.txt build/dist

%/node_modules: %/package-lock.json
	cd $* && npm ci
	@touch $@

# The browser tests need Chromium, so here they are only compiled.
test:
	go test ./...
	go -C bench test ./...
	go -C tools test ./...
	go test ./test/faultsim -run TestSeeds -seeds 300
	go -C test/browser vet ./...

# The race detector needs cgo, and makes the tests several times as dear. It sees only the simulation's first few seeds.
test-race:
	go test -race -timeout 30m ./...
	go -C bench test -race ./...

check: lint lint-dist lint-templates lint-js test test-race test-moto test-browser test-example

lint:
	@unformatted=$$(git ls-files '*.go' | xargs gofmt -l); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	for module in $(MODULES); do (cd $$module && go vet -tags large ./... && golangci-lint run) || exit 1; done

lint-dist:
	goreleaser check

lint-templates:
	infra/lint-templates

lint-js: web/node_modules examples/stripe-shop/node_modules
	cd web && npm run check
	cd examples/stripe-shop && npm run check
	cd bench/powertools && npm ci --ignore-scripts && npm run check

test-moto:
	$(ONEPER_PYTHON) tools/with-moto.py go test -count=1 -timeout 30m ./test/scenario

# Go cannot see the JavaScript that these tests run, so it must not reuse their results.
test-browser: web/node_modules examples/stripe-shop/node_modules
	go -C test/browser test -count=1 -timeout 30m ./...

test-example: web/node_modules examples/stripe-shop/node_modules
	go build -o build/oneper ./cmd/oneper
	cd examples/stripe-shop && npm test

test-large:
	go test -tags large -run Large -v -timeout 30m ./test/scenario ./internal/service/roster

test-sam:
	go test -count=1 ./functions -sam

fuzz:
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz Tokens ./internal/service/token
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz Cursors ./internal/service/token
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz Amounts ./internal/service/money
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz RequestBodies ./test/scenario

soak:
	go test ./test/faultsim -v -count=1 -timeout 0 -run TestSoak -seed 1000 -buyers 30 $(or $(ARGS),-requests 1000000)

mutate:
	go -C tools build -o ../build/mutate ./mutate
	build/mutate $(ARGS)

bench:
	go -C bench build -o ../build/compare ./compare
	build/compare $(ARGS)

bench-routes:
	go -C bench test ./routes -run '^$$' -bench Routes -benchmem -benchtime 20x

bench-commands:
	go -C bench test ./routes -run '^$$' -bench Commands -benchtime 3x -timeout 30m

simulate:
	go -C bench build -o ../build/scale ./scale
	build/scale $(ARGS)

# What `sam build` calls, one target for each function in template.yaml.
build-TokensFunction: package = tokens
build-OrdersFunction: package = orders
build-AdminFunction: package = admin
build-SettlerFunction: package = settler
build-PublisherFunction: package = publisher
build-SweeperFunction: package = sweeper
build-QueueFunction: package = queue
build-WebhooksFunction: package = webhooks
build-TokensFunction build-OrdersFunction build-AdminFunction build-SettlerFunction build-PublisherFunction build-SweeperFunction build-QueueFunction build-WebhooksFunction:
	GOOS=linux GOARCH=arm64 CGO_ENABLED=0 go build -trimpath -tags lambda.norpc -ldflags "-s -w" -o "$(ARTIFACTS_DIR)/bootstrap" ./functions/$(package)
