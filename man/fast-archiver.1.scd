fast-archiver(1)

# NAME

fast-archiver - barge, with the flags and the format of fast-archiver

# SYNOPSIS

*fast-archiver -c* [*-o* _FILE_] [*-exclude* _GLOBS_] _DIRECTORY_...

*fast-archiver -x* [*-i* _FILE_] [*-ignore-perms*] [*-ignore-owners*]

*barge -c* ...

*barge -x* ...

# DESCRIPTION

barge can replace fast-archiver in existing scripts. It accepts the same flags:

```
fast-archiver -c data | ssh db2 fast-archiver -x
```

A flag has one dash or two, and its value follows a space or "=".

When barge runs under the name *fast-archiver*, *-c* writes fast-archiver's format, so the original
program can be at the other end of a pipe. *barge -c* writes a _.tar.zst_. *-x* reads both formats.
It extracts into the current directory, and replaces existing files.

fast-archiver's format has no times, extended attributes, ACLs, holes or hard links. Holes become
zeros, and each hard link becomes a separate copy. A symlink, a FIFO or a device is left out, with a
warning and exit 3.

Archiving a running PostgreSQL cluster gives a warning and exit 3. Unlike the original program,
barge fails if it cannot read or write a file. The exit codes are listed in *barge*(1).

# OPTIONS

*-c*, *-x*
	Create or extract an archive.

*-o* _FILE_, *-i* _FILE_
	Write or read _FILE_ instead of standard output or input.

*-exclude* _GLOBS_
	Leave out what matches any of these globs, which are separated by colons. A glob must match the
	whole path, and its wildcards do not match slashes.

*-ignore-perms*, *-ignore-owners*
	As in *barge-extract*(1).

*-v*
	Name each entry on standard error.

*-n*
	Read everything, and write nothing.

*-multicpu* _N_
	Use _N_ cores. The default is all cores, up to 32.

*-block-size*, *-dir-readers*, *-file-readers*, *-queue-dir*, *-queue-read*, *-queue-write*
	Each of these flags takes a number, and has no effect.

# SEE ALSO

*barge*(1), *barge-create*(1)
