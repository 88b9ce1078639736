%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
%global settings STATIC=0 PREFIX=%{_prefix} UNITDIR=%{_unitdir}

Name:           oci-perf
Version:        0.1.0
Release:        1%{?dist}
Summary:        perf stat for every container
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  gcc glibc-static make clang kernel-headers >= 5.13
BuildRequires:  libbpf-devel >= 1.0 libcap-devel libseccomp-devel >= 2.5 yajl-devel
BuildRequires:  libcurl-devel >= 7.71 libmicrohttpd-devel >= 0.9.71 libyaml-devel protobuf-c-devel systemd-rpm-macros

%description
An OCI hook that counts a container's hardware and software perf events from
its start to its stop, and a command that shows, compares and exports them.

%package node
Summary:        Prometheus and Kubernetes agent for oci-perf
Requires:       %{name} = %{version}-%{release}

%description node
Serves the counts of a node's containers to Prometheus, and keeps a summary
of them in the annotations of its Kubernetes Node.

%prep
%setup -q

%build
%{?set_build_flags}
make %{?_smp_mflags} %{settings}

%install
make install %{settings} DESTDIR=%{buildroot}

%post
%{?systemd_post:%systemd_post oci-perf-sweep.timer oci-perf-shared.service}

%preun
%{?systemd_preun:%systemd_preun oci-perf-sweep.timer oci-perf-shared.service}
if [ "$1" = 0 ]; then
    oci-perf shared stop >/dev/null || :
    oci-perf setup --undo || :
fi

# As packaging/after-removal does.
%postun
if [ "$1" = 0 ]; then
    [ ! -e /run/oci-perf-hook.stand-in ] || install /run/oci-perf-hook.stand-in %{_bindir}/oci-perf-hook || :
    touch -c /etc/containers/oci/hooks.d %{_datadir}/containers/oci/hooks.d || :
fi

%post node
%{?systemd_post:%systemd_post oci-perf-node.service}

%preun node
%{?systemd_preun:%systemd_preun oci-perf-node.service}

%postun node
%{?systemd_postun_with_restart:%systemd_postun_with_restart oci-perf-node.service}

%files
%license LICENSE
%doc README.md docs/*.md
%{_bindir}/oci-perf
%{_bindir}/oci-perf-hook
%{_datadir}/containers/oci/hooks.d/oci-perf.json
%{_datadir}/oci-perf
%{_datadir}/bash-completion/completions/oci-perf
%{_datadir}/zsh/site-functions/_oci-perf
%{_mandir}/man1/oci-perf.1*
%{_mandir}/man1/oci-perf-hook.1*
%{_mandir}/man5/oci-perf-config.5*
%{_unitdir}/oci-perf-shared.service
%{_unitdir}/oci-perf-sweep.*

%files node
%{_bindir}/oci-perf-node
%{_bindir}/kubectl-oci_perf
%{_datadir}/oci-perf-node
%{_mandir}/man1/oci-perf-node.1*
%{_mandir}/man1/kubectl-oci_perf.1*
%{_unitdir}/oci-perf-node.service
