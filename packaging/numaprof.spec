# Packs the tarball of scripts/dist, since RHEL's repositories lack several of the libraries:
#
#   rpmbuild -bb --define "_sourcedir FOLDER_OF_THE_TARBALL" packaging/numaprof.spec

Name:           numaprof
Version:        0.1.0
Release:        1%{?dist}
Summary:        Sampling NUMA memory profiler
License:        LicenseRef-numaprof
Source0:        numaprof-%{version}-linux-x86_64.tar.gz
ExclusiveArch:  x86_64
AutoReqProv:    no
Requires:       glibc >= 2.28

%global debug_package %{nil}
%global _build_id_links none
%global __os_install_post %{nil}

%description
Finds memory on the wrong NUMA node: which array it is, which line placed it,
what to change, and what that wins. It runs a command or attaches to a process.

%prep
%setup -q -n numaprof-%{version}-linux-x86_64

%install
mkdir -p %{buildroot}/usr/lib/systemd/system %{buildroot}/etc
cp -a bin sbin include share %{buildroot}/usr
cp -a lib/numaprof %{buildroot}/usr/lib
cp -a etc/numaprof %{buildroot}/etc
for unit in lib/systemd/system/*; do
  sed 's|/usr/local/etc|/etc|g; s|/usr/local|/usr|g' "$unit" >"%{buildroot}/usr/$unit"
done

%files
%config(noreplace) /etc/numaprof/numaprofd.conf
/usr/bin/numaprof
/usr/sbin/numaprofd
/usr/include/*
/usr/lib/numaprof
/usr/lib/systemd/system/numaprofd.*
/usr/share/bash-completion/completions/numaprof
/usr/share/doc/numaprof
/usr/share/man/man*/numaprof*
