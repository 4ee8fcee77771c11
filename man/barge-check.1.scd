barge-check(1)

# NAME

barge-check - tell a monitoring system whether all is well

# SYNOPSIS

*barge check* *--repo* _LOCATION_ [*-d* _CONNINFO_] [_OPTION_]...++
*barge check* *--all* [_OPTION_]...

# DESCRIPTION

*barge check* tests whether the backups and the WAL archive are recent and can be restored. It
prints one line, with the worst finding first, and exits like a monitoring plug-in:

```
barge check --repo /srv/backups/main
```

Add *-h* or *-d* to check the server too. With *--quiet* nothing is printed when all is well, which
suits cron.

# STATES

[[ *Exit*
:[ *State*
:< *Meaning*
|  0
:  OK
:  All is well.
|  1
:  WARNING
:  The worst finding below is a warning.
|  2
:  CRITICAL
:  At least one finding below is critical.
|  3
:  UNKNOWN
:  The usage is wrong, or the repository cannot be read.

## Findings in the repository

[< *Finding*
:[ *State*
|  No backup has been verified within *--max-verify-age*, or the last verification is dated in the future.
:  WARNING
|  The receiver has stopped, or has not caught up yet.
:  WARNING
|  Pages of the newest backup fail their checksums.
:  WARNING
|  The last sync into this repository failed, or the expiry after the last backup did.
:  WARNING
|  The last backup is on a branch that a default restore does not follow.
:  WARNING
|  The record of the last backup's run is damaged. It counts until the next backup.
:  WARNING
|  A backup failed or died, as *barge-history*(1) shows. It counts until the next good backup.
:  CRITICAL
|  The repository is down.
:  CRITICAL
|  A restore with no target would be refused.
:  CRITICAL
|  The newest backup is older than *--max-backup-age*.
:  CRITICAL
|  The newest backup is of a standby that did not follow a primary, and its last commit is older than that limit.
:  CRITICAL
|  The newest backup or the receiver's last report is dated in the future.
:  CRITICAL
|  The receiver is behind or dead for longer than *--max-wal-age*.
:  CRITICAL
|  The receiver streams a history that a restore does not follow.
:  CRITICAL
|  The receiver is not synchronous, and you gave *--require-synchronous*.
:  CRITICAL
|  The WAL has a gap. A gap that a receiver has recorded counts until the next backup. Any other counts until its segments are pushed, or the backups before it expire.
:  CRITICAL
|  Damage is recorded. It counts until the affected backups expire or are repaired, or a good copy is put back and verified.
:  CRITICAL
|  An object is damaged, but nothing is lost yet. It counts until *barge repair* has run.
:  WARNING
|  The last drill failed. It counts until a drill passes.
:  CRITICAL

To judge the restore, *barge check* plans it as *barge restore* would. The plan must reach all the
WAL that the repository has ever held for that timeline history. Planning reads only listings and
records, so a write-only key is enough. Backups of other histories do not count as recent backups.

## A second repository

A repository that *barge sync* fills is only as new as its last sync. Its default limits therefore allow for one
sync a day: 50h for the newest backup, and 26h for the WAL. If you sync more often, or with *--follow*, give
lower limits. They hold as given. With *--profile* _NAME_*:second*, it is CRITICAL if the newest backup has not come by *sync*.
A failed sync is a WARNING for the second repository, and not for the first, so check both, as *--all* does.

## Findings on the server

These tests run only if you name a server. The role needs no privileges.

[< *Finding*
:[ *State*
|  The server is down, or refuses the login.
:  CRITICAL
|  The server is not the cluster or the timeline that a restore follows, or has gone back in time.
:  CRITICAL
|  The receiver's slot is lost, is about to lose WAL, or has no receiver connected.
:  CRITICAL
|  The slot holds more WAL than *--max-slot-lag*.
:  CRITICAL
|  Without a receiver: *archive_command* fails, or the last segment that it archived is not in this repository.
:  CRITICAL
|  Without a receiver: a finished segment is waiting, and the server has archived nothing within *--max-wal-age*.
:  CRITICAL
|  Without a receiver: the archived WAL is more than *--max-slot-lag* behind.
:  CRITICAL

The last three apply if the repository has WAL, or if *archive_command* runs *barge wal push*. Before
barge reports that nothing was archived, it waits up to ten seconds for the server. A standby is
judged only with *archive_mode = always*. For a second repository, and for a standby whose command
is not barge's, only a failure that the server has counted is reported.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--all*
	Check each profile of *barge.conf*(5) that has a repository, and each second repository, by its own
	limits. Each gets one line, with the worst first. The exit code is that of the first line, and UNKNOWN
	counts as worse than WARNING. The checks run in parallel, and *--timeout* is 10s by default. barge gives up on those
	that are left when none has answered for 70s. With
	*--json*, _profiles_ has an object for each line, with _profile_, _repo_, _state_, and either _findings_
	or _error_.

*--max-backup-age* _DURATION_
	The greatest age allowed for the newest undamaged backup. The default is 26h. Each of the three
	age limits may be *off*.

	A backup of a standby counts as fresh if the standby was streaming and had replayed all that it
	had received. Otherwise, or if barge could not ask it with SQL, the limit also applies to the
	backup's last commit. A standby that streams from another standby is not judged by that one's lag.

*--max-wal-age* _DURATION_
	The longest time allowed since the receiver last knew that it had every commit. An idle database
	therefore raises no alarm. The default is 5m. The value must be longer than the receiver's
	*--upload-every*.

	If the receiver streams from a standby, the standby's own lag is not included. Until a receiver
	has reported, the limit applies only to the *archive_command* of a server that you name. Give
	*off* if this repository is not meant to get WAL. barge then checks neither the slot nor that
	command.

*--max-verify-age* _DURATION_
	The longest time allowed since *barge verify* last read the newest backup in full. If that has
	never happened, the time counts from the first backup. The default is 8d.

*-d*, *--dbname* _CONNINFO_, *-h*, *--host* _HOST_, *-p*, *--port* _PORT_, *-U*, *--username* _USER_
	The server to check, as in *psql*(1). The default database is *postgres*.

*--slot* _NAME_
	The replication slot to check. The default is the slot that the receiver has reported.

*--max-slot-lag* _SIZE_
	How much WAL the slot may hold, or *archive_command* may be behind. The default is 1GiB.

*--require-synchronous*
	Report CRITICAL unless every commit waits for the receiver. If you name no server,
	*synchronous_standby_names* must require the receiver no matter which other standbys are
	connected, as *FIRST 2 (db2, barge)* does, and the receiver must not have gone silent.

See *barge*(1) for the options that every command takes.

# JSON

_state_ is OK, WARNING or CRITICAL. _findings_ has _state_ and _text_ for each finding.

# EXAMPLES

```
barge check --repo /srv/backups/main
barge check --repo /srv/backups/main -h db1 -U barge \\
  --require-synchronous
```

# SEE ALSO

*barge*(1), *barge-status*(1), *barge-history*(1), *barge-drill*(1), *barge-verify*(1)
