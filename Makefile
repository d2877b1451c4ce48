ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
in_root = $(patsubst $(ROOT)/%,%,$(sort $(wildcard $(addprefix $(ROOT)/,$(1)))))

EXTENSION = skewjoin
MODULE_big = skewjoin
DATA = $(call in_root,skewjoin--*.sql)
OBJS = $(patsubst %.c,%.o,$(call in_root,src/*.c src/*/*.c))

REGRESS = setup $(filter-out setup,$(basename $(notdir $(call in_root,sql/*.sql))))
REGRESS_OPTS = --inputdir=$(ROOT) --encoding=UTF8 --no-locale --load-extension=skewjoin
ISOLATION = $(basename $(notdir $(call in_root,specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(ROOT) --load-extension=skewjoin

# Hidden symbols cannot collide with the server's, and are called directly; so are the server's own.
PG_CPPFLAGS = -I$(ROOT)/src -DPGDLLEXPORT='__attribute__((visibility("default")))'
PG_CFLAGS = -O3 -fvisibility=hidden -fno-plt
override with_llvm = no

# The compiler lists each object's headers beside it.
DEPENDENCIES = $(OBJS:.o=.d)
PG_CPPFLAGS += -MMD -MP
EXTRA_CLEAN = $(DEPENDENCIES)

# Callbacks have the parameters that the server gives them, used or not.
ifdef STRICT
PG_CFLAGS += -Wall -Wextra -Werror -Wno-unused-parameter -isystem $(includedir_server)
endif

PG_CONFIG ?= pg_config
export PG_CONFIG

# The commands below install PostgreSQL if need be, so they must do without PGXS.
COMMANDS = demo test bench lint matrix differential mutants sanitize sqlsmith fuzz soak billions dist deb check-packages

ifeq ($(filter $(COMMANDS),$(MAKECMDGOALS)),)
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's server headers were not found: install postgresql-server-dev-NN, or set PG_CONFIG)
endif
include $(PGXS)
# The server may have been built by a newer compiler than ours.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
$(OBJS): Makefile | folders
-include $(DEPENDENCIES)

# For a build outside the source tree.
.PHONY: folders
folders:
	@mkdir -p $(sort $(dir $(OBJS)))
else
include tools/commands.mk
endif
