barge-du(1)

# NAME

barge-du - show which databases and schemas take the space in a backup

# SYNOPSIS

*barge du* *--repo* _LOCATION_ [*--backup* _ID_] [*--top* _N_]

# DESCRIPTION

*barge du* lists the databases of the newest backup, each with its schemas, largest first:

```
barge du --repo /srv/backups/main
```

It reads the backup's list of files and three system catalogs. It starts no server, and restores
nothing.

The sizes are those of the files once they are restored. They are not the space in the repository,
where backups are compressed and share their blocks. *barge-status*(1) shows that space.

A schema's size includes its tables with their TOAST data, its indexes and its sequences, in every
tablespace. A backup has no content of unlogged and temporary tables, so they take almost no space.
A table that was created during the backup may count towards its database, but towards no schema.

With a write-only key, *barge du* shows each database by its OID, and no schemas. For a backup of
plain files, it shows the directories in the deepest directory that holds all the files.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--backup* _ID_
	Measure this backup. A unique prefix of the id is enough. The default is the newest backup.

*--as-of* _TIME_
	Read a versioned bucket as it was at _TIME_. See *barge-restore*(1).

*--top* _N_
	Show the _N_ largest databases, and the _N_ largest schemas of each. One more line sums up the
	rest. The default is 20, and *all* shows everything. The JSON object always has everything.

See *barge*(1) for the options that every command takes.

# JSON

_id_
	The backup that was measured.

_databases_
	Each database has _oid_, _name_, _bytes_, _index\_bytes_ and _schemas_. Each schema has _name_,
	_bytes_ and _index\_bytes_, which is a part of _bytes_. With a write-only key, a database has only
	_oid_ and _bytes_.

_directories_
	For plain files, in the place of _databases_. Each directory has _name_ and _bytes_.

_wal\_bytes_
	The WAL that a cluster's backup holds.

_other\_bytes_
	All other files, such as the shared catalogs and the configuration.

_total\_bytes_
	The size of the whole backup.

# EXAMPLES

```
barge du --repo /srv/backups/main
barge du --repo /srv/backups/main --backup 20260301 --top all
barge du --profile main --json | jq '.databases[] | {name, bytes}'
```

# SEE ALSO

*barge*(1), *barge-list*(1), *barge-report*(1), *barge-status*(1)
