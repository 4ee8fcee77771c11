barge-list(1)

# NAME

barge-list - print what an archive, a repository or a backup holds

# SYNOPSIS

*barge list* [*-i* _FILE_] [*--long* | *--null* | *--json*]

*barge list* *--repo* _LOCATION_ [*--backup* _ID_] [*--long* | *--null* | *--json*]

# DESCRIPTION

Prints each entry of the archive on a line of its own, escaped as *tar*(1) does
it, with a slash after a directory. It reads and checks the whole archive, and
exits 4 on damage.

With *--json*, the object of *barge*(1) has the array _entries_. Each element has
_path_, _type_, _size_, _mode_ (in octal, as a string), _uid_, _gid_, _user_ and
_group_. Where they apply, it has _mtime_ (seconds since 1970),
_mtime\_nanoseconds_, _target_, _device\_major_ and _device\_minor_. The type is
_file_, _directory_, _symlink_, _hard\_link_, _fifo_, _character\_device_ or
_block\_device_.

In a name that is not UTF-8, U+FFFD stands for the stray bytes, and a second field
such as _path\_hex_ has the exact ones.

## A repository

With *--repo* it prints a line for each backup, oldest first. SIZE is that of its
files, and STORED what it added to the repository. STATE is what
*barge-verify*(1) last found, followed by _bad-pages_ if pages of a cluster failed
their checksums, and by _pinned_.

With *--json*, each element of the array _backups_ has _id_, _kind_ (_files_,
_primary_, _standby_ or _offline_), _label_, _started_, _finished_, _host_,
_files_, _bytes_, _bytes\_stored_, _pinned_, _damaged_ and, once it has been,
_verified_. That of a cluster also has _start\_lsn_, _stop\_lsn_, _timeline_,
_checksums\_checked_ and _checksum\_failures_. Times are in UTC.

With *--backup* too, it prints that backup's entries as those of an archive, and
reads only its index.

# OPTIONS

*-i*, *--input* _FILE_
	Read the archive from _FILE_, here or on another host, not standard input.

*-r*, *--repo* _LOCATION_
	List the backups in this repository, here or on another host.

*--backup* _ID_
	List the entries of the backup with this id, of the only one whose id starts
	so, or of *latest*.

*-l*, *--long*
	Show the mode, owner, size, time and link target too. So does *--verbose*.

*--null*
	Print the exact names, each followed by a NUL, for *xargs -0*.

See *barge*(1) for the options that every command takes.

# EXAMPLES

```
barge list --long -i main.tar.zst
barge list --repo /srv/backups/main
barge list --json -i main.tar.zst | jq -r '.entries[].path'
```

# SEE ALSO

*barge*(1), *barge-extract*(1)
