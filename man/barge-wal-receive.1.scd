barge-wal-receive(1)

# NAME

barge-wal-receive - archive WAL as it is written, also as a synchronous standby

# SYNOPSIS

*barge wal receive* *--repo* _LOCATION_ [*-d* _CONNINFO_] [*--synchronous*] [_OPTION_]...

# DESCRIPTION

*barge wal receive* streams a server's WAL into a repository as the WAL is written. This process is
called the receiver. Run it as a service:

```
barge wal receive --repo /srv/backups/main -h db1 -U barge
```

The WAL goes first into the spool, a directory on the local disk, and from there into the
repository. The receiver acknowledges WAL to the server only once that WAL would survive a power
cut. A restore uses all acknowledged WAL, including the open segment, which the server is still
writing.

The receiver creates its replication slot if the slot is missing. The server then keeps WAL while
the receiver is down. Limit that WAL with *max_slot_wal_keep_size*, and run *barge wal drop-slot*
when you retire the receiver.

The server may be a standby. A standby can lag by any amount, so *barge check* then shows only
whether the archive keeps up with the standby. Monitor the standby's lag too.

At each connection, the receiver asks whether the server is a restored copy. Any other server logs a
harmless error about the unknown setting *barge.restored\_from*.

## As a synchronous standby

The receiver connects with the application name *barge*, unless _CONNINFO_ gives another name. If
*synchronous_standby_names* includes that name, commits may wait for the receiver. The receiver
notices this within one status interval, and from then on flushes at once.

The receiver reports itself as synchronous only if no commit can succeed without it. It checks this
again at each upload.

## Signals and systemd

The receiver logs to standard error. On SIGINT or SIGTERM it flushes, acknowledges, uploads and
exits 0. On SIGUSR1 it prints its counters.

Under systemd, the receiver reports that it is ready once it is streaming or waiting for its server.
It notifies the watchdog as long as its main loop is running.

# THE SPOOL

An unencrypted local repository contains its own spool. Every other repository has a separate spool.
The receiver then uploads the open segment:

- when it starts, when it loses the server, and when it exits
- at every *--upload-every* interval, if the segment has gained more than checkpoints and standby
  snapshots

Until that upload, the commits in the open segment are only as safe as the spool's disk.

While the repository is unreachable, full segments wait in the spool. If the spool fills up, the
receiver stops acknowledging WAL until there is room. A spool that is behind leaves room for two
segments on its disk, so that a repository on the same disk can take over its WAL.

Only its owner can read a spool, but a spool is not encrypted. The spool of an encrypted repository
therefore keeps no WAL that has been uploaded, except the last segments, from which the next start
continues.

# FAULTS

[< *Event*
:< *What the receiver does*
|  The server is lost, the disk is full or failing, or the repository is unreachable.
:  It logs the problem once, and waits.
|  The server refuses the login.
:  It exits if this happens at the start. Later it keeps trying.
|  A standby is promoted.
:  It follows the new timeline, and keeps the WAL of the abandoned branch. Given several hosts, it streams from the primary among them.
|  The server has removed WAL that the receiver still needs.
:  It records a gap, logs *GAP* and continues. No earlier backup can be recovered past the gap, so take a new backup.
|  The server is another cluster, a restored copy or a former primary, or its WAL or timeline history contradicts what is stored.
:  It acknowledges nothing. It waits for the right server, or for *barge backup --adopt*. See _docs/guide/histories.md_.
|  The repository or the spool is moved, replaced or unmounted.
:  It notices within one status interval. WAL stays in the spool until the right repository has it. If a copy has replaced the repository, the copy gets the WAL that it lacks.
|  The spool's disk damages a segment.
:  It records the damage for *barge check*, and fetches the segment again if the server still has it.
|  The spool is removed.
:  It exits 1.
|  The spool belongs to another repository.
:  It exits 2.
|  Another receiver is using the spool.
:  It exits 5.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*-d*, *--dbname* _CONNINFO_
	A connection string or URI. It overrides *-h*, *-p* and *-U*. Missing parameters come from the
	*PG*\* variables, _~/.pgpass_ and service files, as for *psql*(1).

*-h*, *--host* _HOST_
	The server's host, or the directory of its socket.

*-p*, *--port* _PORT_
	The server's port.

*-U*, *--username* _USER_
	The role to connect as. It needs the REPLICATION attribute.

*--slot* _NAME_
	The replication slot. The default is *barge*.

*--spool* _DIR_
	The spool directory. If the repository does not contain its own spool, the default is in
	_~/.local/state/barge_, or below *XDG_STATE_HOME* if that is set. A spool that already exists
	under the home directory from the user database stays in use.

	To find the default spool for the first time, barge may have to reach the repository. If the
	repository is unreachable then, give this option.

*--synchronous*
	Flush and acknowledge as soon as no more WAL is arriving. Warn if the server's commits do not
	wait for the receiver.

*--flush-delay* _TIME_
	When the receiver is not synchronous, flush this long after a write. The default is 200ms.

*--flush-after* _SIZE_
	Flush before *--flush-delay* has passed, once this much WAL has been written. The default is
	1MiB.

*--max-unflushed* _SIZE_
	Never write more than this without a flush, so that a small commit does not wait long behind a
	bulk load. The default is 4MiB.

*--upload-every* _TIME_
	How often to upload the open segment and to record how far the archive has caught up. The
	default is 60s.

*--status-interval* _TIME_
	How often to report to an idle server. The default is 10s. A server that is silent for six
	intervals counts as lost.

*--adopt*
	Declare that the first server which the receiver reaches is now the real one, as *barge
	backup --adopt* does. Do not leave this option in a systemd unit. A receiver follows an adoption
	without it.

A _SIZE_ may be from 8KiB to 64MiB, and a _TIME_ may be at most 24h.

See *barge*(1) for the options that every command takes.

# JSON

At exit, the object has these counters: _bytes_, _flushes_, _flush\_microseconds_ (the total of all
flushes), _longest\_flush\_microseconds_, _wake\_ups_, _connections_, _stored\_segments_ and
_open\_uploads_.

# EXAMPLES

```
barge wal receive --repo /srv/backups/main -h db1 -U barge \\
  --synchronous
barge wal receive --repo /srv/backups/main \\
  -d 'host=db1,db2 user=barge'
barge wal receive --repo vault:/srv/backups/main \\
  --spool /var/spool/barge
```

# SEE ALSO

*barge-wal*(1), *barge-wal-upload*(1), *barge-wal-drop-slot*(1)
