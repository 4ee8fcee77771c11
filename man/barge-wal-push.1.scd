barge-wal-push(1)

# NAME

barge-wal-push - store one file of WAL, as a server's archive\_command

# SYNOPSIS

*barge wal push* *--repo* _LOCATION_ _PATH_

# DESCRIPTION

*barge wal push* checks every record of a WAL segment, compresses the segment and stores it. Use it
as a server's *archive\_command*:

```
archive_mode = on
archive_command = 'barge wal push --repo /srv/backups/main %p'
```

If barge is not on the server's *PATH*, give its whole path, such as _/opt/barge/bin/barge_.
*barge check -h* _HOST_ tells whether the WAL arrives.

*barge wal push* also accepts timeline history files, backup history files and partial segments.

If the server has further segments ready, barge stores several of them at the same time: four of
16 MiB, or more with many cores. With *--max-memory*, it stores about one for each 50 MiB. They appear
in the repository in order.
The server still runs the command for each, and that run only confirms that the segment is stored.

If the server's disk is lost, so is the segment that the server was still writing. *barge wal
receive* keeps that segment too.

[< *Case*
:[ *Exit*
|  The same file is already stored.
:  0
|  A different file is stored under that name. Nothing is overwritten.
:  1
|  The server contradicts the stored WAL or backups, or has gone back in time.
:  1
|  The file belongs to another cluster.
:  2
|  The file is damaged.
:  4

If a refused server is the real one, run *barge backup --adopt* on it. The server's next attempt
then succeeds. See _docs/guide/histories.md_.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

See *barge*(1) for the options that every command takes.

# JSON

_stored_ is false if the repository already had the file.

# SEE ALSO

*barge-wal*(1), *barge-wal-receive*(1)
