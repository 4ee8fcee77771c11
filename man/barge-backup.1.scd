barge-backup(1)

# NAME

barge-backup - make a complete backup that stores only what changed

# SYNOPSIS

*barge backup* *--repo* _LOCATION_ [*-d* _CONNINFO_] [*-D* _DIR_] [*--via* _HOST_]... [_OPTION_]...

*barge backup* *-o* _FILE_ [*-d* _CONNINFO_] [*-D* _DIR_] [*--via* _HOST_]... [_OPTION_]...

*barge backup* *--stream* *--repo* _LOCATION_|*-o* _FILE_ [*-d* _CONNINFO_] [_OPTION_]...

*barge backup* *--repo* _LOCATION_ *--files* _DIR_... [_OPTION_]...

# DESCRIPTION

*barge backup* takes a base backup of a PostgreSQL cluster and stores it in a repository. Run it on
the database host:

```
sudo -u postgres barge backup --repo /srv/backups/main \\
  --keep-daily 7
```

To run it from a backup host, add *--via postgres@db1*, or *--stream* if barge cannot run on the
database host. To back up plain directories, use *--files*.
Exit 0 or 3 means that the backup is durable and listed.

Every backup is complete, and can be restored without any other backup. barge stores only the 8 KiB
blocks that differ from the newest backup at the same path and offset.

Some unchanged blocks are stored again:

- blocks in an object that is missing, or that *barge-verify*(1) has found damaged
- all blocks, in the first backup after *barge key rotate*
- some blocks from partly unused packs, about as many bytes as the previous backup changed or
  deleted

After a failure, a kill or a power cut, earlier backups are intact and no new backup is listed. Run
the command again. It reuses most of what the failed run stored.

## Clusters

barge backs up PostgreSQL 13 to 18. The cluster may be a running primary, a running standby or,
with *-D*, a stopped cluster. Without *--stream*, barge reads the files directly. It must then run on
the cluster's host, as the owner of the files or as root.

The backup includes the tablespaces and the WAL that the backup needs. It also includes the
configuration, wherever that is stored, and the certificates and other files that the configuration
names. A private key or a keytab from outside the data directory is stored only in an encrypted
repository. Holes in files are preserved.

barge opens two connections as the application *barge-backup*, one of them for replication, and
creates a temporary replication slot. If the server limits the age or size of slots, barge opens a
third connection for the slot. The backup never acts as a synchronous standby.

The role needs the REPLICATION attribute, and EXECUTE on the functions that start and stop a backup.
If it lacks them, barge prints the statements that grant them. WAL is held compressed in *$TMPDIR*
or _/var/tmp_ until all files have been read.

