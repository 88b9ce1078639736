# Installing and packaging. Included by the Makefile.

.PHONY: install install-core install-node uninstall copy-version image deb rpm

# $(call install_for_bindir,FILE,DIRECTORY), by a rename: an engine must never see half a hooks.d file.
define install_for_bindir
	sed 's|/usr/bin/oci-perf|$(BINDIR)/oci-perf|' $(1) | install -D -m 644 /dev/stdin $(DESTDIR)$(2)/.$(notdir $(1)).new
	mv $(DESTDIR)$(2)/.$(notdir $(1)).new $(DESTDIR)$(2)/$(notdir $(1))

endef

# Likewise: a container may be starting.
define install_program
	install -D $(BUILD)/$(1) $(DESTDIR)$(BINDIR)/.$(1).new
	mv $(DESTDIR)$(BINDIR)/.$(1).new $(DESTDIR)$(BINDIR)/$(1)

endef

CORE_UNITS := oci-perf-shared.service oci-perf-sweep.service oci-perf-sweep.timer

install: install-core install-node

install-core: $(BUILD)/oci-perf-hook $(BUILD)/oci-perf $(BUILD)/oci-perf-symbolizer
	$(foreach program,$(notdir $^),$(call install_program,$(program)))
	$(call install_for_bindir,hooks.d/oci-perf.json,$(HOOKSDIR))
	$(foreach unit,$(CORE_UNITS),$(call install_for_bindir,packaging/systemd/$(unit),$(UNITDIR)))
	$(BUILD)/oci-perf help --man >$(BUILD)/oci-perf.1
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/man/man1 $(BUILD)/oci-perf.1 docs/man/oci-perf-hook.1 docs/man/oci-perf-symbolizer.1
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/man/man5 docs/man/oci-perf-config.5
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/oci-perf docs/report.schema.json
	install -D -m 644 packaging/completion.bash $(DESTDIR)$(DATADIR)/bash-completion/completions/oci-perf
	install -D -m 644 packaging/completion.zsh $(DESTDIR)$(ZSHDIR)/_oci-perf

install-node: $(BUILD)/oci-perf-node $(BUILD)/oci-perf-cluster
	$(foreach program,$(notdir $^),$(call install_program,$(program)))
	install -D packaging/kubectl-oci_perf $(DESTDIR)$(BINDIR)/kubectl-oci_perf
	$(call install_for_bindir,packaging/systemd/oci-perf-node.service,$(UNITDIR))
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/man/man1 docs/man/oci-perf-node.1 docs/man/oci-perf-cluster.1 docs/man/kubectl-oci_perf.1
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/oci-perf-node packaging/kubernetes/oci-perf-node.yaml \
		packaging/prometheus/rules.yaml packaging/grafana/dashboard.json

# A staged tree has no engines.
uninstall:
	$(if $(DESTDIR),,[ ! -x $(BINDIR)/oci-perf ] || $(BINDIR)/oci-perf setup --undo)
	rm -f $(addprefix $(DESTDIR),$(HOOKSDIR)/oci-perf.json $(addprefix $(BINDIR)/,$(notdir $(PROGRAMS)) kubectl-oci_perf) \
		$(addprefix $(UNITDIR)/,$(CORE_UNITS) oci-perf-node.service) $(DATADIR)/man/man[15]/*oci[-_]perf*.[15] \
		$(DATADIR)/bash-completion/completions/oci-perf $(ZSHDIR)/_oci-perf)
	rm -rf $(DESTDIR)$(DATADIR)/oci-perf $(DESTDIR)$(DATADIR)/oci-perf-node
	$(if $(DESTDIR),,packaging/after-removal $(BINDIR))

copy-version:
	@scripts/copy-version

image: $(BUILD)/oci-perf-node.tar copy-version

$(BUILD)/oci-perf-node.tar: $(PROGRAMS) $(wildcard packaging/image/*)
	rm -rf $(BUILD)/image
	packaging/image/gather $(BUILD)/image $(PROGRAMS)
	install -D -m 644 LICENSE $(BUILD)/image/usr/share/doc/oci-perf/copyright
	packaging/image/archive localhost/oci-perf-node:$(VERSION) $(BUILD)/image /usr/bin/oci-perf-node >$@

TREE := oci-perf-$(VERSION)
SHIPPED := Makefile VERSION LICENSE README.md CHANGELOG.md $(SOURCE_DIRS) docs hooks.d packaging scripts/copy-version \
	tests/rules.mk
FILL_IN = sed "s/@VERSION@/$(VERSION)/; s/@DATE@/$$(date -R -r CHANGELOG.md)/"

$(BUILD)/$(TREE).tar.gz: copy-version
	@mkdir -p $(@D)
	tar -czf $@ --transform 's|^|$(TREE)/|S' $(SHIPPED)

deb: $(BUILD)/$(TREE).tar.gz
	rm -rf $(BUILD)/deb $(BUILD)/*.deb
	mkdir $(BUILD)/deb
	tar -xzf $< -C $(BUILD)/deb
	cp -r packaging/debian $(BUILD)/deb/$(TREE)
	$(FILL_IN) packaging/debian/changelog.in >$(BUILD)/deb/$(TREE)/debian/changelog
	cd $(BUILD)/deb/$(TREE) && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b -us -uc
	mv $(BUILD)/deb/*.deb $(BUILD)

# RPMFLAGS=--nodeps builds on a system whose packages rpm does not know.
rpm: $(BUILD)/$(TREE).tar.gz
	$(FILL_IN) packaging/oci-perf.spec.in >$(BUILD)/oci-perf.spec
	MAKEFLAGS= rpmbuild -bb $(RPMFLAGS) --define '_topdir $(abspath $(BUILD))/rpm' --define '_sourcedir $(abspath $(BUILD))' \
		$(BUILD)/oci-perf.spec
	mv $(BUILD)/rpm/RPMS/*/*.rpm $(BUILD)
