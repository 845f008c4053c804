# Every target does its own set-up. They need a C compiler, and Node.js 20 or later with npm.
export PATH := $(PATH):$(HOME)/.cargo/bin

.PHONY: bench build demo dist test test-all test-real lint openapi tools

build: tools
	cargo build --release --locked

demo: build
	target/release/tallycube demo --folder demo

dist: build
	scripts/dist.sh target/release/tallycube

test: tools
	cargo test --locked

test-all: test test-real

# Real servers and clients, which the scripts install.
test-real: tools
	scripts/dashboard.sh test
	scripts/mariadb.sh
	home=$$(scripts/spark.sh) && mysqld=$$(scripts/mysql.sh) && postgres=$$(scripts/postgres.sh) && \
		SPARK_HOME=$$home MYSQL_SERVER=$$mysqld POSTGRES_BIN=$$postgres \
		cargo test --locked --test it -- --ignored --skip public_data
	scripts/clients.sh
	scripts/try-dist.sh target/debug/tallycube

# Flags go in BENCH: make bench BENCH="--sizes 1M --shapes typical"
bench: tools
	cargo build --release --locked --bin tallycube --example bare
	loadtest/run.sh $(BENCH)

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	scripts/dashboard.sh lint
	scripts/lint-python.sh

openapi: tools
	cargo run --locked -q -- openapi > openapi/tallycube.json.new
	mv openapi/tallycube.json.new openapi/tallycube.json

tools:
	@scripts/tools.sh
