fast-archiver(1)

# NAME

fast-archiver - barge, with the flags and the format of fast-archiver

# SYNOPSIS

*fast-archiver -c* [*-o* _FILE_] [*-exclude* _GLOBS_] _DIRECTORY_...

*fast-archiver -x* [*-i* _FILE_] [*-ignore-perms*] [*-ignore-owners*]

*barge -c* ...

*barge -x* ...

# DESCRIPTION

barge stands in for fast-archiver. A flag has one dash or two, and its value
follows a space or "=".

Under the name *fast-archiver*, *-c* writes that program's format, so the original
can be the other end of a pipe. *barge -c* writes a _.tar.zst_. *-x* reads both,
into the current directory, and replaces files that exist.

fast-archiver's format has no times, extended attributes, ACLs, holes or hard
links: holes become zeros, and each name of a file gets a copy. A symlink, a FIFO
or a device is left out with a warning and exit 3.

A running PostgreSQL cluster gives a warning and exit 3. Unlike the original,
barge fails if it cannot read or write a file. Exit codes are those of *barge*(1).

# OPTIONS

*-c*, *-x*
	Create or extract an archive.

*-o* _FILE_, *-i* _FILE_
	Write or read _FILE_, not standard output or input.

*-exclude* _GLOBS_
	Leave out what matches one of these globs, separated by colons. A glob
	matches the whole path, and its wildcards stop at slashes.

*-ignore-perms*, *-ignore-owners*
	As in *barge-extract*(1).

*-v*
	Name each entry on standard error.

*-n*
	Read everything, and write nothing.

*-multicpu* _N_
	Use _N_ cores. The default is all, up to 16.

*-block-size*, *-dir-readers*, *-file-readers*, *-queue-dir*, *-queue-read*, *-queue-write*
	Each takes a number, and has no effect.

# SEE ALSO

*barge*(1), *barge-create*(1)