[< *Problem*
:< *What barge does*
|  A page fails its checksum.
:  It stores the page, names it, and exits 3.
|  The repository holds a different cluster, or the server is a copy made by *barge restore*.
:  It exits 2. See *--adopt*.
|  The server's WAL contradicts the stored WAL, or the server has gone back in time.
:  It exits 1. See *--adopt*.
|  A stopped cluster crashed at *wal\_level = minimal*, or is a copy that has not recovered yet.
:  It exits 2. Start the cluster and shut it down cleanly first.

## What is read

A backup of a running cluster reads only the pages that the WAL has named since the previous backup,
if that is provably safe. That WAL must be in the repository, from *barge-wal-receive*(1) or
*barge-wal-push*(1), or still be in _pg\_wal_. Such a *guided* backup is as complete as any other.

Each guided backup also compares a share of the other pages, so that every page is read and its
checksum checked within 30 days. If a page has changed without WAL, barge warns and reads everything.

barge also reads everything after a restart of the server, after a gap in the WAL, and if the previous
backup is of another server. *--verbose* and the JSON give the reason. _docs/guide/cluster-backups.md_
has all the rules. A backup of a stopped cluster or of plain directories reads every file.

## Plain directories

*--files* reads its paths as *barge-create*(1) does. It drops a leading slash, warns of files that
change during the backup, and refuses a running cluster. A local repository inside the directories
is left out. Restore the directories with *barge-extract*(1).

Give each set of directories its own repository. If backups of different sets alternate in one
repository, they share no blocks.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*-o*, *--output* _FILE_
	Write the cluster's backup as one _.tar.zst_ instead, like the archive of *barge-export*(1).
	_FILE_ may be local or remote, or *-* for standard output.

*-d*, *--dbname* _CONNINFO_
	A connection string, a URI or a database name. Missing parameters come from the *PG\** variables
	and libpq's files, and then from _postmaster.pid_ in the directory of *-D*. The default database
	is *postgres*. A connection pooler is refused.

*-h*, *--host* _HOST_, *-p*, *--port* _PORT_, *-U*, *--username* _USER_
	As in *psql*(1).

*-D*, *--pgdata* _DIR_
	The data directory, or a directory whose _postgresql.conf_ names the data directory. The default
	is the server's data directory. If no server runs on the directory, barge takes an offline
	backup.

*--stream*
	Have the server send its files over a replication connection. This works from any host, with a role
	that has only the REPLICATION attribute. It needs two free WAL senders and one slot. The server sends
	every file, and barge stores the pages that have changed.

	Configuration outside the data directory is included if the role may read it through SQL. Otherwise
	barge says so, and a restore gets a minimal configuration. Small files wait in *$TMPDIR*, which needs
	up to 2 GiB for them. See _docs/guide/streamed-backups.md_.

*--via* _HOST_
	Read the cluster on a remote host, given as _HOST_, _USER_@_HOST_ or ssh://_USER_@_HOST_:_PORT_.
	barge connects to PostgreSQL from that host, with the variables and files of that login.
	*--repo* and *-o* are still resolved on the local host.

	The remote host needs no access to the repository. During the backup it can read the repository
	and add to it through this process, but it can remove nothing. It receives only the write-only
	part of a key.

	If you give several hosts, barge uses the first host whose server is running. A standby that is
	cut off from its primary, or whose replay is paused, comes last. If a primary is on an older
	timeline than another server of the list, the backup fails until one of them is stopped or left out.
	That also holds for the servers that *-h* lists.

	Each host backs up the server that runs on it. *-h* or *-d* may therefore list several servers,
	as for *barge wal receive*. A host tries the listed server that has the host's own name, or else
	all listed servers. If none of them runs on the host, the host tries its default socket with the
	same port and role. With one *--via* and one server, barge tries only that server, and refuses
	it if it runs on a different host.

*--prefer* *primary*|*standby*
	Among several *--via* hosts, prefer a host whose server currently has this role.

*--checkpoint* *fast*|*spread*
	*fast*, the default, starts the backup at once. *spread* waits for a checkpoint at the server's
	usual pace.

*--adopt*
	Declare that this server is now the real one, which the repository must follow. Use it after a
	rollback, *pg\_resetwal* or *pg\_upgrade*, for a copy that has replaced its source, or to choose
	between two branches. Give it once, by hand.

	The adoption takes effect when the backup starts. Receivers and *barge wal push* then follow it.
	If the server's WAL conflicts with the stored WAL, a new generation starts. This run expires
	nothing, whatever the *--keep* options say. To undo a mistake, adopt the former server. See
	_docs/guide/histories.md_.

*--files* _DIR_...
	Back up plain directories. The *--keep* options apply separately to each set of directories on
	each host. barge exits 2 if a path has no files but had some in its last backup, as when a disk
	is not mounted.

*-C*, *--directory* _DIR_
	Resolve the paths of *--files* relative to _DIR_.

*--allow-running*
	With *--files*, do not refuse a running PostgreSQL cluster.

*--exclude* _PATTERN_
	Leave out what matches, as in *barge-create*(1). The option may be repeated. In a cluster,
	*./log* matches only at the top of the data directory, and *log* matches at any depth. A pattern
	that matches files which the cluster needs is refused.

*--label* _TEXT_
	Store _TEXT_ with the backup, for *barge-list*(1) to show. The limit is 1,024 bytes.

*--read-all*
	Read every page and check its checksum, whatever the WAL and the timestamps say.

*--trust-timestamps*
	Skip reading a file whose device, inode, size, mtime and ctime are the same as in the newest
	backup. That backup must have been made on this host, and the file's ctime must be older than
	the backup's start. After a cluster changes its timeline or role, all files are read.

	This misses changes that leave the timestamps alone, such as disk faults and some writes through
	a memory map. Page checksums are not checked in a skipped file. A guided backup applies this
	option only to the files that it would otherwise read whole.

*--keep-last* _N_, *--keep-hourly* _N_, *--keep-daily* _N_, *--keep-weekly* _N_, *--keep-monthly* _N_, *--keep-yearly* _N_, *--keep-wal* _DURATION_
	After a successful backup, expire old backups as *barge-expire*(1) does.

*-n*, *--dry-run*
	Check the connection, the role's rights, the server's history and the repository's free space. Print
	how much a backup would read, and why. Nothing is stored or expired, and the server takes no
	checkpoint.

*--wait* _DURATION_
	Wait up to this long, such as *30m*, if another run holds the repository's lock. The default is
	to exit 5 at once. The lock is released if its holder dies.

*--priority* _LEVEL_
	With *low*, the default, the threads that read and compress run at nice 10. While other programs
	use more than 60% of the machine's cores, barge also pauses, and takes as little as 5% of them.
	Of programs that have a positive nice value themselves, such as another backup, only the time in
	the kernel counts.
	So a backup of a busy server takes longer, but it always goes on. It stops pausing if the
	WAL that it must hold grows past 256 MiB plus half of what it has read, or past half of the free
	space in *$TMPDIR*. The stream of WAL and the renewal of the lock are not slowed. With *normal*,
	barge runs as fast as it can.

	barge sees only the load of the whole machine. If it shares a container's processor quota with
	the server, limit it with *--jobs* or *--max-rate*.

*--reserve* _SIZE_
	Fail rather than leave less than this much free space on the repository's disk, so that WAL
	still has room. The default is 5% of the disk, but at most 1 GiB.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

The object described in *barge*(1) also has _id_, _bytes\_read_ and _bytes\_stored_. For a cluster
it adds _kind_, _system\_identifier_, _major\_version_, _start\_lsn_, _stop\_lsn_, _timeline_,
_checksum\_failures_, _damaged\_files_, _streamed_, _guided_, _read\_all\_reason_ (empty if the backup was
guided) and _lacking\_files_ (the configuration files that a stream could not include). With a *--keep*
option it adds _expired_, _kept_ and the counts of *barge-expire*(1).

A dry run has _dry\_run_, _bytes\_to\_read_ and, if the store can tell, _bytes\_free_ beyond the reserve. For
a cluster it adds _kind_, _streamed_, _guided_ and _read\_all\_reason_.

# EXAMPLES

```
sudo -u postgres barge backup --repo /srv/backups/main \\
  --keep-daily 7
barge backup --repo /srv/backups/main --via postgres@db1 \\
  --via postgres@db2 --prefer standby
barge backup --repo /srv/backups/main --stream -h db1 -U backup
ssh db1 barge backup -o - | barge restore -i - -D /srv/clone
barge backup --repo vault:/srv/backups/etc \\
  --files /etc /usr/local/etc
```

# SEE ALSO

*barge*(1), *barge-expire*(1), *barge-export*(1), *barge-extract*(1), *barge-list*(1),
*barge-verify*(1)
