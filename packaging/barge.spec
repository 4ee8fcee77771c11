# scripts/package.py runs this on the tarball's tree, and defines `tree` and `barge_version`.

# The files are finished, and their libraries are no business of other packages.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

Name: barge
Version: %{barge_version}
Release: 1
Summary: Parallel backup tool and archiver for PostgreSQL clusters
License: MIT, and those in /usr/share/doc/barge/licences
AutoReqProv: no
Recommends: ca-certificates, fuse3, openssh-clients, tzdata

%description
barge backs up running clusters with millions of small files, archives their
WAL as a synchronous standby, and restores any instant. Every backup is
complete and stores only the pages that have changed, in a directory, over SSH
or in a cloud. It expires old backups, raises alarms and rehearses restores.

%install
cp -a "%{tree}" "%{buildroot}/usr"

# Commits may wait for a receiver, so an upgrade stops and restarts nothing.
%files
/usr/bin/*
/usr/lib/barge
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
/usr/share/man/man*/*
%dir /usr/share/doc/barge
%license /usr/share/doc/barge/LICENSE
%license /usr/share/doc/barge/licences
%doc /usr/share/doc/barge/*.md
%doc /usr/share/doc/barge/docs
%doc /usr/share/doc/barge/examples
%doc /usr/share/doc/barge/monitoring
