# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the module. This file is the way in to it, and to everything else.

KDIR ?= /lib/modules/$(shell uname -r)/build
CARGO ?= cargo
PREFIX ?= /usr/local
INSTALL_MOD_PATH ?= $(DESTDIR)

# dash and zsh pass NAME=~/folder on with its tilde.
expand_home = $(patsubst ~/%,$(HOME)/%,$(1))
kdir = $(call expand_home,$(KDIR))

kbuild = $(MAKE) -C $(kdir) M=$(CURDIR) MO=$(CURDIR)/build/module
unfit = $(shell ARCH='$(ARCH)' CROSS_COMPILE='$(CROSS_COMPILE)' LLVM='$(LLVM)' RUSTC='$(RUSTC)' \
	BINDGEN='$(BINDGEN)' scripts/why-unfit '$(kdir)')
stop_if = $(if $(1),$(error $(1)))

.PHONY: modules modules_install install srioctl dist demo demo-pair shell test test-all lint soak bench \
	check-configs clean help

modules: ## Build srio.ko against KDIR, with ARCH and CROSS_COMPILE
	$(call stop_if,$(unfit))
	@mkdir -p build/module
	$(kbuild) modules
	@cmp -s build/module/srio.ko srio.ko || cp build/module/srio.ko srio.ko

modules_install: modules ## Install it under INSTALL_MOD_PATH
	$(kbuild) INSTALL_MOD_PATH='$(abspath $(call expand_home,$(INSTALL_MOD_PATH)))' modules_install

install: $(if $(filter file,$(origin KDIR)),,modules_install)
install: ## Install srioctl, the headers, the crate and the examples under DESTDIR and PREFIX; with KDIR, the module too
	@DESTDIR='$(call expand_home,$(DESTDIR))' PREFIX='$(call expand_home,$(PREFIX))' scripts/install

# A folder of its own, since the build root's cargo is another version.
srioctl: ## Build srioctl for this machine, with its own cargo and nothing else
	$(CARGO) build --release --locked --package srioctl --target-dir build/host
	@echo 'srioctl is $(CURDIR)/build/host/release/srioctl'

dist: ## Pack the last commit into a source archive in build/
	@scripts/dist

demo: ## Show the driver at work on a simulated backplane
	@scripts/vm scripts/demo/single.sh

demo-pair: ## Show two Linux nodes finding and pinging each other
	@scripts/vm --fabric pair --peer peer=scripts/demo/pair.sh scripts/demo/pair.sh

shell: ## Open a shell in the guest
	@scripts/vm --shell

test: ## Lint, and run the tests, with the long ones cut short
	@scripts/test

test-all: ## All at full length, other kernels and configurations, and the long campaigns
	@scripts/test --all
	@scripts/check-configs
	@scripts/soak

lint: ## Run rustfmt, clippy, shellcheck and checkpatch
	@scripts/lint

soak: ## Run the long fault campaign on each controller
	@scripts/soak

bench: ## Measure srio beside mainline's driver
	@scripts/bench

check-configs: ## Build the module against other kernel configurations
	@scripts/check-configs

clean: ## Remove what was built here; the cache of kernels and tools stays
	rm -rf build srio.ko

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z_-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile
