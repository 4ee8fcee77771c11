barge-drill(1)

# NAME

barge-drill - rehearse a restore, and check the copy

# SYNOPSIS

*barge drill* *--repo* _LOCATION_ [_TARGET_] [*--sql* _QUERY_]... [_OPTION_]...

# DESCRIPTION

*barge drill* tests a backup by restoring it to scratch space and checking the restored cluster:

```
barge drill --repo /srv/backups/main
```

The drill has four steps:

. It restores a copy, starts a server on it, and waits until the server reaches the recovery target.
. It runs *pg_amcheck --heapallindexed* on every database. This checks tables and B-tree indexes. On
  PostgreSQL 13, only the indexes are checked. An index whose function needs a search path that
  the drill lacks is checked without its table.
. It runs your *--sql* queries. Only a query can detect rows that are missing from both a table and
  its indexes.
. It removes the server and the copy, whatever the result.

This host needs PostgreSQL's server programs, the cluster's locales, and room for the cluster.

The result is recorded for *barge status* and *barge check*, unless the drill was interrupted or
given a wrong option. Damage that the drill meets in the repository is recorded too, so that the next
backup stores the damaged data again.

The server has a private socket and none of its source's settings. It therefore archives nothing,
connects to no other server and starts no extension's workers. Tablespaces are restored into the
scratch space too. If you run the drill as root, the server runs as *postgres*, or else as *nobody*.

If the drill is killed with *kill -9*, the server still stops. The next *drill*, *dump* or *open* in the same
scratch directory removes the copy.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--backup* _ID_, *--time* _TIME_, *--lsn* _LSN_, *--xid* _XID_, *--name* _NAME_, *--latest*, *--exclusive*, *--timeline* _N_
	The recovery target, as in *barge-restore*(1). The default is the newest commit.

*--scratch* _DIR_
	Restore below _DIR_. The default is *$TMPDIR* or _/var/tmp_.

*--pg-bin* _DIR_
	The directory of PostgreSQL's programs, for the backup's major version. By default barge
	searches _/usr/lib/postgresql/N/bin_, _/usr/pgsql-N/bin_ and *$PATH*, in that order.

*--set* _NAME_=_VALUE_
	Add a server setting, such as *shared_preload_libraries* for an extension that needs it. The
	option may be repeated.

*--sql* _QUERY_
	Run _QUERY_ with *psql*(1), as a superuser and with triggers off. The option may be repeated,
	and _QUERY_ may have several statements.

	The drill fails if a statement fails, if a query returns no row, or if any returned value is
	false, *f* or null. A statement without a result set, such as a DO block, only has to succeed.
	To check that no row matches, write *SELECT NOT EXISTS (...)*.

*--database* _NAME_
	The database in which the *--sql* queries run. The default is *postgres*.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

The fields _id_, _timeline_, _lsn_, _last\_commit_ and _wal\_segments_ are as in *barge-restore*(1).
_recovery\_seconds_ is the time until the restored server accepted a login.

# EXAMPLES

```
barge drill --repo /srv/backups/main
barge drill --repo /srv/backups/main --database shop \\
  --sql "SELECT max(placed) > now() - interval '1 day' FROM orders"
```

# SEE ALSO

*barge*(1), *barge-check*(1), *barge-open*(1), *barge-restore*(1)
