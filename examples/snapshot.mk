# Snapshots every table of one PostgreSQL schema as a Parquet file: make -f snapshot.mk -j4 -k SCHEMA=public
# A file appears only when it is complete, so a second make reads just the tables that failed.
SCHEMA ?= public
ifndef DAY
DAY := $(shell date +%Y-%m-%d)
endif
export SCHEMA DAY
DIRECTORY := snapshot/$(DAY)

# Make cannot quote a target, so tables.json maps a plain key to each table's name. The checksum keeps "A b" and "a B" apart.
define TO_KEYS
def checksum: reduce explode[] as $$code (0; (. * 131 + $$code) % 999999937);
def key: if test("\\A[a-z][a-z0-9_]*\\z") then . else
  [(ascii_downcase | scan("[a-z0-9]+")), (checksum | tostring)] | join("_") end;
[inputs | objects | select(.schema == env.SCHEMA and .kind == "table") | {key: (.name | key), value: .name}]
| if length > 0 then from_entries else error("no tables in the schema \(env.SCHEMA)") end
endef
export TO_KEYS

.DELETE_ON_ERROR:
.PHONY: all
all: $(DIRECTORY)/tables.json
	$(MAKE) -f snapshot.mk $$(jq -r 'keys[] | "$(DIRECTORY)/\(.).parquet"' $<)

$(DIRECTORY)/tables.json:
	mkdir -p $(@D)
	pg-read --list > $(@D)/list.ndjson
	jq -n "$$TO_KEYS" $(@D)/list.ndjson > $@

$(DIRECTORY)/%.parquet:
	pg-read --table "$$(jq -r '.["$*"]' $(@D)/tables.json)" | file-write $@
